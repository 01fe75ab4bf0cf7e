import pytest

from tests.notifier.conftest import mail  # noqa: F401
from tests.support.web import web, web_settings  # noqa: F401


@pytest.fixture
def site(site):
    for path in ("/a", "/b", "/c"):
        site.serve(path, "ok")
    site.serve("/bad", "cannot parse this", status=400)
    site.serve("/revoked", "token revoked by <b>admin</b>", status=401, content_type="text/plain")
    return site
