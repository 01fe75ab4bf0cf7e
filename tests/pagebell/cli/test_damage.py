"""A damaged SQLite file is found by `doctor`, and an archive saves all of it that is readable."""

import asyncio
import json
import random
import sqlite3
from contextlib import closing

import pytest

from pagebell_core.store.blob_loading import blob_of
from pagebell_core.store.sqlite import open_sqlite
from pagebell_core.store.sqlite.salvage import find_damage, salvage
from tests.support.site import Response

PAGE = 4096
TASKS = 60
TABLES = ("task", "state", "history", "blob", "outbox")


@pytest.fixture
def path(cli, site, tmp_path):
    """A store whose tables each fill several pages."""
    site.handle("/", lambda request: Response(f"<p>The page {request.path}</p>"))
    tasks = [{"_id": f"t{n}", "pageURL": site.url(f"/?{n}"), "other": "x" * 200} for n in range(TASKS)]
    (tmp_path / "tasks.json").write_text(json.dumps(tasks))
    cli("import", "tasks.json")
    cli("check", "--all")
    return tmp_path / "home" / "pagebell.sqlite"


def pages_of(path, name):
    """Return the root page of a table or index, and the pages right below it."""
    with closing(sqlite3.connect(path)) as connection:
        [(root,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (name,))
    page = path.read_bytes()[(root - 1) * PAGE : root * PAGE]
    cells = int.from_bytes(page[3:5]) if page[0] in (2, 5) else 0
    starts = [int.from_bytes(page[12 + 2 * n : 14 + 2 * n]) for n in range(cells)]
    return root, [int.from_bytes(page[start : start + 4]) for start in starts]


def overwrite(path, page, content=bytes(PAGE)):
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(content)


def rows_of(path):
    with closing(sqlite3.connect(path)) as connection:
        return {table: set(connection.execute(f"SELECT * FROM {table}")) for table in TABLES}


def store_diagnosis(cli, expect):
    return cli.json("doctor", expect=expect)[0]


def test_the_archive_holds_every_task_but_those_that_it_lists(cli, path, tmp_path):
    assert store_diagnosis(cli, 0)["result"] == "ok"
    cli("export", "all.pagebell")
    whole = (tmp_path / "all.pagebell").read_bytes()
    overwrite(path, pages_of(path, "task")[1][1])
    damaged = path.read_bytes()
    assert "is damaged" in store_diagnosis(cli, 2)["detail"]
    assert "pagebell doctor" in cli("export", "tasks.yaml", expect=1).err

    outcome = cli("export", "all.pagebell", "--json", expect=2)
    lost = {each["taskId"] for each in outcome.json()["unreadable"]}
    assert 0 < len(lost) < 15
    assert all(f"the task {name}, which watched http" in outcome.err for name in lost)
    assert (tmp_path / "all.before-damage.pagebell").read_bytes() == whole
    assert path.read_bytes() == damaged and not list(path.parent.glob("salvage*"))

    cli.set(home=tmp_path / "new")
    cli("import", "all.pagebell")
    assert {task["_id"] for task in cli.json("list")} == {f"t{n}" for n in range(TASKS)} - lost
    assert store_diagnosis(cli, 0)["result"] == "ok"
    cli("import", "all.before-damage.pagebell")
    assert [row["verdict"] for row in cli.json("check", "--all")] == ["unchanged"] * TASKS


@pytest.mark.parametrize("table", ["state", "history", "blob"])
def test_a_restored_store_goes_on_checking_and_reports_no_change(cli, path, tmp_path, table):
    overwrite(path, pages_of(path, table)[1][0])
    assert cli.json("export", "all.pagebell", expect=2)["unreadable"]
    cli.set(home=tmp_path / "new")
    cli("import", "all.pagebell")
    verdicts = [row["verdict"] for row in cli.json("check", "--all")]
    assert len(verdicts) == TASKS and set(verdicts) <= {"unchanged", "baseline"}


def test_whichever_page_is_damaged_each_row_is_saved_or_listed(path, tmp_path):
    whole, before, rng = path.read_bytes(), rows_of(path), random.Random(1)
    roots = [pages_of(path, name)[0] for name in (*TABLES, "sqlite_autoindex_task_1", "listing")]
    with closing(sqlite3.connect(path)) as connection:
        [(first,)] = connection.execute("SELECT max(rootpage) + 1 FROM sqlite_master")
    # Without its schema a file cannot be read at all.
    later = range(first, len(whole) // PAGE + 1)
    others = [page for page in later if b"CREATE " not in whole[(page - 1) * PAGE : page * PAGE]]
    for page in dict.fromkeys([*roots, *rng.sample(others, 15)]):
        path.write_bytes(whole)
        overwrite(path, page, rng.choice([bytes(PAGE), rng.randbytes(PAGE)]))
        assert find_damage(path), page
        lost = salvage(path, target := tmp_path / f"{page}.sqlite")
        after = rows_of(target)
        assert not find_damage(target)
        for table in TABLES:
            assert after[table] <= before[table]
            assert len(before[table] - after[table]) == sum(row.table == table for row in lost), page
        if page in roots:  # These pages only point to others.
            assert lost == []


def test_damage_inside_a_long_value_is_found(cli, tmp_path):
    path, blob = tmp_path / "home" / "pagebell.sqlite", blob_of("s:a", random.Random(1).randbytes(20_000))

    async def fill():
        store = await open_sqlite(path)
        await store.blobs.put([blob], 0)
        await store.close()

    asyncio.run(fill())
    path.write_bytes(path.read_bytes().replace(blob.data[-30:-10], bytes(20)))
    assert "garbled" in store_diagnosis(cli, 2)["detail"]
    assert [each["kind"] for each in cli.json("export", "a.pagebell", expect=2)["unreadable"]] == ["blob"]


def test_a_file_that_is_cut_off_is_saved_up_to_the_cut(cli, path):
    path.write_bytes(path.read_bytes()[: -2 * PAGE])
    assert store_diagnosis(cli, 2)["result"] == "failed"
    assert cli.json("export", "all.pagebell", expect=2)["tasks"] > TASKS / 2


def test_a_file_without_its_first_page_leaves_no_archive(cli, path, tmp_path):
    overwrite(path, 1)
    assert store_diagnosis(cli, 2)["result"] == "failed"
    assert "cannot be read" in cli("export", "all.pagebell", expect=1).err
    assert not (tmp_path / "all.pagebell").exists()
