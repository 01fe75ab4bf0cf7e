"""Fixtures for MongoDB, RabbitMQ and the stores. A server that cannot be had fails the test."""

import os
import secrets
from contextlib import closing

import aio_pika
import pytest

from pagebell_core.bus.rabbit.queues import RUNGS, STEP
from pagebell_core.bus.topics import DEAD, HEARTBEATS, RESULTS, check_topic
from pagebell_core.store.mongo import open_mongo
from pagebell_core.store.sqlite import open_sqlite
from scripts.local_services import MongoDB, RabbitMQ
from tests.support.databases import MongoDatabases, run_in_thread

SERVER_FIXTURES = {"mongo_server", "broker_url"}
STORE_FIXTURES = {"store", "mongo_store", "live"}


def _server(variable, service, tmp_path_factory):
    if url := os.environ.get(variable):
        yield url
        return
    server = service(tmp_path_factory.mktemp(service.__name__.lower()))
    server.start()
    yield server.url
    server.wipe()


@pytest.fixture(scope="session")
def mongo_server(tmp_path_factory):
    yield from _server("PAGEBELL_TEST_MONGO", MongoDB, tmp_path_factory)


@pytest.fixture(scope="session")
def broker_url(tmp_path_factory):
    yield from _server("PAGEBELL_TEST_BROKER", RabbitMQ, tmp_path_factory)


@pytest.fixture(scope="session")
def mongo_databases(mongo_server):
    with closing(MongoDatabases(mongo_server)) as databases:
        yield databases


@pytest.fixture
def mongo_url(request, mongo_databases):
    """The URL of a database of this test's own. It is new, unless a fixture opens it before the test."""
    opened_first = STORE_FIXTURES.intersection(request.fixturenames)
    with mongo_databases.migrated() if opened_first else mongo_databases.new() as url:
        yield url


@pytest.fixture
def prefix(broker_url):
    """A PAGEBELL_PREFIX of this test's own."""
    name = new_prefix()
    yield name
    run_in_thread(delete_queues(broker_url, name))


def new_prefix():
    return f"test-{secrets.token_hex(6)}"


async def delete_queues(url, prefix, workers=()):
    """Delete a prefix's queues by name, since AMQP cannot list them. Name any pinned `workers`."""
    topics = [RESULTS, HEARTBEATS, DEAD]
    topics += [check_topic(browser, worker) for browser in (False, True) for worker in (None, *workers)]
    waits = [f"delay.{STEP << level}ms" for level in range(RUNGS)]
    queues = [topic.queue(priority) for topic in topics for priority in topic.priorities]
    async with await aio_pika.connect(url, timeout=10) as connection:
        channel = await connection.channel()
        for name in [*waits, *queues, *(f"{topic.name}.suspects" for topic in topics)]:
            await channel.queue_delete(f"{prefix}.{name}")
        for name in [*waits, "delay.done", "delayed", DEAD.name]:
            await channel.exchange_delete(f"{prefix}.{name}")


@pytest.fixture(params=["sqlite", pytest.param("mongo", marks=pytest.mark.services)])
def open_store(request, tmp_path):
    """Opens one more connection to this test's store, as another process would. The caller closes it."""
    if request.param == "sqlite":
        return lambda: open_sqlite(tmp_path / "pagebell.sqlite")
    url = request.getfixturevalue("mongo_url")
    return lambda: open_mongo(url)


@pytest.fixture
async def store(open_store):
    opened = await open_store()
    yield opened
    await opened.close()
