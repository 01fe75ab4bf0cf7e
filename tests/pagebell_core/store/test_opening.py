"""Opening a store: migrations, and stores that cannot be used."""

import asyncio
import gc
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing

import pytest

from pagebell_core.errors import InvalidInputError, PagebellError, UnavailableError
from pagebell_core.store.mongo import open_mongo
from pagebell_core.store.mongo import schema as mongo_schema
from pagebell_core.store.mongo.database import connect
from pagebell_core.store.ports import Blob
from pagebell_core.store.sqlite import open_sqlite
from pagebell_core.store.sqlite import schema as sqlite_schema
from pagebell_core.store.sqlite.database import KEPT_LOG_BYTES
from scripts.local_services import free_port
from tests.support.records import document


@pytest.fixture
def connection(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store", isolation_level=None)) as opened:
        yield opened


@pytest.fixture
async def database(mongo_url):
    opened = connect(mongo_url)
    yield opened
    await opened.client.close()


async def test_data_outlives_the_connection(open_store):
    first = await open_store()
    await first.tasks.insert([document()])
    await first.close()
    second = await open_store()
    loaded = await second.tasks.load(["i:1"])
    await second.close()
    assert loaded == {"i:1": document()}


def test_sqlite_runs_each_missing_migration_once(connection):
    steps = ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "INSERT INTO t VALUES ('a;b');"]
    for known in (1, 2, 2):
        sqlite_schema.migrate(connection, steps[:known])
    assert connection.execute("SELECT a FROM t").fetchall() == [(1,), ("a;b",)]


def test_sqlite_undoes_a_failed_migration(connection):
    sqlite_schema.migrate(connection, ["CREATE TABLE t (a)"])
    with pytest.raises(sqlite3.OperationalError):
        sqlite_schema.migrate(connection, ["", "DROP TABLE t", "NONSENSE"])
    assert connection.execute("PRAGMA user_version").fetchone() == (1,)
    assert connection.execute("SELECT name FROM sqlite_master").fetchall() == [("t",)]


async def test_sqlite_refuses_a_newer_schema(connection, tmp_path):
    connection.execute("PRAGMA user_version = 999")
    before = (tmp_path / "store").read_bytes()
    with pytest.raises(PagebellError, match=r"version 999.*upgrade Pagebell"):
        await open_sqlite(tmp_path / "store")
    assert [path.read_bytes() for path in tmp_path.glob("store*")] == [before]


async def test_a_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 32, 3))
    with pytest.raises(PagebellError, match=r"needs 3\.33 or later"):
        await open_sqlite(tmp_path / "store")


async def test_the_log_shrinks_again_after_a_large_write(tmp_path):
    store = await open_sqlite(tmp_path / "store")
    await store.blobs.put([Blob("i:1", "large", bytes(KEPT_LOG_BYTES + 2**20))], 0)
    await store.blobs.put([Blob("i:1", "small", b"")], 0)
    size = (tmp_path / "store-wal").stat().st_size
    await store.close()
    assert size <= KEPT_LOG_BYTES


async def test_a_full_disk_is_an_outage_that_ends_when_there_is_room(tmp_path):
    store, large = await open_sqlite(tmp_path / "store"), Blob("i:1", "large", bytes(2**20))
    await store.history.database.rows("PRAGMA max_page_count = 1")
    with pytest.raises(UnavailableError, match="disk is full"):
        await store.blobs.put([Blob("i:1", "small", b""), large], 0)
    await store.history.database.rows("PRAGMA max_page_count = 10000")
    await store.blobs.put([large], 0)
    found = [await store.blobs.get("i:1", name) for name in ("small", "large")]
    await store.close()
    assert found == [None, large.data]


async def test_mongo_resumes_at_the_migration_that_failed(database):
    ran = []

    async def first(_):
        ran.append("first")

    async def second(mongo):
        ran.append("second")
        if len(ran) == 2:
            await mongo.command("nonsense")

    with pytest.raises(UnavailableError, match="nonsense"):
        await mongo_schema.migrate(database, [first, second])
    for _ in range(2):
        await mongo_schema.migrate(database, [first, second])
    assert ran == ["first", "second", "second"]


async def test_mongo_migrations_can_be_repeated(mongo_store, foreign, database):
    indexes = foreign.outbox.index_information()
    foreign.pagebellMeta.drop()
    await mongo_schema.migrate(database)
    assert foreign.outbox.index_information() == indexes
    assert foreign.pagebellMeta.find_one()["version"] == len(mongo_schema.MIGRATIONS)


async def test_mongo_refuses_a_newer_schema(mongo_url, foreign):
    foreign.pagebellMeta.insert_one({"_id": "schema", "version": 999})
    with pytest.raises(PagebellError, match=r"version 999.*upgrade Pagebell"):
        await open_mongo(mongo_url)
    assert foreign.list_collection_names() == ["pagebellMeta"]
    assert list(foreign.pagebellMeta.find()) == [{"_id": "schema", "version": 999}]


async def test_a_mongo_that_is_too_old_is_named(mongo_url, monkeypatch):
    monkeypatch.setattr(mongo_schema, "OLDEST_MONGODB", 99)
    with pytest.raises(PagebellError, match=r"MongoDB is at \d.*needs 99\.0 or later"):
        await open_mongo(mongo_url)


async def test_no_option_of_the_url_weakens_reads_or_writes():
    options = "readPreference=secondary&readConcernLevel=majority&w=0&journal=false"
    database = connect(f"mongodb://127.0.0.1:{free_port()}/db?{options}")
    table = database["taskState"]
    await database.client.close()
    assert (table.read_preference.mongos_mode, table.read_concern.level) == ("primary", "local")
    assert table.write_concern.document == {"w": "majority", "j": True, "wtimeout": 30_000}


async def test_a_new_sqlite_store_is_private(tmp_path):
    path = tmp_path / "home" / "store"
    store = await open_sqlite(path)
    modes = {item.stat().st_mode & 0o077 for item in (path.parent, *path.parent.iterdir())}
    await store.close()
    assert modes == {0}


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "notes").write_text("some notes\n" * 100)
    with pytest.raises(UnavailableError, match="notes cannot be used"):
        await open_sqlite(path)
    assert path.read_text() == "some notes\n" * 100


@pytest.fixture
def leaked_sockets_collected():
    """PyMongo leaves a socket to the collector when closed in mid-connect, which would fail a later test."""
    yield
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        gc.collect()


@pytest.mark.filterwarnings("ignore:unclosed <socket:ResourceWarning")
def test_an_absent_mongo_is_an_outage_that_shows_no_password(leaked_sockets_collected):
    url = f"mongodb://me:hunter2@127.0.0.1:{free_port()}/db?serverSelectionTimeoutMS=50"
    with pytest.raises(UnavailableError, match=r"^(?!.*hunter2).*PAGEBELL_STORE"):
        asyncio.run(open_mongo(url))


@pytest.mark.parametrize("rest", ["127.0.0.1:port/db", "127.0.0.1:1/a b", "a:b:c@127.0.0.1:1/db"])
async def test_a_malformed_mongo_url_names_the_setting(rest):
    with pytest.raises(InvalidInputError, match="PAGEBELL_STORE"):
        await open_mongo(f"mongodb://{rest}")


def test_a_forked_process_draws_versions_of_its_own():
    """With equal versions, two writers would both take a conditional write for won."""
    # One write for each process: an unbuffered `print` makes two, and the lines could run together.
    draw = "os.fork(); os.write(1, b'%d ' % new_version())"
    script = f"import os; from pagebell_core.store.ports import new_version; {draw}"
    drawn = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.split()
    assert len(set(drawn)) == 2
