import pytest

from tests.support.mail import MailServer
from tests.support.site import Site


@pytest.fixture
def site():
    with Site() as site:
        site.serve("/", "ok")
        yield site


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server
