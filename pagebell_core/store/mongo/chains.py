"""Store chains of versions in MongoDB, one document each."""

from collections.abc import AsyncGenerator, Collection, Sequence

from pymongo import InsertOne, ReplaceOne

from pagebell_core.records.version_chain import VersionChain
from pagebell_core.store.mongo.database import (
    Table,
    guarded,
    in_batches,
    saved_ids,
    write_ignoring_duplicates,
)
from pagebell_core.store.ports import BlobName, new_version
from pagebell_core.task.documents import Fields


class MongoChains:
    def __init__(self, table: Table) -> None:
        self.table = table

    @guarded
    async def load(self, names: Collection[BlobName]) -> list[VersionChain]:
        found = self.table.find({"members": {"$in": [_member(*name) for name in names]}})
        return [_chain(fields) async for fields in found]

    @guarded
    async def get(self, task_key: str, chain_id: str) -> VersionChain | None:
        found = await self.table.find_one({"_id": _member(task_key, chain_id)})
        return _chain(found) if found else None

    @guarded
    async def with_others(self, task_key: str, keep: Collection[str]) -> list[str]:
        others = {"$elemMatch": {"$nin": [_member(task_key, content_hash) for content_hash in keep]}}
        found = self.table.find({"taskKey": task_key, "members": others}, {"_id": 1}, hint=[("taskKey", 1)])
        return [_name(fields["_id"]) async for fields in found]

    def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[VersionChain], None]:
        cursor = self.table.find({"taskKey": {"$in": list(task_keys)}}, sort=[("taskKey", 1)])
        return in_batches(cursor, batch, _chain)

    @guarded
    async def save(self, chains: Sequence[VersionChain]) -> set[str]:
        writes: list[InsertOne[Fields] | ReplaceOne[Fields]] = []
        versions, deleted = {}, set()
        for chain in chains:
            unchanged: Fields = {"_id": (key := _member(chain.task_key, chain.id)), "version": chain.version}
            if chain.versions:
                versions[key] = new_version()
                fields = _document(chain) | {"_id": key, "version": versions[key]}
                writes.append(ReplaceOne(unchanged, fields) if chain.version else InsertOne(fields))
            elif (await self.table.delete_one(unchanged)).deleted_count:
                deleted.add(key)
        done, _ = await write_ignoring_duplicates(self.table, writes)
        return set(map(_name, deleted | await saved_ids(self.table, versions, done)))


def _document(chain: VersionChain) -> Fields:
    members = [_member(chain.task_key, content_hash) for content_hash in chain.hashes]
    return {"taskKey": chain.task_key, "members": members, "frames": chain.body}


def _chain(fields: Fields) -> VersionChain:
    hashes, frames = [_name(member) for member in fields["members"]], fields.get("frames", b"")
    return VersionChain.unpack(_name(fields["_id"]), fields["taskKey"], fields["version"], hashes, frames)


def _member(task_key: str, name: str) -> str:
    return f"{task_key}/{name}"


def _name(member: str) -> str:
    return member.rpartition("/")[2]
