"""What the editor's scripts ask while the user picks and types."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel

from pagebell.picker.actions import ActionKind, PickerAction, Role
from pagebell.picker.kept_pages import copy_to_show, kept_page
from pagebell.web.access import Acting, OwnTask
from pagebell.web.editing.edited_task import TaskDraft
from pagebell.web.editing.preview import SHOWN_CHARACTERS, read_draft
from pagebell.web.filters import sentence
from pagebell.web.render import STATIC, fragment, url
from pagebell_core.errors import PagebellError

router = APIRouter()


class PickerRequest(BaseModel):
    about: Literal["page", "remarks"] = "page"
    token: str = ""
    load: bool = False
    action: ActionKind | None = None
    role: Role = "watch"
    element: int | None = None


Asked = Annotated[PickerRequest, Query()]


@router.post("/add/draft")
async def answer_for_new(request: Request, context: Acting, asked: Asked) -> Response:
    return await _answer(request, TaskDraft.of(context, None, await request.form()), asked)


@router.post("/tasks/{task_id}/edit/draft")
async def answer_for_stored(request: Request, context: Acting, document: OwnTask, asked: Asked) -> Response:
    return await _answer(request, TaskDraft.of(context, document, await request.form()), asked)


async def _answer(request: Request, draft: TaskDraft, asked: PickerRequest) -> Response:
    if asked.about == "remarks":
        found = await draft.remarks()
        return JSONResponse({name: fragment(request, "remarks.html", remarks=found[name]) for name in found})
    gesture = PickerAction(asked.action, asked.role, asked.element) if asked.action else None
    reading = await read_draft(draft, asked.token, asked.load, gesture)
    kept, mistake = reading.kept, reading.mistake
    message = draft.message(mistake) if mistake else None
    return JSONResponse(
        {
            "token": kept.token if kept else None,
            "frame": url(request, f"/add/copies/{kept.token}") if kept and kept.title is not None else None,
            "title": kept.title if kept else None,
            "needsLoad": not (kept or mistake or reading.failure),
            "hasEffects": reading.has_effects,
            "values": reading.values,
            "matches": reading.matches,
            "hint": reading.hint and sentence(reading.hint),
            "mistake": mistake and {"at": draft.form.control_for(mistake.field), "html": sentence(message)},
            "html": fragment(
                request, "reading.html", reading=reading, message=message, most=SHOWN_CHARACTERS
            ),
        }
    )


@router.get("/add/copies/{token}")
async def show_copy(context: Acting, token: str) -> Response:
    """Even if the copy held a script or an address, its policy would let neither work."""
    tools, policy = _picker()
    try:
        markup, status = await copy_to_show(context, kept_page(context, token)) + tools, 200
    except PagebellError as error:  # An ordinary error page refuses to show in a frame.
        markup, status = f"<!doctype html><p>{sentence(error)}", 404
    return HTMLResponse(markup, status, {"Content-Security-Policy": policy})


@cache
def _picker() -> tuple[str, str]:
    script, style = ((STATIC / f"picker-frame.{kind}").read_text("utf-8") for kind in ("js", "css"))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = (
        f"sandbox allow-scripts; default-src 'none'; script-src 'sha256-{digest}'; "
        "style-src 'unsafe-inline' data:; img-src data:; font-src data:; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
    )
    return f"<style>{style}</style><script>{script}</script>", policy
