"""Store whole blobs in MongoDB."""

from collections.abc import AsyncGenerator, Collection, Sequence

from pymongo import UpdateOne

from pagebell_core.store.mongo.database import Table, guarded, in_batches, write_ignoring_duplicates
from pagebell_core.store.ports import Blob, BlobName
from pagebell_core.task.documents import Fields


class MongoBlobs:
    def __init__(self, table: Table) -> None:
        self.table = table

    @guarded
    async def put(self, blobs: Sequence[Blob], now: int) -> None:
        writes = []
        for blob in blobs:
            fields = blob_document(blob, now)
            same_id, put_at = {"_id": fields.pop("_id")}, {"putAt": fields.pop("putAt")}
            writes.append(UpdateOne(same_id, {"$max": put_at, "$setOnInsert": fields}, upsert=True))
        await write_ignoring_duplicates(self.table, writes)

    @guarded
    async def load(self, names: Collection[BlobName], max_bytes: int) -> list[Blob]:
        small = {"$lte": [{"$binarySize": "$data"}, max_bytes]}
        found = self.table.find({"_id": {"$in": [_id(*name) for name in names]}, "$expr": small})
        return [_blob(fields) async for fields in found]

    def stream(self, task_keys: Collection[str], batch: int) -> AsyncGenerator[list[Blob], None]:
        cursor = self.table.find({"taskKey": {"$in": list(task_keys)}}, sort=[("taskKey", 1)])
        return in_batches(cursor, batch, _blob)

    @guarded
    async def delete_except(self, task_key: str, keep: Collection[str], put_before: int) -> int:
        kept = [_id(task_key, content_hash) for content_hash in keep]
        query = {"taskKey": task_key, "putAt": {"$lt": put_before}, "_id": {"$nin": kept}}
        return (await self.table.delete_many(query)).deleted_count

    @guarded
    async def delete(self, names: Collection[BlobName], put_before: int) -> None:
        await self.table.delete_many(
            {"_id": {"$in": [_id(*name) for name in names]}, "putAt": {"$lt": put_before}}
        )


def blob_document(blob: Blob, now: int) -> Fields:
    return {"_id": _id(blob.task_key, blob.hash), "putAt": now, "taskKey": blob.task_key, "data": blob.data}


def _blob(fields: Fields) -> Blob:
    return Blob(fields["taskKey"], fields["_id"][len(fields["taskKey"]) + 1 :], fields["data"])


def _id(task_key: str, content_hash: str) -> str:
    return f"{task_key}/{content_hash}"
