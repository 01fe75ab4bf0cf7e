"""Store small records by id: the versioned record tables, and each process's latest heartbeat."""

from collections.abc import AsyncGenerator, Collection, Sequence
from typing import Generic

from msgspec.structs import replace
from pymongo import ReplaceOne

from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.store.mongo.database import (
    Table,
    guarded,
    in_batches,
    put_versions,
    without_journal,
    write_ignoring_duplicates,
)
from pagebell_core.store.ports import TableRecord, new_version


class MongoRecordTable(Generic[TableRecord]):
    def __init__(self, table: Table, record: type[TableRecord]) -> None:
        self.table = table
        self.record: type[TableRecord] = record

    @guarded
    async def load(self, ids: Collection[str]) -> dict[str, TableRecord]:
        found = await self.table.find({"_id": {"$in": list(ids)}}).to_list()
        return {fields["_id"]: self.record.from_fields(fields) for fields in found}

    @guarded
    async def save(self, records: Sequence[TableRecord], durable: bool = True) -> dict[str, TableRecord]:
        renewed = [replace(record, version=new_version()) for record in records]
        expected = {record.id: record.version for record in records}
        documents = [{"_id": record.id, "rank": record.rank, **record.to_fields()} for record in renewed]
        table = self.table if durable else without_journal(self.table)
        won = await put_versions(table, expected, documents)
        return {record.id: record for record in renewed if record.id in won}

    @guarded
    async def delete(self, ids: Collection[str]) -> None:
        await self.table.delete_many({"_id": {"$in": list(ids)}})

    @guarded
    async def count(self, least_rank: int = 0) -> int:
        return await self.table.count_documents({"rank": {"$gte": least_rank}})

    def stream(self, batch: int, least_rank: int = 0) -> AsyncGenerator[list[TableRecord], None]:
        cursor = self.table.find({"rank": {"$gte": least_rank}}, sort=[("rank", 1), ("_id", 1)])
        return in_batches(cursor, batch, self.record.from_fields)


class MongoHeartbeats:
    def __init__(self, table: Table) -> None:
        self.table = table

    @guarded
    async def put(self, heartbeats: Sequence[Heartbeat]) -> None:
        latest = {beat.id: beat for beat in heartbeats}
        writes = [ReplaceOne({"_id": beat.id}, beat.to_fields(), upsert=True) for beat in latest.values()]
        await write_ignoring_duplicates(without_journal(self.table), writes)

    @guarded
    async def all(self) -> list[Heartbeat]:
        return [Heartbeat.from_fields(fields) async for fields in self.table.find()]

    @guarded
    async def forget(self, ids: Collection[str]) -> None:
        await self.table.delete_many({"_id": {"$in": list(ids)}})
