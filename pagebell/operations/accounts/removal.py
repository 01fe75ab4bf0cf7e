"""Stop what a removed user has left behind, and find what still names their address."""

import re
from contextlib import aclosing

from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.tasks.patching import patch_task
from pagebell_core.alerting.removed_owners import discarded
from pagebell_core.records.alert import UNSENT
from pagebell_core.records.user import User
from pagebell_core.store.commit import change_states, copy_out
from pagebell_core.store.site_pages import is_site, stream_pages
from pagebell_core.task.documents import dump_extended

BATCH = 500


async def stop_tasks(context: Context, user: User) -> int:
    """Pause the user's tasks, discard their unsent alerts, and return how many tasks were running."""
    store, paused = context.store, 0
    owned = [each async for batch in store.tasks.stream(BATCH) for each in batch if each.owner == user.key]
    for document in owned:
        if document.fields.get("paused") is not True:
            await patch_task(context, document, {"paused": True})
            paused += 1
        await _discard_alerts(context, [document.key])
        if is_site(document):
            async for pages in stream_pages(store.states, document.key):
                await _discard_alerts(context, [page.key for page in pages])
    return paused


async def _discard_alerts(context: Context, keys: list[str]) -> None:
    store, now = context.store, context.clock()
    states = await store.states.load(keys)
    holding = [key for key, state in states.items() if state.held]
    states |= await change_states(store, holding, lambda state: state.hold(()), create=False)
    await copy_out(store, list(states.values()))
    async with aclosing(store.outbox.stream(keys, BATCH)) as batches:
        unsent = [entry async for batch in batches for entry in batch if entry.status in UNSENT]
    await store.outbox.save([discarded(entry, now) for entry in unsent])


async def remaining_mentions(context: Context, user: User) -> str | None:
    """Say which targets of other owners still mail a removed user. Those are theirs to edit."""
    store = context.store
    names = re.compile(rf"(?<![\w.+-]){re.escape(user.email)}(?![\w.-])", re.IGNORECASE).search
    tasks = 0
    async for documents in store.tasks.stream(BATCH):
        others = (each.fields for each in documents if each.owner != user.key)
        tasks += sum(bool(names(dump_extended([each.get("notify"), each.get("extra")]))) for each in others)
    places = [f"{counted(tasks, 'task')} of other owners"] if tasks else []
    async for channels in store.channels.stream(BATCH):
        named = (each for each in channels if each.owner != user.key and any(map(names, each.urls)))
        places += [f"the channel {each.name}" for each in named]
    if any(names(target.url) for target in context.settings.notify):
        places.append("the default targets")
    if any(names(target.url) for target in context.settings.operator):
        places.append("PAGEBELL_OPERATOR")
    return f"The address still gets alerts as a target of {', '.join(places)}." if places else None
