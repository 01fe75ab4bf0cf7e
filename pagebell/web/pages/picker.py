"""The routes that the editor's scripts call while the user picks and types."""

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
from pagebell.web.editing.edited_task import EditedTask
from pagebell.web.editing.preview import SHOWN_CHARACTERS, build_preview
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


PickerQuery = Annotated[PickerRequest, Query()]


@router.post("/add/draft")
async def answer_for_new(request: Request, context: Acting, query: PickerQuery) -> Response:
    return await _answer(request, EditedTask.of(context, None, await request.form()), query)


@router.post("/tasks/{task_id}/edit/draft")
async def answer_for_stored(
    request: Request, context: Acting, document: OwnTask, query: PickerQuery
) -> Response:
    return await _answer(request, EditedTask.of(context, document, await request.form()), query)


async def _answer(request: Request, edited: EditedTask, query: PickerRequest) -> Response:
    if query.about == "remarks":
        found = await edited.notices()
        return JSONResponse(
            {name: fragment(request, "editor_notices.html", notices=found[name]) for name in found}
        )
    gesture = PickerAction(query.action, query.role, query.element) if query.action else None
    preview = await build_preview(edited, query.token, query.load, gesture)
    kept, input_error = preview.kept, preview.input_error
    message = edited.message(input_error) if input_error else None
    return JSONResponse(
        {
            "token": kept.token if kept else None,
            "frame": url(request, f"/add/copies/{kept.token}") if kept and kept.title is not None else None,
            "title": kept.title if kept else None,
            "needsLoad": not (kept or input_error or preview.failure),
            "hasEffects": preview.has_effects,
            "values": preview.values,
            "matches": preview.matches,
            "hint": preview.hint and sentence(preview.hint),
            "mistake": input_error
            and {"at": edited.form.control_for(input_error.field), "html": sentence(message)},
            "html": fragment(
                request, "editor_preview.html", preview=preview, message=message, max_length=SHOWN_CHARACTERS
            ),
        }
    )


@router.get("/add/copies/{token}")
async def show_copy(context: Acting, token: str) -> Response:
    """Serve a page's copy, under a policy that would block any script or address left in it."""
    additions, policy = _frame_additions()
    try:
        markup, status = await copy_to_show(context, kept_page(context, token)) + additions, 200
    except PagebellError as error:  # An ordinary error page refuses to show in a frame.
        markup, status = f"<!doctype html><p>{sentence(error)}", 404
    return HTMLResponse(markup, status, {"Content-Security-Policy": policy})


@cache
def _frame_additions() -> tuple[str, str]:
    script, style = ((STATIC / f"picker-frame.{kind}").read_text("utf-8") for kind in ("js", "css"))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = (
        f"sandbox allow-scripts; default-src 'none'; script-src 'sha256-{digest}'; "
        "style-src 'unsafe-inline' data:; img-src data:; font-src data:; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
    )
    return f"<style>{style}</style><script>{script}</script>", policy
