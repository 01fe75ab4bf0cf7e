"""Importing a file or pasted URLs. The browser sends them twice: for the report, and then for good."""

import asyncio
import io

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from starlette.datastructures import FormData, UploadFile

from pagebell.importers.source import Source
from pagebell.web.access import Acting
from pagebell.web.limits import body_limit
from pagebell.web.render import page
from pagebell_core.errors import ForbiddenError, InvalidInputError

MAX_UPLOAD_BYTES = 256 * 1024 * 1024
MAX_TEXT_BYTES = 16 * 1024 * 1024
"""Parsed, a text can take many times its size, and this process also runs the checks."""

router = APIRouter()


@router.get("/import")
async def show_form(request: Request, _: Acting) -> HTMLResponse:
    return _page(request, "")


@router.post("/import")
@body_limit(MAX_UPLOAD_BYTES)
async def run_import(request: Request, context: Acting) -> HTMLResponse:
    from pagebell.operations.imports.importing import import_tasks

    form = await request.form()
    text = pasted if isinstance(pasted := form.get("text"), str) else ""
    try:
        async with _one_at_a_time(request):
            source = await asyncio.to_thread(_source, form, text)
            report = await import_tasks(context, source, dry_run=form.get("step") != "import")
    except InvalidInputError as error:
        return _page(request, text, 403 if isinstance(error, ForbiddenError) else 422, error=str(error))
    finally:
        await form.close()
    return _page(request, text, report=report, uploaded=not text.strip())


def _one_at_a_time(request: Request) -> asyncio.Lock:
    """Bounds the memory that imports take."""
    if not hasattr(request.app.state, "import_lock"):
        request.app.state.import_lock = asyncio.Lock()
    lock: asyncio.Lock = request.app.state.import_lock
    return lock


def _source(form: FormData, text: str) -> Source:
    upload = form.get("file")
    if not (isinstance(upload, UploadFile) and upload.filename):
        if not text.strip():
            raise InvalidInputError("choose a file, or paste some URLs")
        return Source("the pasted text", io.BytesIO(text.encode(errors="replace")))
    if text.strip():
        raise InvalidInputError("there is both a file and pasted text; import one at a time")
    source = Source(upload.filename, upload.file)
    if source.folder is None and source.size > MAX_TEXT_BYTES:
        raise InvalidInputError("only a zip file may be larger than 16 MiB here; use `pagebell import`")
    return source


def _page(request: Request, text: str, status: int = 200, **values: object) -> HTMLResponse:
    shown = {"section": "Tasks", "text": text, "report": None, "error": None} | values
    return page(request, "import.html", status, **shown)
