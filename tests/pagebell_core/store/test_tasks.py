"""The contract of `Tasks`."""

from datetime import UTC, datetime

from pagebell_core.ids import Oid
from pagebell_core.store.ports import ScheduleAnnotation
from tests.support.records import NOW, document

OID = Oid("ab" * 12)


async def fields_of(store, key="i:1"):
    return (await store.tasks.load([key]))[key].fields


async def test_ids_keep_their_type_and_do_not_collide(store):
    ids = [1, "1", OID, OID.hex, -5, 2**63 - 1, "", "招聘", "a/b.$'\"", "a\0b", "a\1\3b", "a"]
    documents = {task.key: task for task in map(document, ids)}
    assert await store.tasks.insert(list(documents.values())) == set(documents)
    for key, task in documents.items():
        assert await store.tasks.load([key, "s:absent"]) == {key: task}


async def test_values_come_back_as_they_went_in(store):
    other = {"list": [1, 2.5, None, True, {"owner": OID}], "a.b": "😀\0", "big": 2**62}
    task = document(endTime=datetime(2030, 1, 2, 3, 4, 5, 678_000, UTC), userId=OID, other=other)
    await store.tasks.insert([task])
    loaded = (await store.tasks.load([task.key]))[task.key]
    assert loaded == task
    await store.tasks.annotate([ScheduleAnnotation(loaded, NOW, "wrong")])
    assert (await store.tasks.load([task.key]))[task.key].digest == loaded.digest


async def test_insert_leaves_an_existing_task_alone(store):
    await store.tasks.insert([document(1, every="1h")])
    batch = [document(1, every="2h"), document(2, every="3h"), document(2, every="4h")]
    assert await store.tasks.insert(batch) == {"i:2"}
    assert [(await fields_of(store, key))["every"] for key in ("i:1", "i:2")] == ["1h", "3h"]


async def test_update_sets_and_removes_top_level_fields(store):
    await store.tasks.insert([document(every="1h", tags=["a"], extra={"alias": "x", "minLength": 1})])
    await store.tasks.update("i:1", {"paused": True, "extra": {"alias": "$y"}}, ["every", "absent"])
    assert await fields_of(store) == document(tags=["a"], paused=True, extra={"alias": "$y"}).fields


async def test_update_takes_a_dotted_name_literally(store):
    await store.tasks.insert([document(a={"b": 1, "c": 2}, **{"a.c": 3})])
    await store.tasks.update("i:1", {"a.b": 4}, ["a.c"])
    assert await fields_of(store) == document(a={"b": 1, "c": 2}, **{"a.b": 4}).fields


async def test_removing_a_field_wins_over_setting_it(store):
    await store.tasks.insert([document(every="1h")])
    await store.tasks.update("i:1", {"every": "2h"}, ["every"])
    await store.tasks.update("i:1", {})
    assert await fields_of(store) == document().fields


async def test_a_deleted_task_is_not_brought_back_by_a_late_write(store):
    await store.tasks.insert([document(1), document("1")])
    await store.tasks.delete("i:1")
    await store.tasks.update("i:1", {"paused": True})
    await store.tasks.annotate([ScheduleAnnotation(document(1), NOW, None)])
    assert list(await store.tasks.load(["i:1", "s:1"])) == ["s:1"]


async def test_stream_passes_over_every_id_type_in_batches(store):
    keys = await store.tasks.insert([document(i) for i in (*range(5), "a", "b", OID)])
    batches = [batch async for batch in store.tasks.stream(3)]
    assert [len(batch) for batch in batches] == [3, 3, 2]
    assert {task.key for batch in batches for task in batch} == keys


async def test_named_matches_the_whole_alias(store):
    aliases = ["Jobs", "Jobs", "Jobs 2", 7]
    await store.tasks.insert([document(i, extra={"alias": alias}) for i, alias in enumerate(aliases)])
    await store.tasks.insert([document(9, extra="no object")])
    assert sorted(await store.tasks.named("Jobs", 9)) == ["i:0", "i:1"]
    assert len(await store.tasks.named("Jobs", 1)) == 1
    assert await store.tasks.named("7", 9) == ["i:3"]
    assert await store.tasks.named("007", 9) == []


async def test_starting_with_takes_the_prefix_literally(store):
    await store.tasks.insert([document(i) for i in (OID, "abc", "a.c", "a%c", 12, "123")])
    assert sorted(await store.tasks.starting_with("ab", 9)) == [f"o:{OID}", "s:abc"]
    assert await store.tasks.starting_with("ABA", 9) == [f"o:{OID}"]
    assert await store.tasks.starting_with("a.", 9) == ["s:a.c"]
    assert await store.tasks.starting_with("a%", 9) == ["s:a%c"]
    assert await store.tasks.starting_with("12", 9) == ["s:123"]
    assert len(await store.tasks.starting_with("a", 2)) == 2


async def test_touched_is_anything_but_a_future_number_until_it_is_annotated(store):
    odd = [NOW, NOW - 0.5, None, str(NOW + 1), datetime(2099, 1, 1, tzinfo=UTC), True, {"a": 1}, []]
    expected = await store.tasks.insert([document(i, nextExecuteTime=value) for i, value in enumerate(odd)])
    expected |= await store.tasks.insert([document("absent")])
    await store.tasks.insert([document("int", nextExecuteTime=NOW + 1)])
    await store.tasks.insert([document("double", nextExecuteTime=NOW + 1.5)])
    assert set(await store.tasks.touched(NOW, None, 99)) == expected
    assert len(await store.tasks.touched(NOW, None, 2)) == 2
    loaded = await store.tasks.load(expected)
    await store.tasks.annotate([ScheduleAnnotation(task, NOW + 1, None) for task in loaded.values()])
    assert await store.tasks.touched(NOW, None, 99) == []


async def test_touched_leaves_a_pinned_task_to_its_scheduler(store):
    pins = {"null": None, "empty": "", "east": "east", "number": 7, "oid": OID}
    await store.tasks.insert([document(name, workerId=pin) for name, pin in pins.items()])
    for scheduler, own in ((None, []), ("east", ["s:east"]), ("7", ["s:number"]), (OID.hex, ["s:oid"])):
        assert set(await store.tasks.touched(NOW, scheduler, 9)) == {"s:null", "s:empty", *own}


async def test_annotate_sets_and_clears_the_error(store):
    await store.tasks.insert([document()])
    await store.tasks.annotate([ScheduleAnnotation(document(), NOW, "no such zone")])
    assert await fields_of(store) == document(nextExecuteTime=NOW, error="no such zone").fields
    await store.tasks.annotate([ScheduleAnnotation(document(nextExecuteTime=NOW), NOW + 1, None)])
    assert await fields_of(store) == document(nextExecuteTime=NOW + 1).fields


async def test_annotate_never_undoes_an_edit(store):
    tasks = [document(i, nextExecuteTime=NOW) for i in (1, 2)]
    await store.tasks.insert(tasks)
    await store.tasks.update("i:1", {}, ["nextExecuteTime"])
    await store.tasks.update("i:2", {"paused": True})
    await store.tasks.annotate([ScheduleAnnotation(task, NOW + 1, None) for task in tasks])
    assert await fields_of(store, "i:1") == document(1).fields
    assert await fields_of(store, "i:2") == document(2, nextExecuteTime=NOW + 1, paused=True).fields


async def test_any_number_of_fields_is_removed_at_once(store):
    names = [f"field{i}" for i in range(1200)]
    await store.tasks.insert([document(**dict.fromkeys(names, 1))])
    await store.tasks.update("i:1", {}, names)
    assert await store.tasks.load(["i:1"]) == {"i:1": document()}
