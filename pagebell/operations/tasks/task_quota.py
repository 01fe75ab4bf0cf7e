"""Keep each member within the quota of tasks. A site counts as many as the pages that it may have."""

from pydantic import TypeAdapter, ValidationError

from pagebell.operations.context import Context
from pagebell_core.errors import ForbiddenError
from pagebell_core.store.site_pages import is_site
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.site import SiteField, SiteOptions

BATCH = 500
_SITE: TypeAdapter[SiteOptions | None] = TypeAdapter(SiteField)


async def count_tasks(context: Context, owner: str) -> int:
    """Count a user's tasks as the quota does."""
    store, count, before = context.store, 0, None
    while listed := await store.listings.tasks(owner, None, before, BATCH):
        documents = await store.tasks.load([each.task_key for each in listed])
        count += sum(_size(each) for each in documents.values() if each.owner == owner)
        before = listed[-1].position
    return count


def _size(document: TaskDocument) -> int:
    try:
        site = _SITE.validate_python(document.fields["site"]) if is_site(document) else None
    except ValidationError:
        return 1
    return site.limit if site else 1


class TaskQuota:
    """Adds up the writes of one command, so that a file's tasks count together."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._counts: dict[str, int | None] = {}

    async def admit(self, new: TaskDocument, old: TaskDocument | None = None) -> None:
        """Count a task that is about to be stored, or raise ForbiddenError. What does not grow is let in."""
        before = _size(old) if old and old.owner == new.owner else 0
        if not new.owner or (growth := _size(new) - before) <= 0:
            return
        if (count := await self._count(new.owner)) is None:
            return
        if count + growth <= (limit := self._context.settings.member_tasks):
            self._counts[new.owner] = count + growth
            return
        quota = f"a member's quota of tasks is {limit:,}, with {count:,} in use"
        if is_site(new) and (room := limit - count + before) > 0:
            fix = f"a site counts as its limit of pages, so set that to {room:,} or less"
            raise ForbiddenError(f"site: {quota}; {fix}", "site")
        raise ForbiddenError(f"{quota}; remove a task, or ask an admin to raise it")

    async def release(self, old: TaskDocument) -> None:
        """Count a task that is about to be removed."""
        if old.owner and (count := await self._count(old.owner)) is not None:
            self._counts[old.owner] = count - _size(old)

    async def _count(self, owner: str) -> int | None:
        """Return None for an owner who has no quota."""
        if owner not in self._counts:
            is_member = await self._context.store.users.restricted([owner])
            self._counts[owner] = await count_tasks(self._context, owner) if is_member else None
        return self._counts[owner]
