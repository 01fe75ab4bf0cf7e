"""Find what the editor can propose for a page: its main list, and the link to its next page."""

from contextlib import suppress

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.preview.pool import borrow_engines
from pagebell_content.items.main_list import FoundList
from pagebell_content.items.text import main_list_of
from pagebell_content.options import AUTOMATIC
from pagebell_content.page import Page
from pagebell_content.pagination.links import find_next
from pagebell_core.errors import CheckError
from pagebell_core.task.definition import Definition

MIN_ITEMS = 3
MIN_SHARE = 0.4
"""A page that is watched as text is proposed as a list if that holds this share of its content."""


class Proposals(Struct, frozen=True):
    main_list: FoundList | None = None
    next_page: bool = False


async def proposals_for(context: Context, page: Page, definition: Definition) -> Proposals:
    with suppress(CheckError):
        async with borrow_engines(context) as engines:
            return await engines.extraction_pool.call(_find, page.pages[0], definition)
    return Proposals()


def _find(page: Page, definition: Definition) -> Proposals:
    if definition.price or definition.visual:
        return Proposals()
    is_open = definition.kind == "text" and not (definition.selectors or definition.words)
    found = main_list_of(page, definition) if is_open or definition.items == AUTOMATIC else None
    if found and is_open and (found.count < MIN_ITEMS or found.share < MIN_SHARE):
        found = None
    return Proposals(found, not definition.next_page and find_next(page, AUTOMATIC) is not None)
