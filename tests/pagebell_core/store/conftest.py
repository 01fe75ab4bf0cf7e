"""Second connections, and the driver's own view of MongoDB."""

import pytest
from pymongo import MongoClient

from pagebell_core.store.mongo import open_mongo


@pytest.fixture
async def rivals(open_store):
    """Several connections to the same store, as separate processes would have."""
    stores = [await open_store() for _ in range(4)]
    yield stores
    for opened in stores:
        await opened.close()


@pytest.fixture
async def mongo_store(mongo_url):
    opened = await open_mongo(mongo_url)
    yield opened
    await opened.close()


@pytest.fixture
def foreign(mongo_url):
    """The database as another program sees it."""
    with MongoClient(mongo_url, tz_aware=True) as client:
        yield client.get_default_database()
