import pytest

from tests.support.web import web, web_settings  # noqa: F401


@pytest.fixture(params=["sqlite", "mongo"])
def cli(cli, request):
    if request.param == "mongo":
        cli.set(store=request.getfixturevalue("mongo_url"))
    return cli
