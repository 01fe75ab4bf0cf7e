import pytest
import pytest_asyncio

from tests.browser_worker.fetching import PUBLIC, open_runner
from tests.browser_worker.rendering import open_browser
from tests.support.site import Site


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser(browser_path):
    async with open_browser(browser_path) as opened:
        yield opened


@pytest.fixture
def public_site():
    """What the `runner` takes for a site on the internet."""
    with Site(PUBLIC) as site:
        yield site


@pytest.fixture
async def runner():
    async with open_runner() as runner:
        yield runner
