import pytest

from pagebell_core.store.sqlite import open_sqlite
from tests.support.bench import Bench


@pytest.fixture
async def benches(tmp_path):
    """Makes benches, each on an embedded store of its own."""
    stores = []

    async def make(**settings):
        stores.append(await open_sqlite(tmp_path / f"{len(stores)}.db"))
        return Bench(stores[-1], **settings)

    yield make
    for store in stores:
        await store.close()
