"""Adding a task, and editing one."""

import hmac
import json

from fastapi import APIRouter, Request, Response

from pagebell.operations.checks.requests import request_first_check
from pagebell.operations.tasks.editing import add_task, edit_task, find_twin
from pagebell.operations.tasks.views import TaskView, view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.editing.controls import ENGINES, KINDS, with_scheme
from pagebell.web.editing.edited_task import EditedTask
from pagebell.web.render import page, redirect, task_path
from pagebell_core.errors import InvalidInputError

router = APIRouter()


@router.get("/add")
async def show_add(request: Request, context: Acting, url: str = "", load: str = "") -> Response:
    if not url.strip():
        return page(request, "add.html")
    edited = EditedTask.of(context, None).with_values(pageURL=with_scheme(url))
    may_load = hmac.compare_digest(load.encode(errors="replace"), _load_signature(request, url).encode())
    return await _editor(request, edited, duplicate=await _find_duplicate(edited), may_load=may_load)


@router.post("/add")
async def add(request: Request, context: Acting) -> Response:
    posted = await request.form()
    edited = EditedTask.of(context, None, posted)
    if "choose" in posted:
        address = edited.form.values.get("pageURL", "")
        return redirect(request, "/add", url=address, load=_load_signature(request, address))
    try:
        if "anyway" not in posted and (duplicate := await _find_duplicate(edited)):
            return await _editor(request, edited, 409, duplicate=duplicate)
        document = await add_task(context, edited.fields())
    except InvalidInputError as error:
        if "shown" in posted or error.field != "pageURL":
            return await _editor(request, edited, 422, error=error)
        address = edited.form.values["pageURL"]
        return page(request, "add.html", 422, address=address, error=edited.message(error))
    if document.fields.get("paused"):
        return redirect(request, task_path(document.key), "Added, and paused.")
    await request_first_check(context, document)
    return redirect(request, task_path(document.key), "Added.")


@router.get("/tasks/{task_id}/edit")
async def show_edit(request: Request, context: Acting, document: OwnTask) -> Response:
    return await _editor(request, EditedTask.of(context, document))


@router.post("/tasks/{task_id}/edit")
async def edit(request: Request, context: Acting, document: OwnTask) -> Response:
    edited = EditedTask.of(context, document, await request.form())
    if edited.form.values == edited.form.shown:
        return redirect(request, task_path(document.key), "Nothing was changed.")
    try:
        await edit_task(context, document, edited.fields())
    except InvalidInputError as error:
        return await _editor(request, edited, 422, error=error)
    return redirect(request, task_path(document.key), "Saved.")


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
        may_load=may_load,
    )


def _load_signature(request: Request, address: str) -> str:
    """Sign an address that the user typed. A stranger's link must not make this server fetch one."""
    return hmac.new(request.state.csrf.encode(), address.encode(errors="replace"), "sha256").hexdigest()[:20]
