"""Space out the checks of each site, over all schedulers, by reserving slots in the store."""

from collections import defaultdict
from collections.abc import Sequence

from pagebell_core.records.site import Site
from pagebell_core.store.ports import RecordTable
from scheduler.dispatch import Dispatch


async def pace(sites: RecordTable[Site], dispatches: Sequence[Dispatch], now: int) -> list[Dispatch]:
    """Move each dispatch to a slot of its own. A check on request needs none."""
    paced = [each for each in dispatches if each.pending.has_slot]
    waiting: dict[str, list[Dispatch]] = defaultdict(list)
    for each in sorted(dispatches, key=lambda each: (each.queue.priority != "high", each.pending.ready_at)):
        if not each.pending.has_slot:
            waiting[each.site].append(each)
    while waiting:
        known = await sites.load(waiting)
        before = {name: known.get(name) or Site(id=name) for name in waiting}
        reserved = {name: _reserve_slots(before[name], waiting[name], now) for name in waiting}
        changed = {name: site for name, (site, _) in reserved.items() if site != before[name]}
        saved = await sites.save(list(changed.values()), durable=False)
        for name, (_, slotted) in reserved.items():
            if name in saved or name not in changed:
                paced += slotted
                del waiting[name]
    return paced


def _reserve_slots(site: Site, dispatches: Sequence[Dispatch], now: int) -> tuple[Site, list[Dispatch]]:
    slotted = []
    for each in dispatches:
        site, slot = site.reserve(each.pending.ready_at, each.check.site_rate, now)
        slotted.append(each.at_slot(slot))
    return site, slotted
