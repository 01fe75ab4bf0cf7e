"""Download tasks and history, and import a file or pasted URLs."""

import asyncio
import io
import re
from collections.abc import AsyncIterator

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, JSONResponse, StreamingResponse
from msgspec import Struct, field
from starlette.datastructures import FormData, UploadFile

from pagebell.importers.source import ImportSource
from pagebell.operations.context import Actor
from pagebell.operations.files.exporting import Exporter
from pagebell.operations.tasks.warnings import ALERTS_NOBODY
from pagebell.web.access import Acting, OwnTask
from pagebell.web.middleware import body_limit
from pagebell.web.render import page
from pagebell_core.errors import ForbiddenError, InvalidInputError
from pagebell_core.ids import id_text

MAX_UPLOAD_BYTES = 256 * 1024 * 1024
MAX_TEXT_BYTES = 16 * 1024 * 1024
"""Parsed, a text can take many times its size, and this process also runs the checks."""

COLUMN_FIELDS = {
    "pageURL": "Address to watch",
    "extra.alias": "Name",
    "cssSelector": "Selector",
    "every": "Schedule",
    "notify": "Send alerts to",
    "tags": "Tags",
    "priceBelow": "Alert when the price is below",
    "extra.detectWord": "Word to wait for",
    "endTime": "Watch until",
    "priority": "Priority",
    "paused": "Paused",
    "enabled": "Active",
    "other.notes": "Notes",
    "keep": "Keep, with no effect",
    "skip": "Ignore",
}
"""What the screen offers for a column, besides the field that it is read as."""
_CHOICE = "column:"

router = APIRouter()


# Masked, as everywhere in the dashboard: a session must not be a way to read credentials back.
@router.get("/export/tasks.yaml")
async def download_tasks_yaml(context: Acting) -> StreamingResponse:
    return _download(Exporter(context, mask=True).yaml(), "tasks.yaml", "application/yaml")


@router.get("/export/tasks.json")
async def download_tasks_json(context: Acting) -> StreamingResponse:
    return _download(Exporter(context, mask=True).json(), "tasks.json", "application/json")


@router.get("/tasks/{task_id}/history.csv")
async def download_history_csv(context: Acting, task: OwnTask) -> StreamingResponse:
    return _download(Exporter(context, [task.key]).csv(), f"{_stem(task.key)}.csv", "text/csv")


@router.get("/tasks/{task_id}/history.jsonl")
async def download_history_jsonl(context: Acting, task: OwnTask) -> StreamingResponse:
    return _download(Exporter(context, [task.key]).jsonl(), f"{_stem(task.key)}.jsonl", "application/jsonl")


def _stem(key: str) -> str:
    return "history-" + re.sub("[^A-Za-z0-9_-]+", "-", id_text(key))[:60]


def _download(pieces: AsyncIterator[str], name: str, media_type: str) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return StreamingResponse(pieces, media_type=media_type, headers=headers)


class _ImportSlot(Struct):
    """Lets one import run at a time, which bounds their memory, and counts its progress."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    actor: Actor | None = None
    entries: int = 0

    def advance(self, count: int) -> None:
        self.entries += count


@router.get("/import")
async def show_form(request: Request, _: Acting) -> HTMLResponse:
    return _page(request, "")


@router.get("/import/progress")
async def show_progress(request: Request, context: Acting) -> JSONResponse:
    slot = _import_slot(request)
    is_own = slot.lock.locked() and slot.actor == context.actor
    return JSONResponse({"entries": slot.entries if is_own else 0})


@router.post("/import")
@body_limit(MAX_UPLOAD_BYTES)
async def run_import(request: Request, context: Acting) -> HTMLResponse:
    """Import the form's content. The browser sends it twice: for the report, and then to store it."""
    from pagebell.operations.files.imports.importing import import_tasks

    form = await request.form()
    text = pasted if isinstance(pasted := form.get("text"), str) else ""
    skip_watched = bool(form.get("skipWatched"))
    try:
        async with (slot := _import_slot(request)).lock:
            slot.actor, slot.entries = context.actor, 0
            source = await asyncio.to_thread(_source, form, text)
            dry_run = form.get("step") != "import"
            report = await import_tasks(context, source, slot.advance, dry_run, skip_watched)
    except InvalidInputError as error:
        return _page(request, text, 403 if isinstance(error, ForbiddenError) else 422, error=str(error))
    finally:
        await form.close()
    in_columns = {note for table in report.tables for note in table.notes}
    return _page(
        request,
        text,
        report=report,
        notes=[note for note in report.notes if note not in in_columns],
        warnings=[each for each in report.warnings.most_common() if each[0] != ALERTS_NOBODY],
        uploaded=not text.strip(),
        skip_watched=skip_watched,
    )


def _import_slot(request: Request) -> _ImportSlot:
    if not hasattr(request.app.state, "import_slot"):
        request.app.state.import_slot = _ImportSlot()
    slot: _ImportSlot = request.app.state.import_slot
    return slot


def _source(form: FormData, text: str) -> ImportSource:
    upload = form.get("file")
    choices = {
        name.removeprefix(_CHOICE): value
        for name, value in form.items()
        if name.startswith(_CHOICE) and isinstance(value, str) and value
    }
    if not (isinstance(upload, UploadFile) and upload.filename):
        if not text.strip():
            raise InvalidInputError("choose a file, or paste some URLs")
        return ImportSource("the pasted text", io.BytesIO(text.encode(errors="replace")), choices)
    if text.strip():
        raise InvalidInputError("there is both a file and pasted text; import one at a time")
    source = ImportSource(upload.filename, upload.file, choices)
    if source.folder is None and source.size > MAX_TEXT_BYTES:
        raise InvalidInputError("only a zip file may be larger than 16 MiB here; use `pagebell import`")
    return source


def _page(request: Request, text: str, status: int = 200, **values: object) -> HTMLResponse:
    shown = {"section": "Tasks", "text": text, "report": None, "error": None, "fields": COLUMN_FIELDS}
    return page(request, "import.html", status, **shown | values)
