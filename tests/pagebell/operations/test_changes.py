"""The changes across tasks, and read marks."""

import asyncio
import random

import pytest
from msgspec.structs import replace

from pagebell.operations.context import Actor
from pagebell.operations.history import inbox as changes
from pagebell.operations.history.inbox import count_unread, list_changes, mark_all_read, mark_read
from pagebell_core.errors import InvalidInputError, NotFoundError
from tests.support.records import document, row

TASK = document(userId=7)


async def change_at(bench, *times):
    await bench.store.tasks.insert([TASK])
    await bench.store.history.add([row(time, verdict="changed") for time in times])


async def unread(context):
    flagged = [each.row.begin_time for each in (await list_changes(context)).items if each.unread]
    assert [each.row.begin_time for each in (await list_changes(context, unread_only=True)).items] == flagged
    assert (await count_unread(context)).number == len(flagged)
    return flagged


async def test_marks_behave_like_a_set(bench):
    draw, expected, newest = random.Random(3), set(), 0
    for step in range(40):
        action = draw.choice(["change", "read", "unread", "unread", "all"]) if step else "change"
        time = draw.randint(1, max(newest, 1))
        if action == "change":
            await change_at(bench, newest := newest + 1)
            expected.add(newest)
        elif action == "all":
            await mark_all_read(bench.context, row(time, verdict="changed").place)
            expected -= set(range(time + 1))
        else:
            await mark_read(bench.context, TASK, time, action == "read")
            expected = expected - {time} if action == "read" else expected | {time}
        assert await unread(bench.context) == sorted(expected, reverse=True)


async def test_each_reader_has_marks_of_their_own(bench):
    owner, stranger = (replace(bench.context, actor=Actor(key, is_admin=False)) for key in ("i:7", "i:8"))
    await change_at(bench, 1, 2)
    await mark_all_read(owner)
    assert [await unread(each) for each in (owner, bench.context, stranger)] == [[], [2, 1], []]
    for context, time in [(stranger, 1), (owner, 3), (owner, 10**30)]:
        with pytest.raises(NotFoundError):
            await mark_read(context, TASK, time)


async def test_marking_all_never_reaches_into_the_future(bench):
    await change_at(bench, 1)
    await mark_all_read(bench.context, "99999999999999999")
    await change_at(bench, 2)
    assert await unread(bench.context) == [2]


async def test_marks_made_at_once_all_count(bench):
    await change_at(bench, *range(6))
    await asyncio.gather(*(mark_read(bench.context, TASK, time) for time in range(5)))
    assert await unread(bench.context) == [5]


async def test_the_marks_of_a_reader_are_bounded(bench, monkeypatch):
    monkeypatch.setattr(changes, "MAX_MARKS", 2)
    await change_at(bench, *range(6))
    for time in (1, 3, 5):
        await mark_read(bench.context, TASK, time)
    assert await unread(bench.context) == [4, 2]
    with pytest.raises(InvalidInputError, match="stays read"):
        await mark_read(bench.context, TASK, 0, read=False)


async def test_the_changes_of_a_task_that_is_gone_are_passed_over(bench):
    await change_at(bench, 1, 2)
    await bench.store.history.add([row(time, "i:2", verdict="changed") for time in range(3, 12)])
    page = await list_changes(bench.context, limit=2)
    assert ([each.row.begin_time for each in page.items], page.next) == ([2, 1], None)


async def test_the_count_of_unread_changes_stops(bench):
    await change_at(bench, *range(100))
    assert str(await count_unread(bench.context)) == "99+"
