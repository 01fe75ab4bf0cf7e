"""Tell which owners of tasks were removed. Their tasks alert nobody."""

from collections.abc import Collection

from msgspec.structs import replace

from pagebell_core.records.alert import OutboxEntry
from pagebell_core.store.ports import Store


async def removed_among(store: Store, owners: Collection[str]) -> set[str]:
    users = await store.users.load(owners) if owners else {}
    return {key for key, user in users.items() if user.is_removed}


def discarded(entry: OutboxEntry, now: int) -> OutboxEntry:
    return replace(entry, status="discarded", claimed=False, due_at=now, last_error="its owner was removed")
