"""Adding a task, and editing one."""

import hmac
import json

from fastapi import APIRouter, Request, Response

from pagebell.operations.checks.requests import request_first_check
from pagebell.operations.tasks.editing import add_task, edit_task, find_twin
from pagebell.operations.tasks.views import TaskView, view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.editing.controls import ENGINES, KINDS, with_scheme
from pagebell.web.editing.edited_task import TaskDraft
from pagebell.web.render import page, redirect, task_path
from pagebell_core.errors import InvalidInputError

router = APIRouter()


@router.get("/add")
async def show_add(request: Request, context: Acting, url: str = "", load: str = "") -> Response:
    if not url.strip():
        return page(request, "add.html")
    draft = TaskDraft.of(context, None).with_values(pageURL=with_scheme(url))
    invited = hmac.compare_digest(load.encode(errors="replace"), _invitation(request, url).encode())
    return await _editor(request, draft, twin=await _twin(draft), invited=invited)


@router.post("/add")
async def add(request: Request, context: Acting) -> Response:
    posted = await request.form()
    draft = TaskDraft.of(context, None, posted)
    if "choose" in posted:
        address = draft.form.values.get("pageURL", "")
        return redirect(request, "/add", url=address, load=_invitation(request, address))
    try:
        if "anyway" not in posted and (twin := await _twin(draft)):
            return await _editor(request, draft, 409, twin=twin)
        document = await add_task(context, draft.fields())
    except InvalidInputError as error:
        if "shown" in posted or error.field != "pageURL":
            return await _editor(request, draft, 422, error=error)
        address = draft.form.values["pageURL"]
        return page(request, "add.html", 422, address=address, error=draft.message(error))
    if document.fields.get("paused"):
        return redirect(request, task_path(document.key), "Added, and paused.")
    await request_first_check(context, document)
    return redirect(request, task_path(document.key), "Added.")


@router.get("/tasks/{task_id}/edit")
async def show_edit(request: Request, context: Acting, document: OwnTask) -> Response:
    return await _editor(request, TaskDraft.of(context, document))


@router.post("/tasks/{task_id}/edit")
async def edit(request: Request, context: Acting, document: OwnTask) -> Response:
    draft = TaskDraft.of(context, document, await request.form())
    if draft.form.values == draft.form.shown:
        return redirect(request, task_path(document.key), "Nothing was changed.")
    try:
        await edit_task(context, document, draft.fields())
    except InvalidInputError as error:
        return await _editor(request, draft, 422, error=error)
    return redirect(request, task_path(document.key), "Saved.")


async def _twin(draft: TaskDraft) -> TaskView | None:
    twin = await find_twin(draft.context, draft.fields())
    return await view_task(draft.context, twin) if twin else None


async def _editor(
    request: Request,
    draft: TaskDraft,
    status: int = 200,
    error: InvalidInputError | None = None,
    twin: TaskView | None = None,
    invited: bool = True,
) -> Response:
    stored = draft.stored
    return page(
        request,
        "editor.html",
        status,
        section="Tasks" if stored else "",
        view=await view_task(draft.context, stored) if stored else None,
        path=task_path(stored.key, "/edit") if stored else "/add",
        values=draft.form.values,
        shown=json.dumps(draft.form.shown),
        errors={draft.form.control_for(error.field): draft.message(error)} if error else {},
        remarks=await draft.remarks(),
        twin=twin,
        kinds=KINDS,
        engines=ENGINES,
        invited=invited,
    )


def _invitation(request: Request, address: str) -> str:
    """Shows that the user typed this address. A stranger's link must not make this server fetch one."""
    return hmac.new(request.state.csrf.encode(), address.encode(errors="replace"), "sha256").hexdigest()[:20]
