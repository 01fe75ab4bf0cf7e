"""Another monitor's snapshots as history."""

import time

import brotli
import pytest
from msgspec.structs import replace

from pagebell.importers.entry import ImportedSnapshot, ImportLoss
from pagebell.importers.monitors.changedetection import watches as changedetection
from pagebell.importers.monitors.changedetection.snapshots import MAX_SNAPSHOT_BYTES
from pagebell.operations.files.imports import history
from pagebell.operations.files.imports.history import store_history
from pagebell.operations.history.inbox import list_changes
from pagebell.operations.history.rows import find_change
from pagebell_core.clock import DAY
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.task.documents import TaskDocument
from scheduler.retention import Retention
from tests.support.bench import KEY
from tests.support.peers import UUID, backup, only_entry

DOCUMENT = TaskDocument(KEY, {"_id": 1, "pageURL": "http://127.0.0.1:1/", "engine": "http"})


def daily(bench, *texts, until=-1):
    start = bench.clock() + (until - len(texts)) * DAY
    return [ImportedSnapshot(start + day * DAY, text) for day, text in enumerate(texts)]


def history_files(*texts, index="history.txt"):
    start = int(time.time()) - 1000
    files = {f"{UUID}/{number}.txt": text for number, text in enumerate(texts)}
    return files | {f"{UUID}/{index}": "".join(f"{start + n},{n}.txt\n" for n in range(len(texts)))}


def test_snapshots_are_found_by_base_name_and_those_that_cannot_be_read_are_counted():
    index = [
        "30,/datastore/elsewhere/packed.txt", "10,C:\\data\\plain.txt.br", "20,../outside.txt", "nonsense",
        "40,torn.txt.br", "50,cut.txt.br", "60,bomb.txt.br", "70,picture.png",
    ]  # fmt: skip
    files = {
        "history.txt": "\r\n".join(index),
        "plain.txt": "Tea",
        "packed.txt.br": brotli.compress("Café".encode()),
        "torn.txt.br": b"no brotli",
        "cut.txt.br": brotli.compress(bytes(range(256)))[:-20],
        "bomb.txt.br": brotli.compress(b"a" * (MAX_SNAPSHOT_BYTES + 1), quality=1),
    }
    files = {f"{UUID}/{name}": content for name, content in files.items()} | {"outside.txt": "secret"}
    assert list(only_entry(changedetection, backup({}, files=files)).snapshots()) == [
        ImportedSnapshot(10_000, "Tea"),
        ImportedSnapshot(30_000, "Café"),
        ImportLoss("snapshots left out because they are listed without a time or a file: 1"),
        ImportLoss("snapshots left out because they are missing from the backup: 1"),
        ImportLoss("snapshots left out because they are damaged: 2"),
        ImportLoss("snapshots left out because they are larger than 16 MiB: 1"),
        ImportLoss("snapshots left out because they are not text: 1"),
    ]


async def test_the_first_check_follows_the_past_as_a_baseline_that_alerts_nobody(bench):
    await store_history(bench.context, DOCUMENT, iter(daily(bench, "  a\n\n", "a", "b")))
    await bench.add()
    change = await find_change(bench.context, KEY)
    assert (change.previous, change.current) == ("a", "b")
    await bench.check("<p>c")
    rows = [(row.sequence, row.verdict) for row in await bench.rows()]
    assert rows == [(1, "baseline"), (2, "unchanged"), (3, "changed"), (4, "baseline")]
    assert await bench.alerts() == []
    assert (await list_changes(bench.context)).items == []


async def test_imported_rows_have_the_reason_codes_that_their_wording_gives(bench):
    await store_history(bench.context, DOCUMENT, iter(daily(bench, "a", "a", "b")))
    rows = await bench.rows()
    assert [[code for code, _ in row.codes] for row in rows] == [
        [code, "imported"] for code in ("first_text", "same_text", "line_counts")
    ]
    assert rows[0].reason == "the first text is the baseline; imported"
    assert replace(rows[2], codes=()).clauses == rows[2].clauses


async def test_a_task_whose_history_came_first_is_not_taken_for_deleted(bench):
    await store_history(bench.context, DOCUMENT, iter(daily(bench, "a", "b")))
    for _ in range(2):
        await Retention(bench.store, bench.settings, bench.clock).trim_tasks(RoleLoop())
        await bench.poll()
        bench.clock.now += DAY
    assert (await bench.state()).halt is None
    assert len(await bench.rows()) == 2


async def test_an_import_that_broke_off_is_finished_by_the_next(bench, monkeypatch):
    monkeypatch.setattr(history, "ROWS_AT_ONCE", 2)
    snapshots = daily(bench, *"abcde")

    def breaking():
        yield from snapshots[:3]
        raise OSError

    with pytest.raises(OSError):
        await store_history(bench.context, DOCUMENT, breaking())
    assert len(await bench.rows()) == 2
    for _ in range(2):
        assert (await store_history(bench.context, DOCUMENT, iter(snapshots))).stored == 5
        assert [(row.sequence, row.text_content) for row in await bench.rows()] == [*enumerate("abcde", 1)]


async def test_a_later_backup_adds_nothing_among_the_checks_made_here(bench):
    [old] = daily(bench, "a")
    await store_history(bench.context, DOCUMENT, iter([old]))
    await bench.add()
    own = await bench.check("<p>b")
    bench.clock.now += DAY
    result = await store_history(bench.context, DOCUMENT, iter([old, replace(old, at=own.begin_time + 1)]))
    assert (result.stored, len(await bench.rows())) == (1, 2)
    assert "after its first check here" in result.losses[0].what


async def test_the_report_foretells_what_retention_removes_and_the_rest_stays(bench):
    snapshots = iter(daily(bench, "a", "b", until=-400) + daily(bench, "c", "d"))
    [warning] = (await store_history(bench.context, DOCUMENT, snapshots)).losses
    assert "older than 365d: 2 of 4" in warning.what
    await bench.add()
    bench.clock.now += DAY
    await Retention(bench.store, bench.settings, bench.clock).trim_tasks(RoleLoop())
    assert [row.text_content for row in await bench.rows()] == ["c", "d"]
    assert (await find_change(bench.context, KEY, 3)).previous == "b"


async def test_a_dry_run_counts_and_stores_nothing(bench):
    assert (
        await store_history(bench.context, DOCUMENT, iter(daily(bench, "a", "b")), dry_run=True)
    ).stored == 2
    assert (await bench.rows(), await bench.store.states.load([KEY])) == ([], {})


def test_replay_tries_a_filter_on_the_past_and_agrees_about_the_first_check(moved, cli):
    moved.take(backup({"url": moved.url}, files=history_files("Tea\nat 1", "Tea\nat 2", "Cake\nat 3")))
    moved.check("<p>Pie<p>at 4")

    def verdicts(*flags):
        return [row["verdict"] for row in cli.json("replay", moved.task["_id"], *flags)]

    assert verdicts() == ["baseline", "changed", "changed", "baseline"]
    assert verdicts("--ignore", r"at \d") == ["baseline", "unchanged", "changed", "baseline"]


def test_old_prices_read_like_new_ones(moved, cli):
    texts = ("In Stock: True - Price: 249.0", "In Stock: True - Price: 199.0")
    watch = {"url": moved.url, "processor": "restock_diff", "restock": {"currency": "USD"}}
    moved.take(backup(watch, files=history_files(*texts, index="history-restock_diff.txt")))
    assert cli.json("history", moved.task["_id"])[-1]["reason"] == "249.00 → 199.00 USD (−20%); imported"
