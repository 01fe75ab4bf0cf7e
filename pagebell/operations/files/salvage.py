"""Archive a store in any condition: all of a sound one, and what is readable of a damaged SQLite file."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from msgspec import Struct

from pagebell.adapters import salvage_store, store_damage
from pagebell.operations.context import Context, Progress, open_context
from pagebell.operations.files.archive.writing import write_archive
from pagebell_core.clock import to_iso
from pagebell_core.ids import id_text
from pagebell_core.masking import mask_urls
from pagebell_core.records.bookkeeping import LostRow
from pagebell_core.settings import Settings
from pagebell_core.store.blob_loading import load_definition

_KINDS = {"history": "check", "outbox": "alert"}


class Loss(Struct, frozen=True, rename="camel"):
    """A record that could not be read."""

    kind: str
    task_id: str | None
    message: str


class ArchiveReport(Struct, frozen=True):
    counts: Counter[str]
    is_damaged: bool = False
    losses: tuple[Loss, ...] = ()


async def archive_store(settings: Settings, file: IO[bytes], progress: Progress) -> ArchiveReport:
    if not await store_damage(settings):
        async with open_context(settings) as context:
            return ArchiveReport(await write_archive(context, file, progress))
    # In the home, because the copy is as large and as private as the store.
    with TemporaryDirectory(prefix="salvage-", dir=settings.home) as folder:
        rescued = settings.model_copy(update={"home": Path(folder)})
        lost = await salvage_store(settings, rescued)
        async with open_context(rescued) as context:
            counts = await write_archive(context, file, progress)
            return ArchiveReport(counts, True, tuple([await _loss(context, row) for row in lost]))


async def _loss(context: Context, row: LostRow) -> Loss:
    kind = _KINDS.get(row.table, row.table.replace("_", " "))
    if not row.key:
        return Loss(kind, None, f"an unknown number of records of the kind {kind!r}")
    key = str(row.key[0])
    name = id_text(key)
    match row.table, row.key:
        case "task", _:
            state = (await context.store.states.load([key])).get(key)
            definition = await load_definition(context.store.blobs, key, state.definition if state else None)
            page = f", which watched {mask_urls(definition.url)}" if definition else ""
            return Loss(kind, name, f"the task {name}{page}")
        case "state", _:
            return Loss(kind, name, f"the state of the task {name}, which will take a new baseline")
        case "history", (_, int(begin_time)):
            return Loss(kind, name, f"the check of the task {name} at {to_iso(begin_time)}")
        case "blob", (_, content_hash):
            return Loss(kind, name, f"a text or page of the task {name} ({str(content_hash)[:12]})")
        case "chain", _:
            return Loss("blob", name, f"several versions of the text or page of the task {name}")
    return Loss(kind, None, f"the {kind} {name if row.table == 'user' else key}")
