import os

import pytest

from browser_worker.browser.locate import find_browser
from tests.browser_worker.fetching import PUBLIC, open_runner
from tests.support.site import Site


@pytest.fixture(scope="session")
def browser_path():
    path = find_browser(os.environ.get("PAGEBELL_TEST_BROWSER"))
    assert path, "These tests need Chromium; scripts/test installs one."
    return path


@pytest.fixture
def public_site():
    """What the `runner` takes for a site on the internet."""
    with Site(PUBLIC) as site:
        yield site


@pytest.fixture
async def runner():
    async with open_runner() as runner:
        yield runner
