"""The latest heartbeat of each process."""

from collections.abc import Collection, Sequence

from pymongo import ReplaceOne

from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.store.mongo.database import Table, guarded, without_journal, write_ignoring_duplicates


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
