import pytest

from tests.pagebell.lists.boards import Board, Watcher


@pytest.fixture
def board(site):
    return Board(site)


@pytest.fixture
def watcher(cli, site):
    return Watcher(cli, site)


@pytest.fixture(params=["http", pytest.param("browser", marks=pytest.mark.browser)])
def engine(request, cli):
    """The flags that choose each engine in turn."""
    if request.param == "browser":
        cli.set(browser=request.getfixturevalue("browser_path"))
    return "--engine", request.param
