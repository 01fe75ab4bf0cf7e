"""Downloads hold the actor's own tasks, without credentials."""

import pytest

from pagebell.operations.tasks.editing import add_task
from pagebell_core.ids import id_text


@pytest.mark.parametrize("extension", ["yaml", "json"])
async def test_a_member_downloads_only_their_own_tasks(web, extension):
    await web.bench.add(extra={"alias": "the operator's"})
    ann = await web.as_member("ann@example.com")
    own = await add_task(ann.context, {"pageURL": "https://example.com/", "basicAuth": "ann:hunter2"})
    response = await ann.get(f"/export/tasks.{extension}")
    assert response.headers["content-disposition"] == f'attachment; filename="tasks.{extension}"'
    assert id_text(own.key) in response.text
    assert "hunter2" not in response.text
    assert "operator" not in response.text
    assert (await ann.get("/tasks/1/history.csv")).status_code == 404
    assert (await web.client.get(f"/export/tasks.{extension}")).status_code in (303, 401)


async def test_one_tasks_history(web):
    await web.bench.add()
    await web.bench.check("<p>=1+1")
    await web.bench.add(_id='a/"ü', paused=True)
    assert '"\'=1+1"' in (await web.client.get("/tasks/1/history.csv")).text
    assert (await web.client.get("/tasks/1/history.jsonl")).json()["textContent"] == "=1+1"
    other = await web.client.get("/tasks/a%2F%22%C3%BC/history.csv")
    assert other.headers["content-disposition"] == 'attachment; filename="history-a-.csv"'
    assert len(other.text.splitlines()) == 1
