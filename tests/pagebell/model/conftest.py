import pytest

from tests.pagebell.model.stand_in import ModelServer
from tests.support.site import Site
from tests.support.web import web  # noqa: F401


@pytest.fixture
def model():
    with Site() as server:
        stand_in = ModelServer(server)
        yield stand_in
        stand_in.released.set()


@pytest.fixture
def site(site):
    for path in ("/hook", "/other", "/other/message"):
        site.serve(path, "ok")
    return site


@pytest.fixture
def web_settings(tmp_path, model):
    return {"home": tmp_path / "home", **model.settings}


@pytest.fixture(params=["sqlite", pytest.param("mongo", marks=pytest.mark.services)])
def cli(request, cli, model):
    cli.set(**model.settings)
    if request.param == "mongo":
        cli.set(store=request.getfixturevalue("mongo_url"))
    return cli
