"""An archive carries everything from one store to another, and the move alerts nobody."""

import io
import math
from datetime import UTC, datetime

import bson
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from pymongo import MongoClient

from notifier.operator_alerts import OperatorAlerts
from pagebell.operations.context import Actor
from pagebell.operations.files.archive import format as archive_format
from pagebell.operations.files.archive import restoring
from pagebell.operations.files.archive.writing import write_archive
from pagebell.operations.tasks.editing import remove_task
from pagebell_core.clock import DAY, HOUR, NEVER
from pagebell_core.errors import ForbiddenError, InvalidInputError, UnavailableError
from pagebell_core.ids import Oid, key_of
from pagebell_core.records.bookkeeping import ApplyManifest
from pagebell_core.records.dead_letter import DeadLetter, Rejection
from pagebell_core.records.user import ReadMarks, Token, User
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.store.blob_loading import load_text
from pagebell_core.task.filter_set import FilterSet
from scheduler.heartbeats import HeartbeatRegistry
from scheduler.overdue import warn_overdue
from scheduler.planner import Planner
from scheduler.retention import Retention
from scheduler.sweep import flag_edits
from tests.pagebell.files.moving import archive_of, content, everything, restore
from tests.support.bench import KEY, NOT_FOUND, Bench

OWNER = Oid("a" * 24)
ANN = User(key=key_of(OWNER), email="ann@example.com", role="admin", password_hash="hash")
TOKEN = Token(hash="t", user_key=ANN.key, kind="api", created_at=1)


@pytest.fixture
def old(sqlite):
    return Bench(sqlite)


@pytest.fixture
def new(other_sqlite):
    return Bench(other_sqlite)


async def move(old, new):
    new.clock.now = old.clock.now
    return await restore(new, await archive_of(old))


async def watched(bench, *pages, **fields):
    await bench.add(**fields)
    for page in pages:
        await bench.check(page)


async def send_all(bench):
    waiting = await bench.store.outbox.due(bench.clock.now, 100)
    await bench.store.outbox.save([replace(each, status="sent", due_at=bench.clock.now) for each in waiting])


async def fill(bench):
    store = bench.store
    await store.users.save(ANN)
    await store.users.save(User(key="i:7", email="foreign@example.com"))
    await store.tokens.add([TOKEN])
    await store.read_marks.save([ReadMarks(id=ANN.key, until="5")])
    await store.filter_sets.save([FilterSet(id="ads", remove=(".ad",))])
    await store.manifests.save([ApplyManifest(id="name:shop", task_keys=(KEY,))])
    rejection = Rejection(queue="results", body=b"\xff\0", reason="unreadable")
    await store.dead_letters.save([DeadLetter(id="d", kind="message", rejection=rejection, at=1)])
    await watched(bench, "<p>gone", "<p>gone soon")
    await remove_task(bench.context, KEY)
    born = datetime(1969, 7, 20, tzinfo=UTC)
    for task_id in (Oid("b" * 24), "1"):
        await bench.add(_id=task_id, paused=True, userId=OWNER, other={"born": born, "größe": [1.5, None]})
    await bench.add(_id=2, keepPages=True, filterSets="ads", extra={"alertDebounce": "9h"}, userId=OWNER)
    for page in ("<p>招聘", "<p>two", "<p>two", NOT_FOUND, "<p>held"):
        while not (checks := await bench.poll()):
            bench.clock.now += HOUR // 2
        await bench.answer(checks[0], page)
    await bench.poll()
    await OperatorAlerts(store, bench.settings, bench.clock).poll()
    [entry] = await store.outbox.of_task("i:2")
    await store.outbox.save([replace(entry, status="sent", attempts=2, last_error="503", due_at=9)])


@pytest.mark.parametrize("direction", [1, -1], ids=["to mongo", "to sqlite"])
async def test_a_move_keeps_every_field(sqlite, mongo, direction):
    source, target = (
        Bench(store, operator="http://127.0.0.1:1/ops") for store in [sqlite, mongo][::direction]
    )
    await fill(source)
    before = await content(source.store)
    assert [name for name, records in before.items() if not records] == []
    assert any(state.held for state in before["states"])
    assert {entry.alert.task.key for entry in before["outbox"]} == {KEY, "i:2", "p:pagebell"}

    report = await move(source, target)

    assert (report.added, report.notes) == (3, [])
    expected = before | {"states": [state.unpublished() for state in before["states"]]}
    assert await content(target.store) == expected
    assert await target.store.restores.count() == 0
    await OperatorAlerts(target.store, target.settings, target.clock).poll()
    again = await move(source, target)
    assert (again.added, again.notes, await content(target.store)) == (0, [], expected)


async def test_the_task_goes_on_where_it_was(old, new):
    await watched(old, "<p>a", "<p>b")
    await send_all(old)
    await old.check("<p>c")
    published = await old.next_check()
    await move(old, new)

    [check] = await new.poll()
    assert check.ticket == published.ticket
    await new.answer(check, "<p>c")
    await new.check("<p>d")

    assert await new.verdicts() == ["baseline", "changed", "changed", "unchanged", "changed"]
    entries = await new.store.outbox.of_task(KEY)
    assert [entry.status for entry in entries] == ["sent", "waiting", "waiting"]
    assert [entry.alert for entry in entries[:2]] == await old.alerts()


@pytest.mark.parametrize("published", [True, False])
async def test_an_old_backup_makes_no_task_overdue(old, new, published):
    await watched(old, "<p>a")
    if published:
        await old.next_check()
    new.clock.now = old.clock.now + 30 * DAY
    await restore(new, await archive_of(old))
    fleet = await HeartbeatRegistry(new.store.heartbeats, new.clock).fleet()
    await warn_overdue(new.store, [await new.document()], {KEY: await new.state()}, fleet, new.settings)
    assert (await new.state()).alerts == ()
    assert (await new.check("<p>a")).verdict == "unchanged"


async def test_an_old_backup_replaces_nothing_newer(old):
    await old.store.users.save(ANN)
    await old.store.tokens.add([TOKEN])
    await watched(old, "<p>a", "<p>b")
    backup = await archive_of(old)
    await send_all(old)
    await old.store.outbox.delete_finished(old.clock.now + 1)
    await old.check("<p>c")
    await old.edit(tags=["new"])
    await old.poll()
    await old.store.users.save(replace(ANN, password_hash="newer"))
    await old.store.tokens.delete([TOKEN.hash])
    before = await content(old.store)

    report = await restore(old, backup)

    assert report.notes == ["the task 1 differs here, and stays as it is"]
    assert await content(old.store) == before


async def test_moving_back_brings_the_old_store_up_to_date(old, new):
    await watched(old, "<p>a", "<p>b")
    await move(old, new)
    await send_all(new)
    await new.check("<p>c")
    await send_all(new)
    await move(new, old)
    old.restart()
    assert (await old.check("<p>c")).verdict == "unchanged"
    assert [entry.status for entry in await old.store.outbox.of_task(KEY)] == ["sent", "sent"]


async def test_a_backup_brings_a_removed_task_back(old):
    await watched(old, "<p>a", "<p>b")
    await old.next_check()
    backup = await archive_of(old)
    await remove_task(old.context, KEY)
    await restore(old, backup)
    old.restart()
    await old.check("<p>c")
    assert await old.verdicts() == ["baseline", "changed", "changed"]
    assert [alert.position for alert in await old.alerts()] == [0, 1]


@pytest.mark.parametrize("keeps_pages", [True, False])
async def test_a_backup_gives_salvaged_rows_their_texts_back(old, store, keeps_pages, monkeypatch):
    monkeypatch.setattr(restoring, "ROWS_AT_ONCE", 2)
    pages = [f"<p>{'A long text. ' * 50}{number}" for number in range(4)]
    await watched(old, *pages[:3], keepHtml=True, keepPages=keeps_pages)
    await send_all(old)
    backup = await archive_of(old)
    await old.check(pages[3])
    rows = await old.store.history.latest(KEY, 9)
    await old.store.blobs.delete_except(KEY, rows[3].hashes, NEVER)
    new = Bench(store)
    await move(old, new)
    assert [bool(row.text_content) for row in await store.history.latest(KEY, 9)] == [
        False,
        False,
        True,
        True,
    ]

    await restore(new, backup)
    new.clock.now += DAY
    await Retention(store, new.settings, new.clock).run_once()

    assert await store.history.latest(KEY, 9) == rows
    assert await load_text(store.blobs, KEY, rows[0].text_hash) == pages[0].removeprefix("<p>")


async def test_a_held_alert_goes_out_although_the_store_has_a_newer_state_of_its_own(old, new):
    await watched(old, "<p>a", "<p>b", snoozeUntil="2999-01-01")
    new.clock.now = old.clock.now + DAY
    await watched(new, "<p>z")
    await restore(new, await archive_of(old))
    assert (await new.check("<p>z")).verdict == "unchanged"
    assert [alert.id for alert in await new.alerts()] == [(await old.state()).held[0].alert.id]


async def test_an_account_whose_address_is_taken_still_owns_its_tasks(old, new):
    await old.store.users.save(replace(ANN, role="member"))
    await old.store.tokens.add([TOKEN])
    await new.store.users.save(replace(ANN, key="i:1"))
    report = await move(old, new)
    assert report.notes == ["ann@example.com has another account here; the archived one cannot log in"]
    assert await new.store.users.restricted([ANN.key]) == {ANN.key}
    assert await new.store.tokens.get(TOKEN.hash) is None


def before_each_write(monkeypatch, store, action):
    """Calls `action` before each write of a restore, but not before the writes that it makes itself."""
    busy = False

    def wrapped(write):
        async def call(*arguments, **options):
            nonlocal busy
            if not busy:
                busy = True
                try:
                    await action()
                finally:
                    busy = False
            return await write(*arguments, **options)

        return call

    writes = {"blobs": "put", "history": "add", "outbox": "insert", "states": "save", "tasks": "insert"}
    for port, name in writes.items():
        monkeypatch.setattr(getattr(store, port), name, wrapped(getattr(getattr(store, port), name)))


async def schedule_everything(bench):
    await Retention(bench.store, bench.settings, bench.clock).trim_tasks(RoleLoop())
    await flag_edits(bench.store, await everything(bench.store.tasks.stream(100)))
    await bench.checker.poll(100)
    # As a scheduler does that picked the key a moment earlier.
    planner = Planner(bench.store, bench.bus, bench.settings, bench.clock)
    await planner.plan([KEY], bench.clock.now, Fleet([], bench.clock.now))


@pytest.mark.parametrize("paused", [True, False])
async def test_a_running_scheduler_neither_starts_afresh_nor_takes_the_task_for_deleted(
    old, new, monkeypatch, paused
):
    await watched(old, "<p>a", "<p>b")
    await old.edit(paused=paused)
    await old.poll()
    new.clock.now = old.clock.now + DAY
    with monkeypatch.context() as patch:
        before_each_write(patch, new.store, lambda: schedule_everything(new))
        await restore(new, await archive_of(old))
    await new.edit(paused=False)
    assert (await new.check("<p>b")).verdict == "unchanged"
    assert await new.alerts() == await old.alerts()


@pytest.mark.parametrize("writes", range(6))
async def test_an_interrupted_restore_shows_and_can_be_repeated(old, new, monkeypatch, writes):
    await watched(old, "<p>a", "<p>b")
    left = iter(range(writes))

    async def fail_in_time():
        if next(left, None) is None:
            raise UnavailableError("the disk is full")

    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        before_each_write(patch, new.store, fail_in_time)
        await move(old, new)
    assert [each.source for each in await everything(new.store.restores.stream(9))] == ["old.pagebell"]
    await schedule_everything(new)

    await move(old, new)

    assert await new.store.restores.count() == 0
    assert (await new.check("<p>b")).verdict == "unchanged"
    assert await new.alerts() == await old.alerts()


async def test_a_task_that_has_arrived_runs_even_if_the_restore_never_ends(bench):
    await watched(bench, "<p>a")
    await bench.store.states.save([replace(await bench.state(), restoring=True)])
    await flag_edits(bench.store, [await bench.document()])
    assert not (await bench.state()).restoring
    assert (await bench.check("<p>b")).verdict == "changed"


@pytest.mark.parametrize("port", ["blobs", "history", "outbox"])
async def test_a_change_during_a_backup_is_alerted_once(old, new, monkeypatch, port):
    await watched(old, "<p>a")
    stream, pages = getattr(old.store, port).stream, ["<p>b"]

    async def stream_after_a_change(*arguments):
        if pages:
            await old.check(pages.pop())
            await old.store.blobs.delete_except(KEY, await needed_by_baseline(old), 2**60)
        async for batch in stream(*arguments):
            yield batch

    monkeypatch.setattr(getattr(old.store, port), "stream", stream_after_a_change)
    await move(old, new)

    assert await load_text(new.store.blobs, KEY, (await new.state()).decision_state.baseline.text_hash)
    new.clock.now += DAY
    await new.check("<p>b")
    assert (await new.verdicts()).count("changed") == 1
    assert await new.events() == ["page.changed"]


async def needed_by_baseline(bench):
    baseline = (await bench.state()).decision_state.baseline
    return {baseline.text_hash, baseline.page_hash, baseline.definition}


async def test_any_cut_or_flipped_byte_is_refused_before_a_write(old, new):
    await watched(old, "<p>a", "<p>b")
    archive = await archive_of(old)
    for at in range(len(archive)):
        flipped = archive[:at] + bytes([archive[at] ^ 1]) + archive[at + 1 :]
        is_version = at == archive.index(b"\n") - 1  # Flipped, it may name a later version.
        for damaged in (archive[:at], flipped):
            cause = "cut off or damaged" + "|format version" * (is_version and damaged is flipped)
            with pytest.raises(InvalidInputError, match=cause):
                await restore(new, damaged)
    assert (await restore(new, archive, dry_run=True)).added == 1
    assert not any((await content(new.store)).values())
    assert await new.store.restores.count() == 0


async def test_a_newer_format_is_refused(old, new, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive_format, "FORMAT_VERSION", 99)
        archive = await archive_of(old)
    with pytest.raises(InvalidInputError, match=r"format version 99.*upgrade Pagebell"):
        await restore(new, archive)


async def test_only_an_admin_may(old):
    archive = await archive_of(old)
    old.context = replace(old.context, actor=Actor(ANN.key, is_admin=False))
    with pytest.raises(ForbiddenError):
        await write_archive(old.context, io.BytesIO(), lambda _: None)
    with pytest.raises(ForbiddenError):
        await restore(old, archive)


NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0$"), max_size=4)
TEXTS = st.text(st.characters(codec="utf-8"), max_size=8)
SCALARS = st.one_of(
    st.sampled_from([None, True, bson.MinKey(), bson.MaxKey(), math.nan, -math.inf, -0.0, 1.0]),
    TEXTS,
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False),
    st.integers(-(2**63), 2**63 - 1).map(bson.DatetimeMS),
    st.integers(-(2**44), 2**44).map(bson.DatetimeMS),
    st.binary(min_size=12, max_size=12).map(bson.ObjectId),
    st.builds(bson.Binary, st.binary(min_size=16, max_size=16), st.sampled_from([0, 3, 4, 5, 128])),
    st.decimals(-(10**9), 10**9, places=3).map(bson.Decimal128),
    st.builds(bson.Regex, NAMES, st.sampled_from(["", "i", "ms"])),
    st.builds(bson.Timestamp, st.integers(1, 2**32 - 1), st.integers(0, 9)),
    st.builds(bson.Code, TEXTS, st.sampled_from([None, {"a": 1}])),
    st.builds(bson.DBRef, st.just("user"), st.integers(0, 9)),
)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner), max_leaves=5)
IDS = st.sampled_from(
    [1, "1", "", "a/\0b", 2.5, bson.ObjectId(b"x" * 12), {"a": 1}, bson.Binary(b"u" * 16, 4)]
)
FIELDS = st.sampled_from(["pageURL", "other", "extra", "userId", "endTime", "nextExecuteTime", "a.b"])
DOCUMENTS = st.builds(lambda key, fields: {"_id": key, **fields}, IDS, st.dictionaries(FIELDS, VALUES))


@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(st.lists(DOCUMENTS, min_size=5, unique_by=lambda document: repr(document["_id"])))
async def test_foreign_documents_come_back_from_sqlite_as_they_were(mongo_url, mongo, sqlite, documents):
    options = bson.CodecOptions(datetime_conversion=bson.DatetimeConversion.DATETIME_MS)
    with MongoClient(mongo_url) as client:
        tasks = client.get_default_database(codec_options=options)["task"]
        tasks.delete_many({})
        for document in await everything(sqlite.tasks.stream(100)):
            await sqlite.tasks.delete(document.key)
        tasks.insert_many(documents)
        before = sorted(map(bson.encode, tasks.find()))

        await move(Bench(mongo), Bench(sqlite))
        assert (await move(Bench(mongo), Bench(sqlite))).notes == []
        tasks.delete_many({})
        await move(Bench(sqlite), Bench(mongo))

        assert sorted(map(bson.encode, tasks.find())) == before
