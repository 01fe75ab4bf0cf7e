import pytest

from tests.support.peers import Moved


@pytest.fixture
def moved(cli, site, tmp_path):
    return Moved(cli, site, tmp_path)
