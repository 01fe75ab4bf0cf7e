"""The routes that list a site's pages and exclude one."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from pagebell.operations.sites import pages
from pagebell.web.access import Acting, OwnTask
from pagebell.web.api.common import ApiModel, Cursor, Limit, Page, Time
from pagebell_core.records.history import Verdict
from pagebell_core.records.site_state import PageStatus

router = APIRouter(tags=["Tasks"])


class SitePage(ApiModel):
    """A page of a site. Its id works wherever a task's checks and changes are read."""

    id: str = Field(alias="_id")
    page_url: str = Field(alias="pageURL")
    title: str
    status: PageStatus
    since_time: Time
    """When it was first read, or else when it was removed or excluded."""
    last_change_time: Time | None
    last_check_time: Time | None
    verdict: Verdict | None
    """Of the last check."""
    reason: str | None


@router.get("/tasks/{task_id}/pages")
async def list_pages(
    context: Acting,
    document: OwnTask,
    status: Annotated[PageStatus | None, Query(description="Only pages with this status.")] = None,
    search: Annotated[str, Query(description="Words that must all be in the address or the title.")] = "",
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[SitePage]:
    """A site's pages, the last to be changed, added or removed first."""
    found = await pages.list_pages(context, document, cursor, limit, status, search)
    return Page(
        items=[SitePage.model_validate(each.public()) for each in found.items], next_cursor=found.next
    )


@router.delete("/tasks/{task_id}/pages/{page_id}", status_code=204, response_class=Response)
async def exclude_page(context: Acting, document: OwnTask, page_id: str) -> None:
    """Adds the page's address to the site's `exclude`. Its history stays."""
    await pages.exclude_page(context, document, page_id)
