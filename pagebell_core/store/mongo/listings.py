"""Pages of tasks, changes and alerts."""

from collections.abc import Collection, Mapping, Sequence

from pagebell_core.records.alert import DeliveryStatus, OutboxEntry
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.listing_keys import TaskStatus, facet
from pagebell_core.store.listings import ListedTask
from pagebell_core.store.mongo.database import Mongo, guarded, to_key
from pagebell_core.store.mongo.history import read_row
from pagebell_core.store.mongo.owners import reassign
from pagebell_core.store.mongo.task_order import TaskOrder
from pagebell_core.task.documents import Fields

_END = ":"
"""Sorts after every place, which starts with a digit."""


class MongoListings:
    def __init__(self, database: Mongo) -> None:
        self.database = database

    @guarded
    async def tasks(
        self, owner: str | None, tag: str | None, before: str | None, limit: int, words: Sequence[str] = ()
    ) -> list[ListedTask]:
        return await TaskOrder(self.database["task"]).page(owner, tag, before, limit, words)

    @guarded
    async def count_tasks(self, owner: str | None, tag: str | None, most: int) -> int:
        return await TaskOrder(self.database["task"]).count(owner, tag, most)

    @guarded
    async def tags(self, owner: str | None, limit: int) -> list[str]:
        return await TaskOrder(self.database["task"]).tags(owner, limit)

    async def with_status(
        self, owner: str | None, tag: str | None, status: TaskStatus, before: str | None, limit: int
    ) -> list[ListedTask]:
        run = {"facets": facet(owner, status, tag)}
        found = await self._newest("taskState", run, {"$lt": before or _END}, limit, {"place": 1})
        return [ListedTask(fields["_id"], fields["place"]) for fields in found]

    @guarded
    async def count_with_status(
        self, owner: str | None, tag: str | None, status: TaskStatus, most: int
    ) -> int:
        return await self.database["taskState"].count_documents(
            {"facets": facet(owner, status, tag)}, limit=most
        )

    async def changes(
        self, owner: str | None, before: str | None, limit: int, after: str = "", skip: Collection[str] = ()
    ) -> list[ListedTask]:
        places = {"$gt": after, "$lt": before or _END, "$nin": list(skip)}
        run = {"owner": owner} if owner else {}
        found = await self._newest("taskHistory", run, places, limit, {"place": 1, "taskId": 1})
        return [ListedTask(to_key(fields["taskId"]), fields["place"]) for fields in found]

    @guarded
    async def change_rows(self, places: Collection[str]) -> dict[str, HistoryRow]:
        found = self.database["taskHistory"].find(
            {"place": {"$in": list(places)}}, {"textContent": 0, "outerHtml": 0}
        )
        return {fields["place"]: read_row(fields) async for fields in found}

    async def alerts(
        self, owner: str | None, task_key: str | None, status: DeliveryStatus, before: str | None, limit: int
    ) -> list[OutboxEntry]:
        whose = {"alert.task.key": task_key} if task_key else {"owner": owner} if owner else {}
        found = await self._newest("outbox", {**whose, "status": status}, {"$lt": before or _END}, limit)
        return [OutboxEntry.from_fields(fields) for fields in found]

    @guarded
    async def reassign(self, owners: Mapping[str, str | None]) -> None:
        await reassign(self.database, owners)

    @guarded
    async def _newest(
        self, table: str, run: Fields, places: Fields, limit: int, only: Fields | None = None
    ) -> list[Fields]:
        index = [(name, 1) for name in (*run, "place")]
        cursor = self.database[table].find(
            {**run, "place": places}, only, sort=[("place", -1)], limit=limit, hint=index
        )
        return await cursor.to_list()
