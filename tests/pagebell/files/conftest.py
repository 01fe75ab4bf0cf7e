import pytest

from pagebell_core.store.mongo import open_mongo
from pagebell_core.store.sqlite import open_sqlite


@pytest.fixture
async def sqlite(tmp_path):
    store = await open_sqlite(tmp_path / "one.sqlite")
    yield store
    await store.close()


@pytest.fixture
async def mongo(mongo_url):
    store = await open_mongo(mongo_url)
    yield store
    await store.close()


@pytest.fixture
async def other_sqlite(tmp_path):
    store = await open_sqlite(tmp_path / "other.sqlite")
    yield store
    await store.close()
