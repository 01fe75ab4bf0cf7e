"""Keep alerts from users who were removed, and keep each member's mails within the hourly quota."""

from collections.abc import Sequence

from msgspec.structs import replace

from notifier.planning import TargetPlan
from pagebell_core.alerting.removed_owners import discarded, removed_among
from pagebell_core.alerting.target_statuses import member_of
from pagebell_core.quotas import HourlyQuota, next_hour
from pagebell_core.records.alert import Alert, OutboxEntry
from pagebell_core.store.ports import Store
from pagebell_core.task.target import EMAIL


async def without_removed_owners(store: Store, due: Sequence[OutboxEntry], now: int) -> list[OutboxEntry]:
    """Discard the alerts whose owner has been removed, and return the others."""
    owners = {entry.alert.task.owner for entry in due if entry.alert.task.owner}
    if removed := await removed_among(store, owners):
        await store.outbox.save([discarded(each, now) for each in due if each.alert.task.owner in removed])
    return [entry for entry in due if entry.alert.task.owner not in removed]


def mail_payer(alert: Alert) -> str | None:
    """Return the member against whose quota a message with this alert counts."""
    return member_of(alert) if alert.target.provider == EMAIL else None


async def within_mail_quota(quota: HourlyQuota, plan: TargetPlan, now: int) -> TargetPlan:
    """Count the plan's mails. The alerts of those beyond the quota wait for the next hour."""
    if not (plan.batches and (member := mail_payer(plan.batches[0].entries[0].alert))):
        return plan
    granted = await quota.take(member, now, len(plan.batches))
    waiting = {
        entry.alert.id: replace(entry, claimed=False, due_at=next_hour(now), last_error=quota.notice)
        for batch in plan.batches[granted:]
        for entry in batch.entries
    }
    changes = [entry for entry in plan.changes if entry.alert.id not in waiting]
    return TargetPlan(plan.status, plan.batches[:granted], [*changes, *waiting.values()])
