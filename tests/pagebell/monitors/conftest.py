import pytest

from tests.support.peers import ImportedTask


@pytest.fixture
def moved(cli, site, tmp_path):
    return ImportedTask(cli, site, tmp_path)
