"""Keep alerts from users who were removed, and keep each member's mails within the hourly quota."""

from collections.abc import Sequence

from msgspec.structs import replace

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


async def beyond_mail_quota(
    quota: HourlyQuota, claimed: Sequence[OutboxEntry], now: int
) -> list[OutboxEntry]:
    """Count the mail of these alerts. If the quota has none left, return them as waiting for the next hour.

    Only the notifier that has won the claim may count, or one mail would be counted twice.
    """
    if not (member := mail_payer(claimed[0].alert)) or await quota.take(member, now):
        return []
    return [replace(each, claimed=False, due_at=next_hour(now), last_error=quota.notice) for each in claimed]
