"""Store alerts and their delivery status in SQLite."""

from collections.abc import AsyncGenerator, Callable, Collection, Sequence

from msgspec.structs import replace

from pagebell_core.records.alert import UNSENT, Alert, DeliveryStatus, OutboxEntry
from pagebell_core.store.ports import Outbox, new_version
from pagebell_core.store.sqlite.database import ANY_OF, ITEMS, Database, listed

_COLUMNS = "alert, status, attempts, due_at, claimed, last_error, bundled, version"
_INSERT = f"""INSERT OR IGNORE INTO outbox (id, task_key, target, thread, position, place, {_COLUMNS}, owner)
              VALUES ({", ".join("?" * 14)}, (SELECT owner FROM task WHERE key IN (?2, ?)))"""
_UPDATE = """UPDATE outbox SET status = ?, attempts = ?, due_at = ?, claimed = ?, last_error = ?,
             bundled = ?, version = ? WHERE id = ? AND version = ?"""
_READDRESS = _UPDATE.replace("SET ", "SET alert = ?, target = ?, thread = ?, ")
_HEADS = f"""id IN (
    SELECT (
        SELECT id FROM outbox WHERE thread = item AND status = 'waiting'
        ORDER BY position LIMIT 1
    )
    FROM {ITEMS}
)"""


class SqliteOutbox(Outbox):
    def __init__(self, database: Database) -> None:
        self.database = database

    async def insert(self, entries: Sequence[OutboxEntry]) -> None:
        await self.database.execute_each(_INSERT, [_columns(entry) for entry in entries])

    async def load(self, ids: Collection[str]) -> dict[str, OutboxEntry]:
        return {entry.alert.id: entry for entry in await self.select(f"id {ANY_OF}", listed(ids))}

    async def stream(
        self, task_keys: Collection[str] | None, batch: int
    ) -> AsyncGenerator[list[OutboxEntry], None]:
        if task_keys is None:
            task_keys = await self.database.column("SELECT DISTINCT task_key FROM outbox")
        async for rows in self.database.by_task("outbox", task_keys, "position, rowid", _COLUMNS, batch):
            yield [_entry(*row) for row in rows]

    async def due(
        self,
        now: int,
        limit: int,
        skip_targets: Collection[str] = (),
        task_keys: Collection[str] | None = None,
    ) -> list[OutboxEntry]:
        condition = f"status = 'waiting' AND due_at <= ? AND target NOT {ANY_OF}"
        parameters = [now, listed(skip_targets)]
        if task_keys is not None:
            condition += f" AND task_key {ANY_OF}"
            parameters.append(listed(task_keys))
        return await self.select(f"{condition} ORDER BY due_at LIMIT ?", *parameters, limit)

    async def heads(self, threads: Collection[str]) -> dict[str, OutboxEntry]:
        return {entry.alert.thread: entry for entry in await self.select(_HEADS, listed(threads))}

    async def save(self, entries: Sequence[OutboxEntry]) -> dict[str, OutboxEntry]:
        return await self._update(_UPDATE, entries, _delivery_columns)

    async def readdress(self, entries: Sequence[OutboxEntry]) -> dict[str, OutboxEntry]:
        return await self._update(_READDRESS, entries, _address_columns)

    async def _update(
        self,
        statement: str,
        entries: Sequence[OutboxEntry],
        columns: Callable[[OutboxEntry], tuple[object, ...]],
    ) -> dict[str, OutboxEntry]:
        renewed = [replace(entry, version=new_version()) for entry in entries]
        pairs = zip(entries, renewed, strict=True)
        rows = [(*columns(new), old.alert.id, old.version) for old, new in pairs]
        won = await self.database.execute_each(statement, rows)
        return {entry.alert.id: entry for entry, is_won in zip(renewed, won, strict=True) if is_won}

    async def of_task(
        self, task_key: str, unsent: bool = False, limit: int | None = None
    ) -> list[OutboxEntry]:
        condition = f"task_key = ? AND (NOT ? OR status IN {UNSENT}) ORDER BY position DESC LIMIT ?"
        return (await self.select(condition, task_key, unsent, -1 if limit is None else limit))[::-1]

    async def waiting(self, target: str, limit: int | None) -> list[OutboxEntry]:
        condition = "target = ? AND status = 'waiting' ORDER BY place LIMIT ?"
        return await self.select(condition, target, -1 if limit is None else limit)

    async def find(self, status: DeliveryStatus, limit: int, after_id: str = "") -> list[OutboxEntry]:
        # The plus signs keep SQLite on the index by status.
        return await self.select("status = ? AND +id > ? ORDER BY +id LIMIT ?", status, after_id, limit)

    async def count(self, status: DeliveryStatus, since: int = 0) -> int:
        query = "SELECT count(*) FROM outbox WHERE status = ? AND due_at >= ?"
        return sum(await self.database.column(query, status, since))

    async def delete_finished(self, before: int) -> None:
        statement = "DELETE FROM outbox WHERE status IN ('sent', 'discarded') AND due_at < ?"
        await self.database.execute(statement, before)

    async def select(self, condition: str, *parameters: object) -> list[OutboxEntry]:
        query = f"SELECT {_COLUMNS} FROM outbox WHERE {condition}"
        return [_entry(*row) for row in await self.database.rows(query, *parameters)]


def _columns(entry: OutboxEntry) -> tuple[object, ...]:
    alert = entry.alert
    keys = (alert.id, alert.task.key, alert.target.key, alert.thread, alert.position, alert.place)
    return *keys, alert.to_json(), *_delivery_columns(entry), alert.task.site


def _address_columns(e: OutboxEntry) -> tuple[object, ...]:
    return e.alert.to_json(), e.alert.target.key, e.alert.thread, *_delivery_columns(e)


def _delivery_columns(e: OutboxEntry) -> tuple[object, ...]:
    return e.status, e.attempts, e.due_at, e.claimed, e.last_error, e.bundled, e.version


def _entry(alert: str, *delivery: object) -> OutboxEntry:
    names = ("status", "attempts", "dueAt", "claimed", "lastError", "bundled", "version")
    fields = dict(zip(names, delivery, strict=True))
    return OutboxEntry.from_fields({"alert": Alert.from_json(alert), **fields})
