"""Store alerts and their delivery status in MongoDB."""

from collections.abc import AsyncGenerator, Callable, Collection, Sequence

from msgspec.structs import replace
from pymongo import UpdateOne

from pagebell_core.records.alert import UNSENT, DeliveryStatus, OutboxEntry
from pagebell_core.store.mongo.database import (
    Table,
    first,
    guarded,
    in_batches,
    saved_ids,
    write_ignoring_duplicates,
)
from pagebell_core.store.mongo.owners import owners_of
from pagebell_core.store.ports import Outbox, new_version
from pagebell_core.task.documents import Fields


class MongoOutbox(Outbox):
    def __init__(self, table: Table) -> None:
        self.table = table

    @guarded
    async def insert(self, entries: Sequence[OutboxEntry]) -> None:
        owners = await owners_of(self.table.database, {entry.alert.task.key for entry in entries})
        # Upserts, because an ordered insert would stop at the first alert that is there already.
        writes = [_insert(entry, owners.get(entry.alert.task.key)) for entry in entries]
        if writes:
            await self.table.bulk_write(writes, ordered=True)

    @guarded
    async def load(self, ids: Collection[str]) -> dict[str, OutboxEntry]:
        found = self.table.find({"_id": {"$in": list(ids)}})
        return {fields["_id"]: OutboxEntry.from_fields(fields) async for fields in found}

    def stream(
        self, task_keys: Collection[str] | None, batch: int
    ) -> AsyncGenerator[list[OutboxEntry], None]:
        query = {} if task_keys is None else {"alert.task.key": {"$in": list(task_keys)}}
        order = [("alert.task.key", 1), ("alert.position", 1)]
        return in_batches(self.table.find(query, sort=order, hint=order), batch, OutboxEntry.from_fields)

    async def due(
        self,
        now: int,
        limit: int,
        skip_targets: Collection[str] = (),
        task_keys: Collection[str] | None = None,
    ) -> list[OutboxEntry]:
        query: Fields = {"status": "waiting", "dueAt": {"$lte": now}, "target": {"$nin": list(skip_targets)}}
        if task_keys is not None:
            query["alert.task.key"] = {"$in": list(task_keys)}
        return await self._entries(query, ("dueAt", 1), limit)

    @guarded
    async def heads(self, threads: Collection[str]) -> dict[str, OutboxEntry]:
        found = await self.table.aggregate(
            [
                {"$match": {"alert.thread": {"$in": list(threads)}, "status": "waiting"}},
                {"$sort": {"alert.thread": 1, "status": 1, "alert.position": 1}},
                {"$group": {"_id": "$alert.thread", "head": {"$first": "$$ROOT"}}},
            ]
        )
        return {group["_id"]: OutboxEntry.from_fields(group["head"]) async for group in found}

    async def waiting(self, target: str, limit: int | None) -> list[OutboxEntry]:
        return await self._entries({"target": target, "status": "waiting"}, ("place", 1), limit)

    async def save(self, entries: Sequence[OutboxEntry]) -> dict[str, OutboxEntry]:
        return await self._update(entries, _delivery)

    async def readdress(self, entries: Sequence[OutboxEntry]) -> dict[str, OutboxEntry]:
        return await self._update(entries, _addressed)

    @guarded
    async def _update(
        self, entries: Sequence[OutboxEntry], fields: Callable[[OutboxEntry], Fields]
    ) -> dict[str, OutboxEntry]:
        renewed = {entry.alert.id: replace(entry, version=new_version()) for entry in entries}
        writes = [
            UpdateOne({"_id": e.alert.id, "version": e.version}, {"$set": fields(renewed[e.alert.id])})
            for e in entries
        ]
        done, _ = await write_ignoring_duplicates(self.table, writes)
        won = await saved_ids(self.table, {key: entry.version for key, entry in renewed.items()}, done)
        return {key: entry for key, entry in renewed.items() if key in won}

    async def of_task(
        self, task_key: str, unsent: bool = False, limit: int | None = None
    ) -> list[OutboxEntry]:
        query = {"alert.task.key": task_key, **({"status": {"$in": list(UNSENT)}} if unsent else {})}
        return (await self._entries(query, ("alert.position", -1), limit))[::-1]

    async def find(self, status: DeliveryStatus, limit: int, after_id: str = "") -> list[OutboxEntry]:
        return await self._entries({"status": status, "_id": {"$gt": after_id}}, ("_id", 1), limit)

    @guarded
    async def count(self, status: DeliveryStatus, since: int = 0) -> int:
        return await self.table.count_documents({"status": status, "dueAt": {"$gte": since}})

    @guarded
    async def delete_finished(self, before: int) -> None:
        await self.table.delete_many({"status": {"$in": ["sent", "discarded"]}, "dueAt": {"$lt": before}})

    @guarded
    async def _entries(self, query: Fields, order: tuple[str, int], limit: int | None) -> list[OutboxEntry]:
        return [OutboxEntry.from_fields(fields) for fields in await first(self.table, query, order, limit)]


def _insert(entry: OutboxEntry, owner: str | None) -> UpdateOne:
    fields = _addressed(entry) | {"place": entry.alert.place, "owner": owner}
    return UpdateOne({"_id": entry.alert.id}, {"$setOnInsert": fields}, upsert=True)


def _addressed(entry: OutboxEntry) -> Fields:
    return {"alert": entry.alert.to_fields(), "target": entry.alert.target.key} | _delivery(entry)


def _delivery(entry: OutboxEntry) -> Fields:
    return {
        "status": entry.status,
        "attempts": entry.attempts,
        "dueAt": entry.due_at,
        "claimed": entry.claimed,
        "lastError": entry.last_error,
        "bundled": entry.bundled,
        "version": entry.version,
    }
