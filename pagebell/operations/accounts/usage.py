"""Show how much of their quotas members have used."""

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.tasks.task_quota import count_tasks
from pagebell_core.quotas import check_quota, mail_quota
from pagebell_core.records.user import User


class QuotaUse(Struct, frozen=True):
    used: int
    limit: int

    @property
    def reached(self) -> bool:
        return self.used >= self.limit

    def __str__(self) -> str:
        return f"{self.used:,} of {self.limit:,}"


async def usage_of(context: Context, user: User) -> dict[str, QuotaUse]:
    """Return a member's `tasks`, and the `checks` and `mails` of this hour. An admin has no quota."""
    if user.is_admin:
        return {}
    store, settings = context.store, context.settings
    usage = {"tasks": QuotaUse(await count_tasks(context, user.key), settings.member_tasks)}
    for quota in (check_quota(store, settings), mail_quota(store, settings)):
        usage[quota.name] = QuotaUse((await quota.used([user.key], context.clock()))[user.key], quota.limit)
    return usage
