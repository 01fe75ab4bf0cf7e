"""What any release has written opens whole, and its work goes on. Never edit the files to make these pass."""

import base64
import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from pymongo import MongoClient

from notifier.service import send_alerts
from pagebell.adapters import open_bus
from pagebell.operations.accounts.passwords import password_matches
from pagebell.operations.accounts.tokens import holder_of
from pagebell.operations.history.inbox import list_changes
from pagebell.operations.tasks.listing import TaskFilter, list_tasks
from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.topics import DEAD, HEARTBEATS, RESULTS, check_topic
from pagebell_core.clock import SECOND, system_clock
from pagebell_core.ids import id_text
from pagebell_core.page_keys import page_key
from pagebell_core.records.check import Check, Result
from pagebell_core.records.dead_letter import Rejection
from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.settings import Settings
from pagebell_core.store.blob_loading import load_text
from pagebell_core.store.mongo import open_mongo
from pagebell_core.store.mongo import schema as mongo_schema
from pagebell_core.store.sqlite import open_sqlite
from pagebell_core.store.sqlite import schema as sqlite_schema
from scheduler.heartbeats import HeartbeatRegistry
from scheduler.reaper import Reaper
from tests.formats import dumps
from tests.formats.freeze import freeze
from tests.formats.scenario import (
    EDITIONS,
    EMAIL,
    MAILED,
    PASSWORD,
    SITE,
    SITE_PAGES,
    answer,
    long_text,
    next_checks,
)
from tests.pagebell.files.moving import archive_of, everything, leaves, leaves_of, restore
from tests.support.bench import Bench, working
from tests.support.mail import MailServer
from tests.support.waiting import eventually

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"), key=lambda folder: int(folder.name))
RECORDS = {"checks": Check, "results": Result, "heartbeats": Heartbeat, "dead": Rejection}


@pytest.fixture(params=RELEASES, ids=lambda folder: f"format {folder.name}")
def release(request):
    return request.param


@pytest.fixture(params=["sqlite", "archive", pytest.param("mongodb", marks=pytest.mark.services)])
async def old(request, release, tmp_path):
    """A bench on what the release left, at the time when it did."""
    stem = release / ("mongodb" if request.param == "mongodb" else "sqlite")
    if request.param == "mongodb":
        dumps.load_mongo(release / "mongodb.json.gz", url := request.getfixturevalue("mongo_url"))
        store = await open_mongo(url)
    else:
        if request.param == "sqlite":
            dumps.load_sqlite(release / "sqlite.db.gz", tmp_path / "old.sqlite")
        store = await open_sqlite(tmp_path / "old.sqlite")
    bench = Bench(store)
    bench.known = json.loads(stem.with_suffix(".known.json").read_text())
    bench.archive = stem.with_suffix(".pagebell").read_bytes()
    bench.clock.now, bench.restored = bench.known["now"], request.param == "archive"
    if bench.restored:
        await restore(bench, bench.archive)
    yield bench
    await store.close()


async def test_every_value_is_still_there(old):
    """Records skip fields that they do not know, so a renaming would lose one silently."""
    lost = Counter(leaves(old.archive)) - Counter(leaves(await archive_of(old)))
    # A restored check is published anew.
    assert [leaf for leaf in lost if not (old.restored and leaf[0][-1] == "lane")] == []


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: f"format {folder.name}")
async def test_each_version_of_a_sites_page_is_read_from_its_deltas(old, release):
    key = page_key(f"s:{SITE}", SITE_PAGES[-1])
    texts = [await load_text(old.store.blobs, key, row.text_hash) for row in await old.rows(key)]
    assert texts == [long_text(edition) for edition in (1, 2, 3)]


async def test_the_listings_and_the_logins_work(old):
    tagged = await list_tasks(old.context, TaskFilter(tag="daily"))
    assert [view.document.key for view in tagged.items] == [f"s:{MAILED}"]
    changes = (await list_changes(old.context)).items
    assert sum(change.row.task_key == f"s:{MAILED}" for change in changes) == 2
    user, _ = await holder_of(old.context, old.known["token"], "api")
    assert user.email == EMAIL and await password_matches(PASSWORD, user.password_hash)


async def test_the_upgrade_raises_no_alert_and_hides_none(old):
    await Reaper(old.store.states, old.bus, old.settings.lease).reap(await fleet_of(old))
    for edition, verdict in ((EDITIONS[-1], "unchanged"), (EDITIONS[-1] + 1, "changed")):
        alerts = await everything(old.store.outbox.stream([f"s:{MAILED}"], 100))
        await answer(old, checks := await next_checks(old), edition)
        rows = [await old.store.history.latest(each.ticket.task_key, 1) for each in checks.values()]
        verdicts = {id_text(row.task_key): row.verdict for [row] in rows}
        assert verdicts.pop("failing") == "failed"
        assert list(verdicts.values()) == [verdict] * 7
        assert len(await old.alerts(f"s:{MAILED}")) == len(alerts) + (verdict == "changed")


async def fleet_of(bench):
    return await HeartbeatRegistry(bench.store.heartbeats, bench.clock).fleet()


async def test_a_waiting_alert_is_sent_with_its_texts(old):
    with MailServer() as server:
        settings = Settings(smtp=server.url, mail_from="pagebell@example.com")
        async with working(
            lambda role_loop: send_alerts(old.store, settings, old.clock, role_loop, [f"s:{MAILED}"])
        ):
            [mail] = await eventually(lambda: server.messages)
    assert "News 招聘" in mail["Subject"]
    text = mail.get_body(("plain",)).get_content()
    assert "Edition 2" in text and "Edition 3" in text


async def test_the_broker_is_used_as_it_was_left(release, broker_url, prefix):
    await dumps.load_broker(release / "rabbitmq.json", broker_url, prefix)
    frozen = json.loads((release / "rabbitmq.json").read_text())["topicsByBody"]
    records = {base64.b64decode(body): RECORDS[topic.partition(".")[0]] for body, topic in frozen.items()}
    topics = (check_topic(False), check_topic(True, "east"), RESULTS, HEARTBEATS, DEAD)
    async with (
        open_bus(Settings(broker=broker_url, prefix=prefix, delay="ttl")) as bus,
        bus.subscribe(dict.fromkeys(topics, 100)) as inbox,
    ):
        await bus.publish([BusMessage(check_topic(False), b"late", ready_at=system_clock() + SECOND // 2)])
        await eventually(lambda: {each.body for each in inbox.waiting()} == {*records, b"late"})
    assert set(records.values()) == set(RECORDS.values())
    for body, record in records.items():
        assert not values_in(body) - values_in(record.unpack(body).pack())


def values_in(body):
    return Counter(leaves_of((), msgspec.msgpack.decode(body)))


async def test_a_result_that_waited_through_the_upgrade_is_alerted(release, tmp_path):
    dumps.load_sqlite(release / "sqlite.db.gz", tmp_path / "old.sqlite")
    messages = json.loads((release / "rabbitmq.json").read_text())["messages"]
    results = [Result.unpack(base64.b64decode(m["body"])) for m in messages if m["queue"].endswith("results")]
    bench = Bench(await open_sqlite(tmp_path / "old.sqlite"))
    try:
        bench.clock.now = results[0].started_at
        assert await bench.saver.save(results) == {}
        assert (await bench.alerts(f"s:{MAILED}"))[-1].check_id == results[0].ticket.check_id
        assert (await bench.rows("s:failing"))[-1].id == results[1].ticket.check_id
    finally:
        await bench.store.close()


def test_a_newer_sqlite_store_is_refused_and_left_alone(cli, tmp_path):
    (path := tmp_path / "home" / "pagebell.sqlite").parent.mkdir()
    dumps.load_sqlite(RELEASES[-1] / "sqlite.db.gz", path)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {len(sqlite_schema.MIGRATIONS) + 1}")
    before = path.read_bytes()
    assert "upgrade Pagebell" in cli("list", expect=1).err
    assert path.read_bytes() == before


def test_a_newer_mongodb_store_is_refused_and_left_alone(cli, mongo_url, tmp_path):
    dumps.load_mongo(RELEASES[-1] / "mongodb.json.gz", mongo_url)
    with MongoClient(mongo_url) as client:
        newer = {"$set": {"version": len(mongo_schema.MIGRATIONS) + 1}}
        client.get_default_database()["pagebellMeta"].update_one({"_id": "schema"}, newer)
    dumps.dump_mongo(mongo_url, tmp_path / "before")
    cli.set(store=mongo_url)
    assert "upgrade Pagebell" in cli("list", expect=1).err
    dumps.dump_mongo(mongo_url, tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


async def test_todays_schemas_are_frozen(mongo_url, broker_url, prefix, tmp_path):
    """If this fails, add a migration where a released schema was edited, and freeze the new format."""
    await freeze(tmp_path / "today", mongo_url, broker_url, prefix)
    assert schemas_in(tmp_path / "today", tmp_path) == schemas_in(RELEASES[-1], tmp_path)


def schemas_in(folder, scratch):
    dumps.load_sqlite(folder / "sqlite.db.gz", scratch / "schema.sqlite")
    with closing(sqlite3.connect(scratch / "schema.sqlite")) as database:
        tables = database.execute("SELECT name, sql FROM sqlite_master ORDER BY name").fetchall()
    collections = dumps.read_mongo(folder / "mongodb.json.gz")
    indexes = {(name, index["name"]) for name, each in collections.items() for index in each["indexes"]}
    return tables, indexes, collections["pagebellMeta"]["documents"]
