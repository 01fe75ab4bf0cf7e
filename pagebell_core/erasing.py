"""Delete what the store knows about tasks whose documents are gone."""

import asyncio
from collections.abc import Collection

from pagebell_core.alerting.holds import release
from pagebell_core.clock import NEVER
from pagebell_core.records.state import TaskState
from pagebell_core.store.commit import blobs_in_use, change_states, copy_out
from pagebell_core.store.ports import Store
from pagebell_core.store.site_pages import stream_pages


async def erase_task(store: Store, key: str, now: int) -> None:
    """Erase a task, and its pages if it is a site. Alerts that they have raised still go out."""
    await erase(store, [key], now)
    async for pages in stream_pages(store.states, key):
        await erase(store, [page.key for page in pages], now)


async def erase(store: Store, keys: Collection[str], now: int) -> None:
    # Once no check is pending, no saver can commit anything more.
    halted = await change_states(
        store, keys, lambda state: release(state.drop_check().delete(now), now, everything=True), create=False
    )
    states = await copy_out(store, [halted.get(key) or TaskState.new(key) for key in keys])
    for outcome in await asyncio.gather(*(_erase(store, state) for state in states), return_exceptions=True):
        if outcome is not None:
            raise outcome


async def _erase(store: Store, state: TaskState) -> None:
    await store.history.delete_all(state.key)
    await store.confirmations.delete([state.key])
    needed = await blobs_in_use(store, state)
    await store.blobs.delete_except(state.key, needed, NEVER)
    if not needed:  # Otherwise retention removes the rest, once the alerts are sent.
        await store.states.delete(state.key)


async def note_leftovers(store: Store, keys: Collection[str], now: int) -> None:
    """Have retention find the blobs of a lost commit, if its task was erased before they were stored."""
    if keys and (erased := set(keys) - (await store.states.load(keys)).keys()):
        await store.states.save([TaskState.new(key).delete(now) for key in erased])
