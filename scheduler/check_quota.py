"""Keep each member's checks within the hourly quota."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from pagebell_core.quotas import HourlyQuota, hour_of, next_hour
from scheduler.plan import Plan


async def within_check_quota(quota: HourlyQuota, plans: Sequence[Plan]) -> list[Plan]:
    """Count the members' checks. Those beyond the quota stay pending until the next hour."""
    wanted = defaultdict(list)
    for each in plans:
        sent, keys = each.dispatch, each.state.listing_keys
        # A scheduled check that has its slot was counted when it got it.
        if sent and not sent.check.trusted and keys and (sent.pending.manual or not sent.pending.has_slot):
            wanted[keys.owner or "", hour_of(sent.pending.ready_at)].append((each, sent.pending))
    postponed = {}
    for (member, hour), checks in wanted.items():
        checks.sort(key=lambda check: check[1].scheduled_at)
        for each, pending in checks[await quota.take(member, hour, len(checks)) :]:
            later = replace(pending, ready_at=next_hour(hour), has_slot=False)
            postponed[each.state.key] = Plan(each.state.published(later).unpublished(), each.annotation)
    return [postponed.get(each.state.key, each) for each in plans]
