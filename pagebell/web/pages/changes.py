"""The inbox: what changed on all the actor's pages, and the same as a feed."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from pagebell.operations.history.inbox import count_unread, list_changes, mark_all_read, mark_read
from pagebell.operations.history.summaries import preview_changes
from pagebell.operations.tasks.editing import load_task, reference_to
from pagebell.operations.tasks.listing import count_tasks
from pagebell.web.access import Acting
from pagebell.web.atom import atom_feed
from pagebell.web.render import page, redirect

router = APIRouter()

PAGE_SIZE = 30
FEED_SIZE = 100


@router.get("/")
async def show_changes(
    request: Request, context: Acting, unread: bool = False, cursor: str = ""
) -> HTMLResponse:
    changes = await list_changes(context, cursor, PAGE_SIZE, unread)
    summaries = await preview_changes(context, [change.row for change in changes.items])
    return page(
        request,
        "changes.html",
        changes=list(zip(changes.items, summaries, strict=True)),
        cursor=cursor,
        next_cursor=changes.next,
        unread_only=1 if unread else None,
        unread=await count_unread(context),
        tasks=None if changes.items else await count_tasks(context),
        reference_to=reference_to,
    )


@router.post("/changes/read")
async def mark_change(
    request: Request,
    context: Acting,
    task: Annotated[str, Form()],
    time: Annotated[int, Form()],
    read: Annotated[bool, Form()] = True,
    unread: bool = False,
    cursor: str = "",
) -> Response:
    await mark_read(context, await load_task(context, task), time, read)
    if request.headers.get("accept") == "application/json":
        return JSONResponse({"unread": str(await count_unread(context))})
    return redirect(request, "/", unread=1 if unread else None, cursor=cursor)


@router.post("/changes/read-all")
async def mark_all_changes(
    request: Request, context: Acting, until: Annotated[str, Form(max_length=200)] = "", unread: bool = False
) -> Response:
    await mark_all_read(context, until)
    return redirect(request, "/", unread=1 if unread else None)


@router.get("/changes.atom")
async def show_feed(request: Request, context: Acting) -> Response:
    changes = (await list_changes(context, limit=FEED_SIZE)).items
    summaries = await preview_changes(context, [change.row for change in changes])
    feed = atom_feed(request, context.actor, list(zip(changes, summaries, strict=True)))
    return Response(feed, media_type="application/atom+xml; charset=utf-8")
