"""The routes that ask the history what changed, and what a page said."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BeforeValidator, Field

from pagebell.operations.change_reports import ChangeReport, load_report
from pagebell.operations.context import Context
from pagebell.operations.history import inbox
from pagebell.operations.history.evidence import text_at
from pagebell.operations.history.query import ChangeFilters, parse_query
from pagebell.operations.history.times import parse_moment
from pagebell.operations.paging import ListPage
from pagebell.web.access import Acting, OwnTask
from pagebell.web.api.common import ApiModel, Cursor, Limit, Page, Time
from pagebell.web.api.models import Check, Lines, TaskReference
from pagebell.web.paths import API
from pagebell.web.render import url
from pagebell_content.search import MAX_SEARCH_LENGTH, Match
from pagebell_core.clock import to_iso

T = TypeVar("T")
Moment = Annotated[str, Field(max_length=100)]
Zone = Annotated[
    str, Query(max_length=100, description="Of the times that name none. Default: the server's.")
]

PAGE_DIFF = 2 << 20
"""A page ends once its diffs have this many characters."""
_MEDIA_TYPES = {"text": "text/plain", "markdown": "text/markdown"}
router = APIRouter(tags=["History"])


class ChangedTask(ApiModel):
    id: str
    alias: str
    page_url: str = Field(alias="pageURL")
    site_id: str | None
    """For a page of a site, the site's id."""


class Change(TaskReference, Check):
    """A check that found a change, as `pagebell changes --json` prints it."""

    task: ChangedTask
    diff: Lines
    details: dict[str, Any] | None
    """For prices, lists and JSON, as in a webhook."""
    match: Match | None
    """With `search`: whether the words were added, were removed, or are on both sides of the diff."""
    unread: bool

    @classmethod
    def reported(cls, report: ChangeReport) -> Self:
        fields = report.public()
        more = {"diff": Lines.of(**fields["diff"]), "unread": report.entry.unread}
        return cls.from_public({**fields["task"], **fields, **more}, text=False)


async def _filters(
    since: Annotated[Moment, Query(description="An age such as `7d`, a day or a time.")] = "",
    until: Annotated[Moment, Query(description="Likewise. A day is included.")] = "",
    tag: Annotated[list[str], Query(max_length=50, description="Only tasks with this tag. Repeatable.")] = [],  # noqa: B006
    task: Annotated[
        list[str], Query(max_length=50, description="A task's id, name or address. Repeatable.")
    ] = [],  # noqa: B006
    site: Annotated[str, Query(max_length=4000, description="A site's task with its pages, or a host.")] = "",
    search: Annotated[
        str,
        Query(max_length=MAX_SEARCH_LENGTH, description='Words or "a phrase" in the added or removed lines.'),
    ] = "",
    timezone: Zone = "",
) -> ChangeFilters:
    return ChangeFilters(
        since=since, until=until, tag=tag, task=task, site=site, search=search, timezone=timezone
    )


Filters = Annotated[ChangeFilters, Depends(_filters)]
_AS_TEXT: dict[str, Any] = {
    "content": {each: {"schema": {"type": "string"}} for each in _MEDIA_TYPES.values()}
}


@router.get(
    "/changes",
    response_model=Page[Change],
    responses={200: _AS_TEXT, 404: {"description": "There is no such task or site."}},
)
async def list_changes(
    request: Request,
    context: Acting,
    filters: Filters,
    unread: Annotated[bool, Query(description="Only those that the dashboard marks as unread.")] = False,
    minor: Annotated[
        Literal["false", "true", "any", "0", "1"],
        BeforeValidator(str.lower),
        Query(description="`true` lists the minor changes instead, and `any` both."),
    ] = "false",
    format_name: Annotated[
        Literal["json", "text", "markdown"],
        Query(alias="format", description="Text and Markdown name their next page in a `Link` header."),
    ] = "json",
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Change] | Response:
    """The checks that found a change, newest first, with their diffs. Long diffs make a page short."""
    query, kind = await parse_query(context, filters), None if minor == "any" else minor in ("true", "1")
    found = await inbox.list_changes(context, cursor, limit, unread, kind, query)
    if format_name == "json":
        page = await _written(context, found, Change.reported)
        return Page(items=list(page.items), next_cursor=page.next)
    write = ChangeReport.as_text if format_name == "text" else ChangeReport.as_markdown
    texts = await _written(context, found, lambda report: write(report, to_iso))
    asked = {name: request.query_params.getlist(name) for name in request.query_params}
    following = url(request, f"{API}/changes", **{**asked, "cursor": texts.next})
    headers = {"Link": f'<{following}>; rel="next"'} if texts.next else None
    return Response("".join(texts.items), headers=headers, media_type=_MEDIA_TYPES[format_name])


async def _written(
    context: Context, found: ListPage[inbox.InboxEntry], write: Callable[[ChangeReport], T]
) -> ListPage[T]:
    def sized(report: ChangeReport) -> tuple[T, int]:
        return write(report), sum(map(len, [*report.change.diff.added, *report.change.diff.removed]))

    items, room = list[T](), PAGE_DIFF
    for entry in found.items:
        item, size = await asyncio.to_thread(sized, await load_report(context, entry))
        items.append(item)
        if (room := room - size) <= 0 and len(items) < len(found.items):
            return ListPage(items, entry.cursor)
    return ListPage(items, found.next)


class ConfirmedPeriod(ApiModel):
    """Checks with at most 25 hours between two of them."""

    start: Time = Field(alias="from")
    to: Time
    count: int


class Confirmed(ApiModel):
    """The later checks that found the text unchanged, whether or not their rows have expired."""

    start: Time | None = Field(alias="from")
    to: Time | None
    count: int
    periods: list[ConfirmedPeriod]


class OriginalPage(ApiModel):
    url: str
    """After redirects."""
    fetch_time: Time
    sha256: str = Field(alias="sha256")
    size: int
    content_type: str
    status: int
    rendered: bool
    """It is the document as the browser had built it, and not the bytes that the server sent."""


class PastText(ApiModel):
    """As `pagebell text --json` prints it."""

    task_id: str
    at: Time
    text: str
    text_hash: str
    begin_time: int
    """That of the check which brought the text."""
    seen_time: Time
    replaced_time: Time | None
    confirmed: Confirmed
    failure: str | None
    """Why the last check up to `at` failed, if it did."""
    incomplete: bool
    """Before the next change there was another text, from a filter edit or an expired minor change."""
    original: OriginalPage | None
    """Null if the page is not kept."""
    next_pages: list[OriginalPage]
    """The pages that `nextPage` led to."""


At = Annotated[Moment, Query(description="An age such as `7d`, a time, or a day for its end.")]


@router.get("/tasks/{task_id}/text")
async def get_text(context: Acting, document: OwnTask, at: At = "now", timezone: Zone = "") -> PastText:
    """The last good text as of a time, with the checks that confirmed it and the page that it came from."""
    past = await text_at(context, document, parse_moment(at, context.clock(), "at", timezone=timezone))
    return PastText.model_validate(past.public())


_AS_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


@router.get("/tasks/{task_id}/original", response_class=Response, responses={200: _AS_BYTES})
async def get_original(
    context: Acting,
    document: OwnTask,
    at: At = "now",
    timezone: Zone = "",
    page: Annotated[int, Query(ge=1, description="Which of the pages that `nextPage` led through.")] = 1,
) -> Response:
    """The page or file that the text of that time was read from, as a download that a browser never opens.

    The headers `Pagebell-URL`, `Pagebell-Time`, `Pagebell-SHA256` and `Pagebell-Content-Type` describe it.
    """
    original = (
        await text_at(context, document, parse_moment(at, context.clock(), "at", timezone=timezone))
    ).original(page)
    about = original.public()
    described = {"URL": "url", "Time": "fetchTime", "SHA256": "sha256", "Content-Type": "contentType"}
    headers = {
        "Content-Disposition": f'attachment; filename="{original.file_name}"',
        "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
        **{f"Pagebell-{name}": _header_value(about[field]) for name, field in described.items()},
    }
    return Response(original.page.body, headers=headers, media_type="application/octet-stream")


def _header_value(text: str) -> str:
    return quote(text.strip(), safe=" !$%&'(),*+/:;=?@[]#", errors="replace")
