"""The list of a site's pages, and the editor's count of the pages that a site would have."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import JSONResponse

from pagebell.operations.sites.pages import exclude_page, list_pages
from pagebell.operations.sites.preview import preview_site_task
from pagebell.operations.tasks.views import view_task
from pagebell.web.access import Acting, OwnTask
from pagebell.web.editing.edited_task import EditedTask
from pagebell.web.pages.task import task_page
from pagebell.web.render import fragment, redirect
from pagebell_core.errors import CheckError, InvalidInputError
from pagebell_core.ids import task_path
from pagebell_core.records.site_state import PAGE_STATUSES

PAGE_SIZE = 50

router = APIRouter()


@router.get("/tasks/{task_id}/pages")
async def show_pages(
    request: Request, context: Acting, document: OwnTask, cursor: str = "", status: str = "", search: str = ""
) -> Response:
    pages = await list_pages(context, document, cursor or None, PAGE_SIZE, status or None, search)
    return await task_page(
        request,
        context,
        await view_task(context, document),
        "task/pages.html",
        pages=pages,
        cursor=cursor,
        query={"status": status, "search": search},
        statuses=PAGE_STATUSES,
    )


@router.post("/tasks/{task_id}/pages")
async def exclude(
    request: Request,
    context: Acting,
    document: OwnTask,
    exclude: Annotated[str, Form()],
    cursor: str = "",
    status: str = "",
    search: str = "",
) -> Response:
    await exclude_page(context, document, exclude)
    notice = "The page is excluded, and its history stays. To watch it again, edit the site."
    path = task_path(document.key, "/pages")
    return redirect(request, path, notice, cursor=cursor, status=status, search=search)


@router.post("/add/draft/site")
async def count_for_new(request: Request, context: Acting) -> Response:
    return await _count(request, EditedTask.of(context, None, await request.form()))


@router.post("/tasks/{task_id}/edit/draft/site")
async def count_for_stored(request: Request, context: Acting, document: OwnTask) -> Response:
    return await _count(request, EditedTask.of(context, document, await request.form()))


async def _count(request: Request, edited: EditedTask) -> Response:
    found, problem = None, None
    try:
        found = await preview_site_task(edited.context, await edited.for_preview())
    except (CheckError, InvalidInputError) as error:
        problem = str(error)
    return JSONResponse({"html": fragment(request, "site_preview.html", found=found, problem=problem)})
