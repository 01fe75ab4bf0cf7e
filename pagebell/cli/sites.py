"""The command `pages`."""

from collections.abc import AsyncIterator, Sequence
from typing import Annotated

from typer import Option

from pagebell.cli.flags import Json, TaskId
from pagebell.cli.output import (
    Cell,
    coloured,
    json_array,
    note,
    print_json,
    print_table,
    relative_time,
    say,
    warn,
)
from pagebell.cli.runtime import store_command
from pagebell.operations.context import Context
from pagebell.operations.paging import MAX_PAGE
from pagebell.operations.sites.pages import PageView, exclude_page, list_pages
from pagebell.operations.tasks.editing import find_task
from pagebell.operations.tasks.views import view_task
from pagebell_core.masking import mask_urls
from pagebell_core.records.site_state import PAGE_STATUSES
from pagebell_core.task.documents import TaskDocument


@store_command
async def pages(
    context: Context,
    task: TaskId,
    status: Annotated[
        str | None, Option("--status", metavar="STATUS", help=f"Only one of {', '.join(PAGE_STATUSES)}.")
    ] = None,
    search: Annotated[str, Option(metavar="WORDS", help="Only pages with these in address or title.")] = "",
    exclude: Annotated[
        list[str] | None,
        Option(metavar="URL", help="Stop watching the page with this address or id. Repeatable."),
    ] = None,
    json: Json = False,
) -> None:
    """A page's id works with `history`, `diff` and `check`, like any task's."""
    site = await find_task(context, task)
    if exclude:
        await _exclude(context, site, exclude, json)
    elif json:
        with json_array() as write:
            async for page in _each_page(context, site, status, search):
                write(page.public())
    else:
        now = context.clock()
        if rows := [_row(page, now) async for page in _each_page(context, site, status, search)]:
            print_table(("Page", "Status", "Changed", "ID"), rows)
        else:
            note("No such pages." if status or search else "No pages yet. The site's first round finds them.")
        for warning in (await view_task(context, site)).site_warnings:
            warn(warning)


async def _exclude(context: Context, site: TaskDocument, pages: Sequence[str], json: bool) -> None:
    for page in pages:
        site = await exclude_page(context, site, page)
        if not json:
            say(f"Excluded {mask_urls(page)}", "bold")
    if json:
        print_json((await view_task(context, site)).public())


async def _each_page(
    context: Context, site: TaskDocument, status: str | None, search: str
) -> AsyncIterator[PageView]:
    cursor = None
    while True:
        found = await list_pages(context, site, cursor, MAX_PAGE, status, search)
        for page in found.items:
            yield page
        if (cursor := found.next) is None:
            return


def _row(page: PageView, now: int) -> list[Cell]:
    changed = relative_time(page.changed_at, now) if page.changed_at else ""
    return [page.url, coloured(page.status), changed, page.id]
