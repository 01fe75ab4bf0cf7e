"""Tasks and history as text, and the archive through the command line."""

import csv
import io
import json
import stat
from datetime import UTC, datetime
from pathlib import Path

import bson
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pymongo import MongoClient

from pagebell.cli.transfer import private_file
from pagebell.importers.formats.yaml import read_yaml
from pagebell.operations.files.exporting import Exporter, dump_yaml
from pagebell.operations.tasks.credentials import require_unmasked
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid
from pagebell_core.task.documents import dump_extended, load_extended
from tests.pagebell.importers.reading import read

URL = "http://127.0.0.1:1/"
TASKS = [
    {"_id": 7, "pageURL": URL, "createdTime": 1, "endTime": datetime(2040, 1, 1, tzinfo=UTC), "pptrId": None},
    {"_id": "7", "pageURL": URL, "createdTime": 2, "digest": "08:00", "tags": ["no", "1.10", "招聘", "null"]},
    {
        "_id": Oid("0" * 23 + "1"),
        "pageURL": "http://ann:hunter2@127.0.0.1:1/",
        "createdTime": 3,
        "cssSelector": "#main",
        "notify": [{"url": f"{URL}?token=hunter2", "headers": {"X-Key": "hunter2"}}],
        "other": {"born": datetime(1969, 7, 20, tzinfo=UTC), "note": "two\nlines", "none": None},
    },
]


@pytest.fixture
def filled(cli):
    Path("seed.json").write_text(dump_extended(TASKS), encoding="utf-8")
    cli("import", "seed.json")
    return cli


@pytest.mark.parametrize("name", ["out.yaml", "out.JSON"])
def test_tasks_come_back_with_their_types(filled, tmp_path, name):
    assert "credentials of 1 task" in filled("export", name).err
    assert stat.S_IMODE(Path(name).stat().st_mode) == 0o600
    assert filled("apply", name, "--prune").out.startswith("Nothing to change: 3 tasks")
    filled.set(home=tmp_path / "elsewhere")
    filled("import", name)
    assert load_extended(filled("export", "-", "--format", "json").out) == TASKS


def test_a_masked_export_applies_here_and_is_refused_elsewhere(filled, tmp_path):
    filled("export", "out.yaml", "--mask")
    assert "hunter2" not in Path("out.yaml").read_text(encoding="utf-8")
    assert filled.json("apply", "out.yaml")["unchanged"] == 3
    filled.set(home=tmp_path / "elsewhere")
    assert "*** stands for a credential" in filled("apply", "out.yaml", expect=1).err
    outcome = filled("import", "out.yaml", expect=2)
    assert "*** stands for a credential" in outcome.out + outcome.err


def test_stars_elsewhere_are_no_mask():
    require_unmasked({"pageURL": f"{URL}?q=***", "other": "***", "basicAuth": "ann:a***b", "body": "q=***"})


def test_foreign_documents_apply_as_they_were_exported(cli, mongo_url):
    odd = [bson.Decimal128("1.10"), float("nan"), b"\xff", bson.Regex("a", "i"), bson.DatetimeMS(2**60)]
    with MongoClient(mongo_url) as client:
        client.get_default_database()["task"].insert_many([{"pageURL": URL, "other": odd}, {"pageURL": 5}])
    cli.set(store=mongo_url)
    for name in ("out.yaml", "out.json"):
        cli("export", name)
        assert cli.json("apply", name)["unchanged"] == 2


def test_decimals_bytes_and_uuids_come_back_from_an_export(cli, mongo_url):
    other = [bson.Decimal128("1.10"), bson.Decimal128("-1E+30"), b"\xff", bson.Binary(bytes(16), 4)]
    cli.set(store=mongo_url)
    with MongoClient(mongo_url) as client:
        tasks = client.get_default_database()["task"]
        tasks.insert_one({"pageURL": URL, "other": other})
        cli("export", "out.json")
        tasks.delete_many({})
        cli("import", "out.json")
        assert tasks.find_one()["other"] == other


def test_an_empty_store_gives_files_that_apply(cli):
    for name in ("out.yaml", "out.json"):
        assert cli("export", name).out == f"Wrote 0 tasks to {name}.\n"
        cli("apply", name)


TEXTS = st.text(st.characters(codec="utf-8")) | st.sampled_from(
    ["no", "~", "", " a", "1e3", "010", "1.0", "<<", "=", "2030-01-01", "a\x85b", "- a", "a: b", "#a", "NULL"]
)
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | TEXTS
VALUES = st.recursive(
    SCALARS | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=12,
)


@given(VALUES)
def test_yaml_reads_back_the_same_here_and_in_other_programs(value):
    text = dump_yaml([value])
    assert repr(next(read_yaml(text)).value) == repr(yaml.safe_load(text)) == repr([value])


async def test_cells_stay_text_in_a_spreadsheet(bench):
    await bench.add(extra={"alias": "@name"})
    texts = ['=HYPERLINK("x")', "-1+2", 'a;"b",ü', "😀" * 20_000]
    for text in texts:
        await bench.check(f"<p>{text}")
    content = "".join([piece async for piece in Exporter(bench.context).csv()]).encode()
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert [row["textContent"] for row in rows] == [f"'{texts[0]}", "'-1+2", texts[2], "😀" * 16_000]
    assert [row["truncated"] for row in rows] == ["false", "false", "false", "true"]
    assert (rows[0]["task"], rows[0]["beginTime"]) == ("'@name", "2030-01-01T00:00:00.000Z")


@pytest.mark.parametrize("form", ["csv", "jsonl"])
async def test_an_exported_history_is_recognised_as_one(bench, form):
    await bench.add()
    await bench.check('<p>{"url": "https://example.com/"}')
    content = "".join([piece async for piece in getattr(Exporter(bench.context), form)()])
    with pytest.raises(InvalidInputError, match="it holds history"):
        read(content)


def test_json_lines_are_the_rows_of_history(cli, site):
    site.serve("/", "<p>ü\u2028ber")
    cli("add", site.url(), "--name", "one")
    cli("add", site.url(), "--name", "two", "--selector", "p")
    lines = cli("export", "-", "--format", "jsonl", "--task", "one").out.splitlines()
    assert list(map(json.loads, lines)) == cli.json("history", "one")
    assert cli.json("export", "all.jsonl") == {"file": "all.jsonl", "format": "jsonl", "checks": 2}


def test_a_move_through_the_command_line_sends_a_waiting_alert_once(cli, site, mongo_url):
    cli.set(retry_delay="1ms")
    site.serve("/", "<p>a")
    cli("add", site.url(), "--name", "x", "--notify", site.url("/hook"))
    site.serve("/", "<p>b")
    site.serve("/hook", "", status=503)
    cli("check", "x")
    [failed_id] = {request.json()["id"] for request in site.requests("/hook")}
    tries, history = len(site.requests("/hook")), cli.json("history", "x")
    assert "1 task, 2 checks" in cli("export", "move.pagebell").out
    site.serve("/hook", "")

    cli.set(store=mongo_url)
    restored = cli.json("import", "move.pagebell")
    assert [restored[name] for name in ("format", "newTasks", "checks", "users")] == ["archive", 1, 2, 0]
    assert cli.json("history", "x") == history
    for _ in range(2):
        assert [row["verdict"] for row in cli.json("check", "x")] == ["unchanged"]
        cli("import", "move.pagebell")
    assert [request.json()["id"] for request in site.requests("/hook")[tries:]] == [failed_id]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["out.txt"], "does not say what to export"),
        (["out", "--format", "xml"], "'xml' is unknown"),
        (["out.pagebell", "--mask"], "an archive holds everything"),
        (["-", "--format", "csv", "--json"], "cannot carry both"),
        (["nowhere/out.yaml"], "nowhere/out.yaml cannot be written: No such file"),
        (["out.csv", "--task", "nobody"], "no task has the id or name"),
    ],
)
def test_a_refused_export_leaves_no_file(cli, tmp_path, arguments, cause):
    assert cause in cli("export", *arguments, expect=1).err
    assert [path.name for path in tmp_path.iterdir() if path.name != "home"] == []


def test_a_failed_export_leaves_the_older_file(tmp_path):
    (path := tmp_path / "backup").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), private_file(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
