"""The import itself, against both stores."""

import json

import pytest
from msgspec.structs import replace

from pagebell.operations.context import Actor
from pagebell.operations.files.archive.format import SIGNATURE
from pagebell.operations.files.imports import importing
from pagebell.operations.files.imports.importing import import_tasks
from pagebell.operations.files.imports.validation import canonical_text, stable_id
from pagebell_core.errors import ForbiddenError, UnavailableError
from pagebell_core.task.model import parse_task
from tests.pagebell.importers.reading import A, B, source_of

ANN, BOB = (Actor(f"s:{name}", f"{name}@example.com", is_admin=False) for name in ("ann", "bob"))
JOBS = f"url: {A}\n---\nurl: {B}\nfilter:\n  - shellpipe: sort\n"


async def run(bench, content, actor=None, **options):
    context = replace(bench.context, actor=actor or Actor())
    return await import_tasks(
        context, source_of(content if isinstance(content, str | bytes) else json.dumps(content)), **options
    )


async def stored(bench):
    return [document.fields async for batch in bench.context.store.tasks.stream(100) for document in batch]


async def test_the_same_tasks_in_another_format_are_the_same_tasks(bench):
    task = {"pageURL": A, "every": "1h", "tags": ["a", "b"], "endTime": "2999-01-31", "extra": {"alias": 7}}
    first = await run(bench, [task, B])
    table = f"Link;Name;Interval;Tags;Until;Paused\n{B};;;;;no\n{A};7;60 min;b, a;31.01.2999;\n{B}"
    again = await run(bench, table)
    assert (again.added, again.present, again.repeated) == ([], first.added[::-1], 1)
    assert len((await run(bench, [task | {"every": "2h"}])).added) == 1


def test_a_later_version_gives_a_task_the_same_id():
    """Else importing a file again after an upgrade would make duplicates."""
    fields = {
        "pageURL": A, "cssSelector": "main", "every": "1h", "tags": "a", "notify": B, "endTime": "2999-01-31",
        "remove": ".ad", "when": {"below": 5}, "extra": {"alias": "A", "detectMode": 2, "detectWord": "sale"},
    }  # fmt: skip
    meaning = canonical_text(parse_task({"_id": 1, **fields}, "UTC"), fields)
    assert stable_id(Actor(), meaning).hex == "7690cc2006760fec118e45dc"


async def test_a_guessed_encoding_is_told_and_gives_the_same_task(bench):
    first = await run(bench, f"URL,Name\n{A},Cafe\u0301\xa0Noir")
    again = await run(bench, f"URL,Name\n{A},Café Noir".encode("cp1252"))
    warning = "the file was read as cp1252; if a name or a word looks wrong, save it as UTF-8"
    assert (again.present, first.notes, again.notes) == (first.added, [], [warning])


async def test_a_dry_run_writes_nothing_and_gives_the_same_report(bench):
    dry = await run(bench, JOBS, dry_run=True)
    assert await stored(bench) == []
    assert [batch async for batch in bench.context.store.states.stream(10) if batch] == []
    real = await run(bench, JOBS)
    assert replace(dry, dry_run=False) == real
    assert {task["pageURL"]: task.get("paused", False) for task in await stored(bench)} == {A: False, B: True}
    assert [(each.name, each.paused) for each in real.remarks if each.name == B] == [(B, True)]


async def test_a_task_of_another_tool_is_known_by_its_origin_after_an_edit_there(bench):
    first = await run(bench, f"url: {A}\n")
    assert (await run(bench, f"url: {A}\ntimeout: 10\n")).present == first.added


@pytest.mark.parametrize("after_writing", [False, True])
async def test_an_interrupted_import_is_completed_by_running_it_again(bench, monkeypatch, after_writing):
    store, insert = bench.context.store, bench.context.store.tasks.insert
    monkeypatch.setattr(importing, "BATCH", 1)

    async def fail_on_the_second(documents):
        is_second = documents[0].fields["pageURL"] == B
        new = await insert(documents) if after_writing or not is_second else None
        if is_second:
            raise UnavailableError("gone")
        return new

    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(store.tasks, "insert", fail_on_the_second)
        await run(bench, JOBS)
    assert len((await run(bench, JOBS)).added) == (0 if after_writing else 1)
    states = [state async for batch in store.states.stream(10) for state in batch]
    assert [(state.restoring, state.decision_state.quiet_start) for state in states] == [(False, True)] * 2
    assert len(await stored(bench)) == 2


async def test_it_refuses_what_adding_one_task_refuses(bench, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 1)
    faults = {
        "no set 'x'": {"filterSets": ["x"]},
        "is a cycle": {"_id": 2, "after": 1},
        "also used at": {"_id": 1},
        "longer than 1000": {"_id": "x" * 1001},
        "cannot be an id": {"_id": [1]},
        "more than 200 fields": {f"field{n}": n for n in range(200)},
        "was masked": {"basicAuth": "me:***"},
        "cannot be a field name": {"$where": 1},
    }
    tasks = [{"pageURL": A} | fields for fields in ({"_id": 1, "after": 2}, *faults.values())]
    report = await run(bench, tasks, dry_run=True)
    assert report.added == ["1"]
    for cause, refusal in zip(faults, report.refused, strict=True):
        assert cause in refusal.cause


async def test_an_id_that_is_there_stays_and_another_url_under_it_is_told(bench):
    await run(bench, [{"_id": 1, "pageURL": A}])
    report = await run(bench, [{"_id": "1", "pageURL": A}, {"_id": 1, "pageURL": B}])
    assert (report.added, [each.name for each in report.remarks]) == ([], [B])
    assert [task["pageURL"] for task in await stored(bench)] == [A]


async def test_members_get_their_own_tasks_whatever_ids_others_have(bench):
    tasks = [{"_id": 2, "pageURL": B, "after": 1}, {"_id": 1, "pageURL": A}, {"pageURL": A}]
    reports = [await run(bench, tasks, actor) for actor in (None, ANN, BOB)]
    assert [(len(each.added), each.present, each.refused) for each in reports] == [(3, [], [])] * 3
    assert len({added for each in reports for added in each.added}) == 9
    assert (await run(bench, tasks, ANN)).present == reports[1].added
    anns = {str(task["_id"]): task for task in await stored(bench) if task.get("userId") == "ann"}
    follower, leader, _ = reports[1].added
    assert (len(anns), str(anns[follower]["after"])) == (3, leader)


async def test_a_member_passes_a_members_limits(bench):
    await run(bench, [{"_id": 1, "pageURL": A}])
    faults = [{"userId": "bob"}, {"pptrId": "w"}, {"pageURL": "http://127.0.0.1:1/"}, {"after": 1}]
    report = await run(bench, [{"pageURL": A} | fields for fields in faults], ANN)
    for cause, refusal in zip(("userId", "pptrId", "private address", "after"), report.refused, strict=True):
        assert cause in refusal.cause
    with pytest.raises(ForbiddenError):
        await run(bench, SIGNATURE + b" 1\n", ANN)


async def test_the_store_is_asked_by_the_batch(bench, monkeypatch):
    tasks, load, sizes, done = bench.context.store.tasks, bench.context.store.tasks.load, [], []

    async def counting(keys):
        sizes.append(len(keys))
        return await load(keys)

    monkeypatch.setattr(tasks, "load", counting)
    report = await run(bench, "".join(f"{A}/{n}\n" for n in range(600)), progress=done.append)
    assert (len(report.added), sum(done), [size for size in sizes if size]) == (600, 600, [250, 250, 100])
