"""Show the pages that a task's login and steps work on, so that their fields can be picked."""

from typing import Any, Literal

from pagebell.operations.preview.pool import borrow_engines
from pagebell.operations.tasks.credentials import is_same_site
from pagebell.picker.kept_pages import fetch_and_keep, kept_page
from pagebell.picker.steps import login_steps, step_at
from pagebell.web.editing.edited_task import EditedTask
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.model import WatchTask

Stage = Literal["login", "loginSteps", "loggedIn", "steps"]
"""The login page, the page after the login's steps, the watched page after them, or that after its steps."""

_ROUTE = ("_id", "userId", "proxy", "verifyTls", "timeout", "pptrId")
_FOR_OWN_SITE = ("headers", "cookies", "basicAuth")
_BY_POSITION = "Only its position sets this apart, so the step may meet something else when the page changes."


async def load_stage(edited: EditedTask, stage: Stage) -> dict[str, Any]:
    """Fetch the stage's page. Raises CheckError and InvalidInputError."""
    kept = await fetch_and_keep(edited.context, await _task_for(edited, stage))
    if kept.title is None:
        raise InvalidInputError("this page has nothing to click")
    async with borrow_engines(edited.context) as engines:
        found = await engines.extraction_pool.call(login_steps, kept.page) if stage == "login" else []
    return {"token": kept.token, "steps": [each.step for each in found]}


async def pick_step(edited: EditedTask, token: str, element: int) -> dict[str, Any]:
    """Return the step for a click. Raises CheckError and NotFoundError."""
    page = kept_page(edited.context, token).page
    async with borrow_engines(edited.context) as engines:
        found = await engines.extraction_pool.call(step_at, page, element)
    return {
        "steps": [found.step],
        "selector": found.selector,
        "caution": _BY_POSITION if found.by_position else None,
    }


async def _task_for(edited: EditedTask, stage: Stage) -> WatchTask:
    if stage == "steps":
        return await edited.for_preview()
    # Stand-ins make the login whole while its parts are still being picked.
    missing = {"loggedIn": "body"} | ({"loginSteps": '[{"wait": "body"}]'} if stage == "login" else {})
    edited = edited.only("pageURL", "loginUrl", "loginSteps").with_values(**missing)
    await edited.task()
    fields = edited.unmasked_fields()
    if not isinstance(login := fields.get("login"), dict):
        raise InvalidInputError("give the address of the login page", "loginUrl")
    kept = _ROUTE + _FOR_OWN_SITE * is_same_site(fields.get("pageURL"), login["url"])
    staged = {name: fields[name] for name in kept if name in fields} | {"pageURL": login["url"]}
    if stage != "login":
        steps = login["steps"] if isinstance(login["steps"], list) else [login["steps"]]
        staged |= {"mode": "geek", "steps": steps + [{"goto": fields["pageURL"]}] * (stage == "loggedIn")}
    return await edited.validated(staged)
