"""The inbox: what changed on all the actor's pages, and the same as a feed."""

import re
from collections.abc import Sequence
from typing import Annotated
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from pagebell.operations.context import Actor, Context
from pagebell.operations.history.inbox import (
    InboxEntry,
    count_minor,
    count_unread,
    list_changes,
    mark_all_read,
    mark_read,
)
from pagebell.operations.history.rows import version_at
from pagebell.operations.history.summaries import ChangePreview, preview_changes
from pagebell.operations.tasks.editing import load_task
from pagebell.operations.tasks.listing import count_tasks
from pagebell.web.access import FEED, Acting, OwnTask
from pagebell.web.paths import absolute
from pagebell.web.render import fragment, page, redirect, task_path, url
from pagebell_core.clock import to_iso
from pagebell_core.ids import reference_to
from pagebell_core.records.listing_keys import tags_of

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
"""Characters that XML cannot hold, even escaped. One of them makes readers refuse the whole feed."""
router = APIRouter()

PAGE_SIZE = 30
FOLD_SIZE = 5
FEED_SIZE = 100


@router.get("/")
async def show_changes(
    request: Request, context: Acting, unread: bool = False, minor: bool = False, cursor: str = ""
) -> HTMLResponse:
    changes = await list_changes(context, cursor, PAGE_SIZE, unread, minor)
    minor_count = None if unread or minor or cursor else await count_minor(context)
    folded = (await list_changes(context, limit=FOLD_SIZE, minor=True)).items if minor_count else []
    return page(
        request,
        "changes.html",
        changes=await _with_previews(context, changes.items),
        folded=await _with_previews(context, folded),
        minor_count=minor_count,
        minor_only=1 if minor else None,
        cursor=cursor,
        next_cursor=changes.next,
        unread_only=1 if unread else None,
        unread=await count_unread(context),
        tasks=None if changes.items else await count_tasks(context),
        reference_to=reference_to,
    )


async def _with_previews(
    context: Context, changes: Sequence[InboxEntry]
) -> list[tuple[InboxEntry, ChangePreview]]:
    return list(zip(changes, await preview_changes(context, [each.row for each in changes]), strict=True))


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


@router.get("/tasks/{task_id}/between/{since}/{until}")
async def show_between(
    request: Request, context: Acting, document: OwnTask, since: int, until: int
) -> Response:
    """Lead to the diff between the texts of two times, which is what an alert knows of its change."""
    old, new = [await version_at(context, document.key, time) for time in (since, until)]
    if new is None:
        return redirect(request, task_path(document.key), "That change is no longer kept.")
    start = old.begin_time if old and old.text_hash != new.previous_hash else None
    return redirect(request, task_path(document.key, "/diff"), None, **{"from": start, "to": new.begin_time})


@router.get(FEED)
async def show_feed(request: Request, context: Acting) -> Response:
    changes = (await list_changes(context, limit=FEED_SIZE)).items
    feed = atom_feed(request, context.actor, await _with_previews(context, changes))
    return Response(feed, media_type="application/atom+xml; charset=utf-8")


def atom_feed(request: Request, actor: Actor, changes: Sequence[tuple[InboxEntry, ChangePreview]]) -> bytes:
    """Write the changes as an Atom feed (RFC 4287)."""
    own_address = absolute(request, url(request, FEED))
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, "id", uuid5(NAMESPACE_URL, f"{own_address} {actor.user_key}").urn)
    _add(feed, "title", "Pagebell: changes")
    _add(feed, "updated", to_iso(changes[0][0].row.finish_time if changes else 0))
    _add(SubElement(feed, "author"), "name", "Pagebell")
    SubElement(feed, "link", rel="self", href=own_address)
    SubElement(feed, "link", href=absolute(request, url(request, "/")))
    feed.extend([_entry(request, change, summary) for change, summary in changes])
    text = _NOT_XML.sub("\ufffd", tostring(feed, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}'.encode()


def _entry(request: Request, change: InboxEntry, summary: ChangePreview) -> Element:
    row, entry = change.row, Element("entry")
    _add(entry, "id", uuid5(NAMESPACE_URL, f"pagebell:{row.id}").urn)
    _add(entry, "title", f"{change.name}: {summary.headline or row.reason}")
    _add(entry, "updated", to_iso(row.finish_time))
    diff = absolute(request, url(request, task_path(row.task_key, "/diff"), to=row.begin_time))
    SubElement(entry, "link", href=diff)
    for tag in tags_of(change.document):
        SubElement(entry, "category", term=tag)
    content = fragment(request, "summary.html", change=change, summary=summary, whole=diff)
    _add(entry, "content", content).set("type", "html")
    return entry


def _add(parent: Element, name: str, text: str) -> Element:
    element = SubElement(parent, name)
    element.text = text
    return element
