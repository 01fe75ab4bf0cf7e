"""The inbox: what changed on all the actor's pages, and the same as a feed."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from typing import Annotated
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from msgspec.structs import asdict, replace

from pagebell.operations.change_reports import MATCH_WORDS
from pagebell.operations.context import Actor, Context
from pagebell.operations.history.holds import with_current_holds
from pagebell.operations.history.inbox import (
    InboxEntry,
    count_minor,
    count_unread,
    list_changes,
    mark_all_read,
    mark_read,
)
from pagebell.operations.history.query import ChangeFilters, parse_query
from pagebell.operations.history.rows import version_at
from pagebell.operations.history.summaries import ChangePreview, preview_changes, preview_match
from pagebell.operations.paging import ListPage
from pagebell.operations.tasks.editing import load_task
from pagebell.operations.tasks.listing import count_tasks, tags_in_use
from pagebell.web.access import FEED, Acting, OwnTask
from pagebell.web.api.history import Filters
from pagebell.web.failures import status_of
from pagebell.web.paths import absolute
from pagebell.web.render import fragment, page, redirect, url
from pagebell_core.clock import to_iso
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import reference_to, task_path
from pagebell_core.records.listing_keys import tags_of

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
"""Characters that XML cannot hold, even escaped. One of them makes readers refuse the whole feed."""
router = APIRouter()

PAGE_SIZE = 30
FOLD_SIZE = 5
FEED_SIZE = 100


@router.get("/")
async def show_changes(
    request: Request,
    context: Acting,
    filters: Filters,
    unread: bool = False,
    minor: bool = False,
    cursor: str = "",
    seen: str = "",
) -> HTMLResponse:
    """Show a page of changes. On an older page, `seen` is the place of the newest change on the first."""
    asked, problem = _given(filters), None
    try:
        changes = await list_changes(
            context, cursor, PAGE_SIZE, unread, minor, await parse_query(context, filters)
        )
    except InvalidInputError as error:
        if not asked:
            raise
        changes, problem = ListPage([]), error
    minor_count = None if unread or minor or cursor or asked else await count_minor(context)
    folded = (await list_changes(context, limit=FOLD_SIZE, minor=True)).items if minor_count else []
    return page(
        request,
        "changes.html",
        status_of(problem) if problem else 200,
        changes=await _with_previews(context, changes.items),
        folded=await _with_previews(context, folded),
        minor_count=minor_count,
        minor_only=1 if minor else None,
        cursor=cursor,
        next_cursor=changes.next,
        seen=(cursor and seen) or next((each.row.place for each in changes.items), None),
        unread_only=1 if unread else None,
        unread=await count_unread(context),
        tasks=None if changes.items else await count_tasks(context),
        filters=filters,
        asked=asked,
        problem=problem,
        tags=await tags_in_use(context),
        match_words=MATCH_WORDS,
        reference_to=reference_to,
    )


def _given(filters: ChangeFilters) -> dict[str, object]:
    """Return the filters that are set, as the parameters of an address."""
    asked = asdict(filters) | {
        "tag": list(filter(None, filters.tag)),
        "task": list(filter(None, filters.task)),
    }
    # A form sends its zone even when no time needs it.
    return {
        name: value
        for name, value in asked.items()
        if value and (name != "timezone" or filters.since or filters.until)
    }


async def _with_previews(
    context: Context, changes: Sequence[InboxEntry]
) -> list[tuple[InboxEntry, ChangePreview]]:
    """Pair each change with its preview, which in a search shows the lines that have the words."""
    rows = await with_current_holds(context, [each.row for each in changes])
    changes = [replace(each, row=row) for each, row in zip(changes, rows, strict=True)]
    previews = await preview_changes(context, rows)
    return await asyncio.to_thread(
        lambda: [
            (each, preview_match(each.match, whole, each.row) if each.match else whole)
            for each, whole in zip(changes, previews, strict=True)
        ]
    )


@router.post("/changes/read")
async def mark_change(
    request: Request,
    context: Acting,
    task: Annotated[str, Form()],
    time: Annotated[int, Form()],
    filters: Filters,
    read: Annotated[bool, Form()] = True,
    unread: bool = False,
    cursor: str = "",
) -> Response:
    await mark_read(context, await load_task(context, task), time, read)
    if request.headers.get("accept") == "application/json":
        return JSONResponse({"unread": str(await count_unread(context))})
    return redirect(request, "/", None, unread=1 if unread else None, cursor=cursor, **_given(filters))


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
async def show_feed(request: Request, context: Acting, filters: Filters, minor: bool = False) -> Response:
    changes = await list_changes(
        context, None, FEED_SIZE, minor=minor, query=await parse_query(context, filters)
    )
    asked = _given(filters) | {"minor": 1 if minor else None}
    feed = atom_feed(request, context.actor, await _with_previews(context, changes.items), asked)
    return Response(feed, media_type="application/atom+xml; charset=utf-8")


def atom_feed(
    request: Request,
    actor: Actor,
    changes: Sequence[tuple[InboxEntry, ChangePreview]],
    asked: Mapping[str, object] = {},
) -> bytes:
    """Write the changes as an Atom feed (RFC 4287). Each set of filters makes a feed of its own."""
    own_address = absolute(request, url(request, FEED, **asked))
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, "id", uuid5(NAMESPACE_URL, f"{own_address} {actor.user_key}").urn)
    _add(feed, "title", "Pagebell: changes")
    _add(feed, "updated", to_iso(changes[0][0].row.finish_time if changes else 0))
    _add(SubElement(feed, "author"), "name", "Pagebell")
    SubElement(feed, "link", rel="self", href=own_address)
    SubElement(feed, "link", href=absolute(request, url(request, "/", **asked)))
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
