"""The pages that add and edit a task, and the routes that their scripts call while the user types."""

import hmac
import json
from base64 import b64encode
from functools import cache
from hashlib import sha256
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel

from pagebell.operations.checks.requests import request_first_check
from pagebell.operations.tasks.editing import add_task, edit_task, find_twin
from pagebell.operations.tasks.target_completion import completion_notes
from pagebell.operations.tasks.views import TaskView, view_task
from pagebell.picker.actions import ActionKind, PickerAction, Role
from pagebell.picker.kept_pages import (
    copy_to_show,
    kept_page,
)
from pagebell.web.access import Acting, OwnTask
from pagebell.web.editing.controls import ENGINES, FOCUSES, with_scheme
from pagebell.web.editing.edited_task import EditedTask
from pagebell.web.editing.form import KINDS
from pagebell.web.editing.preview import build_preview
from pagebell.web.editing.rule_controls import CONDITIONS, JOINS, ROWS
from pagebell.web.editing.stages import Stage, load_stage, pick_step
from pagebell.web.editing.step_controls import ACTIONS
from pagebell.web.render import STATIC, fragment, page, redirect, sentence, url
from pagebell_core.errors import CheckError, InvalidInputError, PagebellError
from pagebell_core.ids import task_path
from pagebell_core.task.documents import TaskDocument

SHOWN_CHARACTERS = 20_000

router = APIRouter()


@router.get("/add")
async def show_add(
    request: Request, context: Acting, url: str = "", load: str = "", site: str = ""
) -> Response:
    if not url.strip():
        return page(request, "add.html")
    edited = EditedTask.of(context, None).with_values(pageURL=with_scheme(url), site=site and "site")
    may_load = hmac.compare_digest(load.encode(errors="replace"), _load_signature(request, url).encode())
    return await _editor(request, edited, duplicate=await _find_duplicate(edited), may_load=may_load)


@router.post("/add")
async def add(request: Request, context: Acting) -> Response:
    posted = await request.form()
    edited = EditedTask.of(context, None, posted)
    if "choose" in posted:
        address = edited.form.values.get("pageURL", "")
        site = "1" if posted["choose"] == "site" else None
        return redirect(request, "/add", url=address, load=_load_signature(request, address), site=site)
    try:
        if "anyway" not in posted and (duplicate := await _find_duplicate(edited)):
            return await _editor(request, edited, 409, duplicate=duplicate)
        document = await add_task(context, await edited.fields_to_save())
    except InvalidInputError as error:
        if "shown" in posted or error.field != "pageURL":
            return await _editor(request, edited, 422, error=error)
        address = edited.form.values["pageURL"]
        return page(request, "add.html", 422, address=address, error=edited.message(error))
    if document.fields.get("paused"):
        return redirect(request, task_path(document.key), _notice("Added, and paused.", document))
    await request_first_check(context, document)
    return redirect(request, task_path(document.key), _notice("Added.", document))


@router.get("/tasks/{task_id}/edit")
async def show_edit(request: Request, context: Acting, document: OwnTask) -> Response:
    return await _editor(request, EditedTask.of(context, document))


@router.post("/tasks/{task_id}/edit")
async def edit(request: Request, context: Acting, document: OwnTask) -> Response:
    edited = EditedTask.of(context, document, await request.form())
    if edited.form.values == edited.form.shown:
        return redirect(request, task_path(document.key), "Nothing was changed.")
    try:
        saved = await edit_task(context, document, await edited.fields_to_save())
    except InvalidInputError as error:
        return await _editor(request, edited, 422, error=error)
    return redirect(request, task_path(document.key), _notice("Saved.", saved))


def _notice(done: str, saved: TaskDocument) -> str:
    return " ".join([done, *(f"{note}." for note in completion_notes(saved))])


async def _find_duplicate(edited: EditedTask) -> TaskView | None:
    duplicate = await find_twin(edited.context, edited.fields())
    return await view_task(edited.context, duplicate) if duplicate else None


async def _editor(
    request: Request,
    edited: EditedTask,
    status: int = 200,
    error: InvalidInputError | None = None,
    duplicate: TaskView | None = None,
    may_load: bool = True,
) -> Response:
    stored = edited.stored
    settings = edited.context.settings
    return page(
        request,
        "editor.html",
        status,
        section="Tasks" if stored else "",
        view=await view_task(edited.context, stored) if stored else None,
        path=task_path(stored.key, "/edit") if stored else "/add",
        values=edited.form.values,
        shown=json.dumps(edited.form.shown),
        errors={edited.form.control_for(error.field): edited.message(error)} if error else {},
        notices=await edited.notices(),
        duplicate=duplicate,
        kinds=KINDS,
        engines=ENGINES,
        conditions=CONDITIONS,
        rule_rows=ROWS,
        joins=JOINS,
        step_actions=ACTIONS,
        focuses={name: label for name, label in FOCUSES.items() if name or not stored},
        may_load=may_load,
        default_zone=settings.timezone,
        has_model=settings.model_url and (settings.model_members or edited.context.actor.is_admin),
    )


def _load_signature(request: Request, address: str) -> str:
    """Sign an address that the user typed. A stranger's link must not make this server fetch one."""
    return hmac.new(request.state.csrf.encode(), address.encode(errors="replace"), "sha256").hexdigest()[:20]


class PickerRequest(BaseModel):
    about: Literal["page", "remarks"] = "page"
    stage: Stage | None = None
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
    if query.stage:
        return await _answer_for_stage(request, edited, query.stage, query)
    if query.about == "remarks":
        found = await edited.notices()
        return JSONResponse(
            {name: fragment(request, "editor_notices.html", notices=found[name]) for name in found}
        )
    action = PickerAction(query.action, query.role, query.element) if query.action else None
    preview = await build_preview(edited, query.token, query.load, action)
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
            "cautions": [sentence(each) for each in preview.cautions],
            "hint": preview.hint and sentence(preview.hint),
            "mistake": input_error
            and {"at": edited.form.control_for(input_error.field), "html": sentence(message)},
            "html": fragment(
                request,
                "editor_preview.html",
                preview=preview,
                values=edited.form.values,
                message=message,
                max_length=SHOWN_CHARACTERS,
            ),
        }
    )


async def _answer_for_stage(
    request: Request, edited: EditedTask, stage: Stage, query: PickerRequest
) -> Response:
    try:
        if query.element is not None:
            return JSONResponse(await pick_step(edited, query.token, query.element))
        loaded = await load_stage(edited, stage)
        return JSONResponse(loaded | {"frame": url(request, f"/add/copies/{loaded['token']}")})
    except InvalidInputError as error:
        at = edited.form.control_for(error.field)
        return JSONResponse({"at": at, "problem": sentence(edited.message(error)).striptags()})
    except CheckError as error:
        return JSONResponse({"problem": sentence(str(error)).striptags()})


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
