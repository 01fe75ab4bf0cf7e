"""Task states as JSON, which is read far faster than BSON, beside copies of what queries need."""

from collections.abc import AsyncGenerator, Collection, Sequence

from msgspec.structs import replace

from pagebell_core.records.state import TaskState
from pagebell_core.store.mongo.database import (
    Table,
    first,
    guarded,
    in_batches,
    put_versions,
    without_journal,
)
from pagebell_core.store.ports import new_version
from pagebell_core.task.documents import Fields

PUBLISHED = {"lane": {"$gt": ""}}
_BODY = {"body": 1}


class MongoStates:
    def __init__(self, table: Table) -> None:
        self.table = table

    @guarded
    async def load(self, keys: Collection[str]) -> dict[str, TaskState]:
        found = await self.table.find({"_id": {"$in": list(keys)}}, _BODY, batch_size=len(keys) + 1).to_list()
        return {fields["_id"]: _state(fields) for fields in found}

    @guarded
    async def save(self, states: Sequence[TaskState], durable: bool = True) -> dict[str, TaskState]:
        renewed = [replace(state, version=new_version()) for state in states]
        table = self.table if durable else without_journal(self.table)
        expected = {state.key: state.version for state in states}
        won = await put_versions(table, expected, [state_document(state) for state in renewed])
        return {state.key: state for state in renewed if state.key in won}

    @guarded
    async def delete(self, key: str) -> None:
        await self.table.delete_one({"_id": key})

    @guarded
    async def due(self, now: int, horizon: int, scheduler: str | None, limit: int) -> list[str]:
        keys = []
        for field, until in (("wakeAt", now), ("dueAt", horizon)):
            query = {field: {"$lte": until}, "planner": {"$in": [None, scheduler]}}
            found = await first(self.table, query, (field, 1), limit, {"_id": 1})
            keys += [fields["_id"] for fields in found]
        return list(dict.fromkeys(keys))

    def stream(self, batch: int, prefix: str = "") -> AsyncGenerator[list[TaskState], None]:
        query = {"_id": {"$gt": prefix, "$lt": f"{prefix}\U0010ffff"}} if prefix else {}
        return in_batches(self.table.find(query, _BODY, sort=[("_id", 1)]), batch, _state)

    @guarded
    async def count_ready(self, before: int) -> int:
        waiting: Fields = {
            "$or": [{"dueAt": {"$lt": before}}, {"wakeAt": {"$gt": 0, "$lte": before}, "lane": None}]
        }
        published = {**PUBLISHED, "readyAt": {"$lt": before}}
        return sum([await self.table.count_documents(query) for query in (waiting, published)])

    @guarded
    async def published_queues(self) -> set[str]:
        return set(await self.table.distinct("lane", PUBLISHED))

    @guarded
    async def waiting_in(self, queue: str, ready_before: int, limit: int) -> list[TaskState]:
        query = {"lane": queue, "readyAt": {"$lt": ready_before}}
        found = await first(self.table, query, ("readyAt", 1), limit, _BODY)
        return [_state(fields) for fields in found]


def state_document(state: TaskState) -> Fields:
    pending = state.pending
    copies: Fields = {"planner": state.planner, "dueAt": state.due_at, "wakeAt": state.wake_at}
    if pending and pending.queue:
        copies |= {"lane": pending.queue, "readyAt": pending.ready_at}
    if facets := state.facets:
        copies |= {"facets": facets, "place": state.place}
    present = {name: value for name, value in copies.items() if value is not None}
    return {"_id": state.key, "version": state.version, **present, "body": state.to_json()}


def _state(fields: Fields) -> TaskState:
    return TaskState.from_json(fields["body"])
