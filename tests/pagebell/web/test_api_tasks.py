"""Task documents through the REST API."""

import asyncio
import json
from datetime import UTC, datetime

import pytest

from pagebell.operations.tasks import editing as tasks
from pagebell.operations.tasks.bulk import MAX_TASKS
from pagebell.operations.tasks.editing import MAX_FIELDS
from pagebell.operations.tasks.warnings import MAX_UNKNOWN_FIELDS
from pagebell_core.ids import Oid, id_text
from pagebell_core.task.documents import TaskDocument
from tests.support.api import Api
from tests.support.web import sqlite_only

PAGE = {"pageURL": "https://shop.example/"}
SECRETS = {
    "pageURL": "https://ann:hunter2@shop.example/?token=hunter2",
    "headers": {"Authorization": "Bearer hunter2"},
    "notify": [{"url": "https://hooks.example/?key=hunter2", "secret": "whsec_hunter2A"}],
}


@pytest.fixture
def api(web):
    return Api(web.client)


async def stored(web, key):
    return (await web.bench.document(key)).fields


async def test_a_task_is_created_read_and_deleted(api, web):
    fields = {**PAGE, "cronSyntax": "00 00 00 * * *", "extra": {"detectMode": 2, "detectWord": "招聘"}}
    response = await api.send("POST", "/tasks", fields, expect=201)
    task = response.json()
    assert task == {"_id": task["_id"], "createdTime": web.clock(), "focus": "content", **fields}
    assert response.headers["Location"] == f"/api/v1/tasks/{task['_id']}"
    assert await api.get(f"/tasks/{task['_id']}") == task
    await api.send("DELETE", f"/tasks/{task['_id']}", expect=204)
    assert (await api.refusal("GET", f"/tasks/{task['_id']}", expect=404))["code"] == "not_found"


async def test_any_id_has_an_address_of_its_own(api, web):
    for number, given in enumerate([7, "8", "a/b c%2F?#", "..", "i:7", "咖啡", {"$oid": "a" * 24}, "b" * 24]):
        created = await api.send("POST", "/tasks", {**PAGE, "_id": given, "other": number}, expect=201)
        assert (await web.client.get(created.headers["Location"])).json()["other"] == number
    for alike in (7, "7", 8, "a" * 24, {"$oid": "b" * 24}):
        error = await api.refusal("POST", "/tasks", {**PAGE, "_id": alike}, expect=409)
        assert (error["code"], error["field"]) == ("conflict", "_id")
    await web.store.tasks.insert([TaskDocument("s:7", {**PAGE, "_id": "7", "other": "foreign"})])
    assert [(await api.get(path))["other"] for path in ("/tasks/7", "/tasks/s:7")] == [0, "foreign"]


@sqlite_only
async def test_a_task_is_validated_while_other_work_goes_on(api, monkeypatch):
    loop, read = asyncio.get_running_loop(), tasks.read_task

    def read_once_the_loop_has_turned(*arguments):
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(timeout=10)
        return read(*arguments)

    monkeypatch.setattr(tasks, "read_task", read_once_the_loop_has_turned)
    await api.create()


async def test_what_was_read_can_be_written_back_and_nothing_is_lost(api, web):
    typed = {"userId": Oid("a" * 24), "endTime": datetime(2040, 1, 1, tzinfo=UTC), "other": [Oid("b" * 24)]}
    await web.bench.add(**SECRETS, **typed)
    before, shown = await stored(web, "i:1"), await api.get("/tasks/1")
    assert "hunter2" not in json.dumps([shown, await api.get("/tasks"), await api.get("/summaries")])
    await api.send("PUT", "/tasks/1", {**shown, "cssSelector": "h1"})
    await api.send("PATCH", "/tasks/1", shown)
    assert await stored(web, "i:1") == {**before, "cssSelector": "h1"}


@sqlite_only
async def test_a_mask_that_stands_for_nothing_is_refused(api):
    shown = await api.create(headers=SECRETS["headers"])
    assert (await api.refusal("POST", "/tasks", {**shown, "_id": "copy"}))["field"] == "headers"


async def test_put_removes_what_is_left_out_apart_from_owner_and_age(api, web):
    await web.bench.add(userId=5, tags=["a"])
    replaced = await api.send("PUT", "/tasks/1", PAGE)
    assert replaced.json() == {"_id": "1", "createdTime": web.clock(), "userId": 5, **PAGE}
    assert (await api.refusal("PUT", "/tasks/1", {**PAGE, "_id": 2}))["field"] == "_id"


async def test_patch_merges_objects_replaces_lists_and_removes_nulls(api, web):
    await web.bench.add(tags=["a", "b"], extra={"alias": "Shop", "minLength": 5}, other=1)
    patch = {"tags": ["c"], "extra": {"minLength": None}, "cronSyntax": None, "every": "5m", "other": True}
    task = (await api.send("PATCH", "/tasks/1", patch)).json()
    assert (task["tags"], task["extra"], task["every"]) == (["c"], {"alias": "Shop"}, "5m")
    assert task["other"] is True and "cronSyntax" not in task
    error = await api.refusal("PATCH", "/tasks/1", {"tags": ["d"], "extra": {"detectMode": "2"}})
    assert (error["code"], error["field"]) == ("invalid", "extra.detectWord")
    assert await api.get("/tasks/1") == task


async def test_an_invalid_task_of_another_program_is_shown_and_can_be_mended(api, web):
    await web.store.tasks.insert([TaskDocument("i:1", {"_id": 1, "pageURL": 5, "extra": []})])
    assert (await api.all("/tasks"))[0]["error"].startswith("pageURL")
    assert (await api.get("/tasks/1/summary"))["status"] == "invalid"
    assert "error" not in (await api.send("PATCH", "/tasks/1", {**PAGE, "extra": None})).json()


@sqlite_only
async def test_warnings_come_in_a_header_that_stays_small(api):
    response = await api.send("POST", "/tasks", {**PAGE, "_id": 1, "cssSelecter": "p"}, expect=201)
    misspelled, nobody = json.loads(response.headers["Pagebell-Warnings"])
    assert "did you mean cssSelector" in misspelled and "alerts nobody" in nobody
    response = await api.send("PATCH", "/tasks/1", {f"咖\r\n{number}": 1 for number in range(100)})
    assert len(response.headers["Pagebell-Warnings"]) <= 2000
    assert len((await api.get("/tasks/1/summary"))["warnings"]) == MAX_UNKNOWN_FIELDS + 2


@sqlite_only
async def test_a_body_is_json_in_any_usual_dress_or_is_refused_with_the_cause(api):
    text = '{"pageURL": "https://shop.example/é"}\r\n'
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert (await api.post("/tasks", content=text.encode(encoding), expect=201))["pageURL"][-1] == "é"
    for content, status, cause in [
        (text.encode("latin-1"), 400, "send UTF-8"),
        (b'{"other": "\\ud800"}', 400, "not valid Unicode"),
        (b'{"pageURL": ', 400, "line 1 column"),
        (b'{"a": 1, "a": 2}', 400, "'a' is there twice"),
        (b'{"other": NaN}', 400, "NaN is no number"),
        (b"[" * 100_000, 400, "nested too deeply"),
        (b'{"other": ' + b"[" * 400 + b"]" * 400 + b"}", 400, "nested too deeply"),
        (b"[]", 422, "not a JSON object"),
        (b"", 422, "pageURL is required"),
        (b" " * (2 << 20), 413, "1 MiB"),
    ]:
        assert cause in (await api.refusal("POST", "/tasks", content=content, expect=status))["message"]


async def test_as_many_fields_as_a_task_may_have_can_be_removed_at_once(api):
    many = {f"f{number}": 1 for number in range(MAX_FIELDS - 4)}
    await api.create(_id=1, **many)
    assert "more than 200 fields" in (await api.refusal("PATCH", "/tasks/1", {"more": 1}))["message"]
    assert len((await api.send("PUT", "/tasks/1", PAGE)).json()) == 3


async def test_pages_hold_each_task_once_under_any_filter(api):
    for number in range(7):
        await api.create(
            _id=number, tags=["odd"] * (number % 2), paused=number < 2, extra={"alias": f"n{number}"}
        )

    async def ids(path="/tasks", **query):
        return sorted(
            int(each.get("_id") or each["taskId"]) for each in await api.all(path, limit=2, **query)
        )

    assert [len(page) for page in await api.pages("/tasks", limit=3)] == [3, 3, 1]
    assert await ids() == await ids("/summaries") == list(range(7))
    assert (await ids(tag="odd"), await ids(status="paused"), await ids(search="N4")) == (
        [1, 3, 5],
        [0, 1],
        [4],
    )
    for name, value in [
        ("cursor", "nonsense"),
        ("limit", 0),
        ("limit", 201),
        ("status", "happy"),
        ("staus", "ok"),
    ]:
        assert (await api.refusal("GET", "/tasks", **{name: value}))["field"] == name


async def test_many_tasks_are_created_each_with_its_result(api):
    tasks = [
        {**PAGE, "_id": "a"},
        {"pageURL": "nowhere"},
        {**PAGE, "_id": "b", "after": "a"},
        5,
        {**PAGE, "_id": "a"},
    ]
    answer = await api.post("/bulk/tasks", {"tasks": tasks})
    assert [(each["taskId"], each["error"] and each["error"]["field"]) for each in answer["results"]] == [
        ("a", None), (None, "pageURL"), ("b", None), (None, None), (None, "_id"),
    ]  # fmt: skip
    assert answer["failed"] == 3
    assert (await api.refusal("POST", "/bulk/tasks", {"tasks": [PAGE] * (MAX_TASKS + 1)}))["field"] == "tasks"
    assert len(await api.all("/tasks")) == 2


async def test_an_action_goes_on_past_a_task_that_fails(api, web):
    await api.create(_id=1, tags="old")
    await api.create(_id="b")

    async def act(action, **more):
        answer = await api.post("/bulk/actions", {"action": action, "taskIds": [1, "gone", "b", "b"], **more})
        assert [each["error"] and each["error"]["code"] for each in answer["results"]] == [
            None,
            "not_found",
            None,
        ]
        return sorted(await api.all("/tasks"), key=lambda task: task["_id"])

    assert [task["paused"] for task in await act("pause")] == [True, True]
    assert [task["paused"] for task in await act("resume")] == [False, False]
    assert [task["tags"] for task in await act("tag", tags=["new"])] == [["old", "new"], ["new"]]
    assert [task["tags"] for task in await act("untag", tags=["old"])] == [["new"], ["new"]]
    await act("check")
    assert (await web.bench.state("s:b")).requested
    assert await act("remove") == []
    for body, field in [
        ({"action": "tag", "taskIds": [1]}, "tags"),
        ({"action": "pause", "taskIds": [], "al": 1}, "al"),
    ]:
        assert (await api.refusal("POST", "/bulk/actions", body))["field"] == field


async def test_a_token_acts_as_its_user(api, web):
    assert (await api.get("/me"))["userId"] is None
    member = await web.as_member()
    ann, root, ann_id = (
        await Api.of(web, member),
        await Api.of(web, await web.as_admin()),
        id_text(member.user_key),
    )
    await api.get("/me", expect=401)
    assert (await ann.get("/me")).items() >= {
        "userId": ann_id,
        "email": "ann@example.com",
        "role": "member",
    }.items()
    own, given, others = await ann.create(), await root.create(userId=ann_id), await root.create()
    assert own["userId"] == ann_id != others["userId"]
    assert {task["_id"] for task in await ann.all("/tasks")} == {own["_id"], given["_id"]}
    await ann.get(f"/tasks/{others['_id']}", expect=404)
    await ann.get("/status", expect=403)
    for path, body in [("/tasks", {**PAGE, "pptrId": "office"}), ("/preview", {**PAGE, "pptrId": "office"})]:
        assert (await ann.refusal("POST", path, body, expect=403))["field"] == "pptrId"
    kept = await ann.send("PATCH", f"/tasks/{own['_id']}", {"userId": None})
    assert kept.json()["userId"] == ann_id
