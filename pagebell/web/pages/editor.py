"""Adding a task, and editing one."""

import json

from fastapi import APIRouter, Request, Response

from pagebell.operations.checks import request_check
from pagebell.operations.tasks import add_task, edit_task, find_twin
from pagebell.operations.views import TaskView, view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.editing.controls import ENGINES, with_scheme
from pagebell.web.editing.drafts import Draft
from pagebell.web.editing.kinds import KINDS
from pagebell.web.render import page, redirect, task_path
from pagebell_core.errors import InvalidInputError
from pagebell_core.secret_names import SECRET_REFERENCE

router = APIRouter()


@router.get("/add")
async def show_add(request: Request, context: Acting, url: str = "") -> Response:
    if not url.strip():
        return page(request, "add.html", address="", error=None)
    draft = Draft.of(context, None).with_values(pageURL=with_scheme(url))
    return await _editor(request, draft, twin=await _twin(draft))


@router.post("/add")
async def add(request: Request, context: Acting) -> Response:
    posted = await request.form()
    draft = Draft.of(context, None, posted)
    if "choose" in posted:
        return redirect(request, "/add", url=draft.form.values.get("pageURL"))
    try:
        if "anyway" not in posted and (twin := await _twin(draft)):
            return await _editor(request, draft, 409, twin=twin)
        document = await add_task(context, draft.fields())
    except InvalidInputError as error:
        if "shown" in posted or error.field != "pageURL":
            return await _editor(request, draft, 422, error=error)
        address = draft.form.values["pageURL"]
        return page(request, "add.html", 422, address=address, error=draft.message(error))
    paused = document.fields.get("paused")
    if not paused:
        await request_check(context, [document])
    notice = "Added, and paused." if paused else "Added. The first check is on its way."
    return redirect(request, task_path(document.key), notice)


@router.get("/tasks/{task_id}/edit")
async def show_edit(request: Request, context: Acting, document: OwnTask) -> Response:
    return await _editor(request, Draft.of(context, document))


@router.post("/tasks/{task_id}/edit")
async def edit(request: Request, context: Acting, document: OwnTask) -> Response:
    draft = Draft.of(context, document, await request.form())
    if draft.form.values == draft.form.shown:
        return redirect(request, task_path(document.key), "Nothing was changed.")
    try:
        await edit_task(context, document, draft.fields())
    except InvalidInputError as error:
        return await _editor(request, draft, 422, error=error)
    return redirect(request, task_path(document.key), "Saved.")


async def _twin(draft: Draft) -> TaskView | None:
    twin = await find_twin(draft.context, draft.fields())
    return await view_task(draft.context, twin) if twin else None


async def _editor(
    request: Request,
    draft: Draft,
    status: int = 200,
    error: InvalidInputError | None = None,
    twin: TaskView | None = None,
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
        invited=_may_load_at_once(request),
    )


def _may_load_at_once(request: Request) -> bool:
    """Someone else's link must not be enough to make this server fetch an address, or send a secret."""
    from_elsewhere = request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    return not (from_elsewhere or SECRET_REFERENCE.search(request.query_params.get("url", "")))
