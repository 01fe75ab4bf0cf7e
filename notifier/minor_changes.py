"""Count the minor changes that a digest mentions. They make no alerts, so they are read from the history."""

from collections.abc import Sequence

from notifier.rendering.payload import MinorCount
from pagebell_core.alerting.audience import Audience
from pagebell_core.clock import DAY
from pagebell_core.records.alert import Alert
from pagebell_core.records.history import MINOR_PLACES
from pagebell_core.records.listing_keys import place
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.store.task_loading import read_tasks
from pagebell_core.task.model import WatchTask
from pagebell_core.task.schedule import OFF

MAX_READ = 1000
"""How many sent alerts and how many minor changes one digest looks at."""


async def count_minor(store: Store, settings: Settings, members: Sequence[Alert]) -> MinorCount | None:
    """Count over all tasks that send the target a digest. Return None for a flood of health alerts."""
    if not (until := max(member.digest_at or 0 for member in members)):
        return None
    first, owner = members[0], None
    if not first.trusted:  # A member hears of their own tasks only, whoever else alerts the same address.
        document = (await store.tasks.load([first.task.key])).get(first.task.key)
        if not (owner := document.owner if document else None):
            return None
    since = await _digest_before(store, settings, first, owner, until)
    start, end = (MINOR_PLACES + place(time, "") for time in (since, until))
    found = await store.listings.changes(owner, end, MAX_READ, start)
    documents = await store.tasks.load({each.task_key for each in found})
    read = await read_tasks(store, list(documents.values()), settings.timezone)
    tasks = [task for task in read.values() if isinstance(task, WatchTask)]
    audience = await Audience.of(store, tasks, settings.notify)
    keys = {
        task.key
        for task in tasks
        if (task.user_key == owner if owner else task.user_key not in audience.restricted)
        for target in audience.targets(task)
        if target.key == first.target.key and (target.digest or task.digest or OFF) != OFF
    }
    return MinorCount(sum(each.task_key in keys for each in found), len(found) == MAX_READ, since)


async def _digest_before(
    store: Store, settings: Settings, first: Alert, owner: str | None, until: int
) -> int:
    """Return the time of the target's last digest, or else how far back the outbox shows that it had none."""
    sent = [entry.alert for entry in await store.listings.alerts(owner, None, "sent", None, MAX_READ)]
    ours = (each for each in sent if (each.target.key, each.trusted) == (first.target.key, first.trusted))
    if times := [each.digest_at for each in ours if each.digest_at]:
        return min(max(times), until)
    if len(sent) == MAX_READ:
        return min(sent[-1].event.at, until - DAY)
    return max(until - max(settings.keep_failed, DAY), 0)
