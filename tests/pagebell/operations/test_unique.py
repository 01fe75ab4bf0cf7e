"""Adding a task only if it is absent."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from msgspec.structs import replace

from pagebell.operations.tasks.editing import edit_task, remove_task
from pagebell.operations.tasks.unique import add_unless_watched
from pagebell.operations.tasks.views import view_all
from pagebell_core.errors import ConflictError

PAGE = {"pageURL": "https://shop.example/", "cssSelector": "h1"}


async def test_callers_that_race_get_one_task_even_after_an_edit_or_a_removal(bench, open_store):
    async with AsyncExitStack() as stack:
        stores = [await open_store() for _ in range(5)]
        for store in stores:
            stack.push_async_callback(store.close)

        async def race():
            contexts = [replace(bench.context, store=store) for store in stores]
            outcomes = await asyncio.gather(*(add_unless_watched(context, PAGE) for context in contexts))
            assert sorted(was_there for _, was_there in outcomes) == [False, True, True, True, True]
            assert len({document.key for document, _ in outcomes}) == 1
            return outcomes[0][0]

        first = await race()
        await edit_task(bench.context, first, first.fields | {"cssSelector": "h2"})
        await remove_task(bench.context, (await race()).key)
        await race()
    assert sorted(view.document.fields["cssSelector"] for view in await view_all(bench.context)) == [
        "h1",
        "h2",
    ]


async def test_an_id_of_the_callers_own_is_kept_and_never_passed_over(bench):
    document, _ = await add_unless_watched(bench.context, PAGE | {"_id": "mine"})
    assert document.key == "s:mine"
    with pytest.raises(ConflictError):
        await add_unless_watched(bench.context, PAGE | {"_id": "mine", "cssSelector": "h2"})


def test_a_task_that_is_removed_and_added_again_starts_afresh(cli, site):
    site.serve("/", "old")
    first = cli.json("add", site.url(), "--if-absent")["_id"]
    assert cli.json("add", site.url(), "--if-absent")["_id"] == first
    cli("remove", first)
    site.serve("/", "new")
    again = cli.json("add", site.url(), "--if-absent")["_id"]
    assert [row["verdict"] for row in cli.json("history", again)] == ["baseline"]
