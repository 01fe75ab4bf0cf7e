"""What other programs write to MongoDB, and read from it."""

import struct
import uuid
from datetime import UTC, datetime

import bson
import pytest
from bson import Binary, Code, DatetimeMS, DBRef, Decimal128, Int64, MaxKey, ObjectId, Regex, Timestamp
from bson.raw_bson import RawBSONDocument

from pagebell_core.clock import to_datetime
from pagebell_core.errors import InvalidInputError, PagebellError
from pagebell_core.store.mongo import open_mongo
from pagebell_core.store.ports import ScheduleAnnotation
from pagebell_core.store.task_loading import read_tasks
from pagebell_core.task.model import WatchTask, parse_task
from tests.support.records import NOW, row

ODD_IDS = [
    1.5,
    float("nan"),
    float("inf"),
    True,
    None,
    {"a": ObjectId("ab" * 12)},
    b"bytes",
    Binary.from_uuid(uuid.UUID(int=1)),
    Decimal128("2.25"),
    datetime(2030, 1, 1, tzinfo=UTC),
    DatetimeMS(2**62),
    Timestamp(1, 1),
    MaxKey(),
]
# Binary data of the old subtype, whose two lengths disagree.
BAD_BINARY = b"\x05other\0" + struct.pack("<i", 6) + b"\x02" + struct.pack("<i", 9) + b"ab"


def raw(task_id, element):
    """A document that ends in an element which the driver refuses to write."""
    body = bson.encode({"_id": task_id})[4:-1] + element + b"\0"
    return RawBSONDocument(struct.pack("<i", len(body) + 4) + body)


def broken_text(name):
    return b"\x02" + name + b"\0" + struct.pack("<i", 3) + b"\xff\xfe\0"


async def annotate_touched(store):
    """Does what a scheduler does, and returns the documents."""
    loaded = await store.tasks.load(await store.tasks.touched(NOW, None, 99))
    await store.tasks.annotate([ScheduleAnnotation(task, NOW + 1, "wrong") for task in loaded.values()])
    return loaded


async def test_whole_numbers_of_any_width_are_integer_ids(mongo_store, foreign):
    foreign.task.insert_many([{"_id": i} for i in (1, Int64(2), 3.0, "4", ObjectId("ab" * 12))])
    assert set(await annotate_touched(mongo_store)) == {"i:1", "i:2", "i:3", "s:4", "o:" + "ab" * 12}
    assert foreign.task.count_documents({"error": "wrong"}) == 5


async def test_a_task_with_an_odd_id_can_be_told_so_and_deleted(mongo_store, foreign):
    foreign.task.insert_many([{"_id": task_id} for task_id in ODD_IDS])
    loaded = await annotate_touched(mongo_store)
    assert foreign.task.count_documents({"error": "wrong"}) == len(loaded) == len(ODD_IDS)
    for key in loaded:
        await mongo_store.tasks.delete(key)
    assert foreign.task.count_documents({}) == 0


async def test_no_odd_next_time_keeps_a_task_touched_for_ever(mongo_store, foreign):
    values = [*ODD_IDS[:2], *ODD_IDS[3:], Regex("a"), Code("f()"), {"$gt": 1}, [1, "a"]]
    documents = [{"_id": i, "nextExecuteTime": value} for i, value in enumerate(values)]
    undefined = raw("undefined", b"\x06nextExecuteTime\0")
    foreign.task.insert_many([*documents, undefined, raw("broken", broken_text(b"nextExecuteTime"))])
    assert len(await annotate_touched(mongo_store)) == len(documents) + 2
    assert await mongo_store.tasks.touched(NOW, None, 99) == []


async def test_an_undecodable_document_does_not_break_its_batch(mongo_store, foreign):
    odd = {"endTime": DatetimeMS(-(2**62)), "other": [DBRef("user", 1), Regex("(?<"), Code("f()", {"a": 1})]}
    elements = [broken_text(b"pageURL"), broken_text(b"\xff"), BAD_BINARY]
    foreign.task.insert_many([{"_id": "good"}, {"_id": "odd", **odd}, *map(raw, range(3), elements)])
    streamed = {task.key: task async for batch in mongo_store.tasks.stream(9) for task in batch}
    loaded = await annotate_touched(mongo_store)
    assert set(streamed) == set(loaded) == {"s:good", "s:odd", "i:0", "i:1", "i:2"}
    assert await mongo_store.tasks.touched(NOW, None, 99) == []
    assert "cannot be decoded" in str((await read_tasks(mongo_store, loaded.values(), "UTC"))["i:2"])
    again = await mongo_store.tasks.load(loaded)
    assert all(again[key].digest == task.digest for key, task in streamed.items())


def bad_binary(name):
    return BAD_BINARY.replace(b"other", name)


async def test_an_undecodable_task_is_invalid_as_a_whole_and_keeps_its_owner(mongo_store, foreign):
    fields = {"pageURL": "https://example.com/", "userId": 7, "nextExecuteTime": 5}
    foreign.task.insert_many([{"_id": 1, **fields}, raw(2, bson.encode(fields)[4:-1] + BAD_BINARY)])
    loaded = await annotate_touched(mongo_store)
    tasks = await read_tasks(mongo_store, loaded.values(), "UTC")
    assert isinstance(tasks["i:1"], WatchTask)
    assert "the stored document cannot be decoded" in str(tasks["i:2"])
    assert loaded["i:2"].owner == "i:7"
    assert foreign.task.count_documents({"error": "wrong", **fields, "nextExecuteTime": NOW + 1}) == 2


@pytest.mark.parametrize("name", [b"other", b"extra", b"nextExecuteTime"])
async def test_an_undecodable_task_keeps_what_its_health_alert_needs(mongo_store, foreign, name):
    fields = {
        "pageURL": "https://example.com/",
        "userId": 7,
        "notify": "mailto:a@example.com",
        "paused": True,
    }
    foreign.task.insert_one(raw(2, bson.encode(fields)[4:-1] + bad_binary(name)))
    loaded = await annotate_touched(mongo_store)
    assert fields.items() <= loaded["i:2"].fields.items()
    with pytest.raises(InvalidInputError, match="cannot be decoded"):
        parse_task(loaded["i:2"].fields | {"every": "5m"}, "UTC")  # As an edit would.
    assert "cannot be decoded" in str((await read_tasks(mongo_store, loaded.values(), "UTC"))["i:2"])
    assert await mongo_store.tasks.touched(NOW, None, 99) == []


@pytest.mark.parametrize("name", [b"nextExecuteTime", b"userId", b"createdTime", b"tags"])
async def test_an_undecodable_value_in_an_indexed_field_holds_up_nothing(mongo_store, foreign, name):
    foreign.task.insert_many([{"_id": 1, "tags": ["a"]}, raw(2, bad_binary(name))])
    assert set(await annotate_touched(mongo_store)) == {"i:1", "i:2"}
    assert await mongo_store.tasks.touched(NOW, None, 99) == []
    assert {each.task_key for each in await mongo_store.listings.tasks(None, None, None, 9)} == {"i:1", "i:2"}
    assert await mongo_store.listings.tags(None, 9) == ["a"]


async def test_an_undecodable_id_holds_up_no_other_task(mongo_store, foreign):
    body = bad_binary(b"_id") + b"\0"
    foreign.task.insert_many([RawBSONDocument(struct.pack("<i", len(body) + 4) + body), {"_id": 1}])
    assert set(await annotate_touched(mongo_store)) == {"i:1"}
    assert len([task async for batch in mongo_store.tasks.stream(9) for task in batch]) == 2


async def test_the_tasks_of_an_undecodable_user_are_not_the_operators_own(mongo_store, foreign):
    foreign.user.insert_many([{"_id": 1, "email": "ann@example.com"}, raw(2, bad_binary(b"email"))])
    assert await mongo_store.users.restricted(["i:1", "i:2"]) == {"i:2"}
    assert await mongo_store.users.emails(["i:1", "i:2"]) == {"i:1": "ann@example.com"}


async def test_history_rows_have_the_published_shape(mongo_store, foreign):
    await mongo_store.history.add([row(NOW, "o:" + "ab" * 12, id="check", text_hash="h", engine="http")])
    assert foreign.taskHistory.find_one() == {
        "_id": "check",
        "taskId": ObjectId("ab" * 12),
        "pptrId": None,
        "sequence": 1,
        "beginTime": NOW,
        "finishTime": to_datetime(NOW + 123),
        "status": "success",
        "err": None,
        "textHash": "h",
        "checked": 1,
        "verdict": "unchanged",
        "reason": "the text is the same",
        "engine": "http",
    }


async def test_history_rows_of_another_program_are_passed_over(mongo_store, foreign):
    foreign.taskHistory.insert_one({"taskId": 1, "beginTime": NOW - 1, "textContent": "old"})
    await mongo_store.history.add([row()])
    assert await mongo_store.history.after("i:1", 0, 9) == [row()]
    assert await mongo_store.history.latest("i:1", 9) == [row()]


async def test_lists_where_none_belong_stop_neither_the_first_opening_nor_an_insert(mongo_url, foreign):
    names = ("userId", "createdTime", "workerId", "nextExecuteTime", "pageURL")
    lists = ([], [1], ["a", "b"], [[1]], [1, None])
    odd = [
        {"tags": ["a", "b"], **dict.fromkeys(some, value)} for value in lists for some in (names, *zip(names))
    ]
    odd += [{"tags": ["a"], "userId": [{"id": 1}], "createdTime": [{"at": 1}]}]
    foreign.task.insert_many([dict(fields) for fields in odd])
    store = await open_mongo(mongo_url)
    foreign.task.insert_many([*odd, {"_id": 1, "userId": 7, "tags": ["a", "b"]}])
    assert len(await store.listings.tasks(None, None, None, 999)) == 2 * len(odd) + 1
    assert [each.task_key for each in await store.listings.tasks("i:7", "b", None, 9)] == ["i:1"]
    assert "i:1" in await store.tasks.touched(NOW, None, 999)
    await store.close()


async def test_the_lists_that_no_index_can_leave_out_are_named(mongo_url, foreign):
    foreign.task.insert_one({"tags": ["a"], "userId": [None]})
    with pytest.raises(PagebellError, match=r"userId.*mend it"):
        await open_mongo(mongo_url)
