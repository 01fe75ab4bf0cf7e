"""Examine one page of a run of pages: whether it holds anything, and where the run goes on."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.extract import extract
from pagebell_content.filters import without_filters
from pagebell_content.items.text import is_empty_like
from pagebell_content.options import AUTOMATIC, ExtractOptions
from pagebell_content.page import Page
from pagebell_content.pagination.links import NextLink, find_next, is_same_series


class ExaminedPage(Struct, frozen=True):
    content_hash: str
    """Equal for pages that hold the same, as when a site answers every higher number with its last page."""
    next: NextLink | None


def examine(
    page: Page, options: ExtractOptions, read: Sequence[str], previous: Page | None
) -> ExaminedPage | None:
    """Return None for a first page without a text, or the empty one that ends a list. Raises CheckError.

    `read` has the addresses of the pages before it, and `previous` is the last of those.
    """
    assert options.next_page
    alone = replace(
        without_filters(options), next_page=None, allow_missing=options.allow_missing and not read
    )
    try:
        content = extract(page, alone)
    except CheckError as error:
        if previous is None:
            return None
        if error.kind == "no_match" and (options.allow_missing or is_empty_like(page, previous, options)):
            return None
        raise
    if options.kind == "items" and previous and not content.text:
        return None
    if options.kind == "text":  # Pages may agree in the part that is watched, and still be different pages.
        content = extract(page, ExtractOptions())
    try:
        link = find_next(page, options.next_page, read)
    except InvalidInputError as error:
        raise CheckError("bad_selector", str(error)) from None
    if link is None and previous is None and options.next_page != AUTOMATIC:
        _require_last(page, options.next_page)
    return ExaminedPage(content.text_hash, link)


def _require_last(page: Page, selector: str) -> None:
    """Fail where the selector has broken, since all the other pages would read as removed."""
    found = find_next(page, AUTOMATIC)
    if found and is_same_series(found.url, page.url):
        fix = "correct it, or set it to true"
        raise CheckError(
            "no_match", f"nextPage {selector!r} matched nothing, but there is a next page; {fix}"
        )
