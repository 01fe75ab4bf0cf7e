"""Propose a replacement for each of a task's selectors that no longer matches."""

from msgspec.structs import replace

from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.extract import extract
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page
from pagebell_content.repair.html import HtmlRepair
from pagebell_content.repair.json import json_replacement
from pagebell_content.selectors.parsing import parse_selector

MAX_PAGE_BYTES = 4 * 1024 * 1024


def propose(old_page: Page, new_page: Page, options: ExtractOptions) -> tuple[str, ...] | None:
    """Return the task's new selectors, if some broke and each of those has a replacement beyond doubt."""
    if any(len(page.body) > MAX_PAGE_BYTES or not 200 <= page.status < 300 for page in (old_page, new_page)):
        return None
    try:
        return _repaired(old_page, new_page, options)
    except (CheckError, InvalidInputError):
        return None


def _repaired(old_page: Page, new_page: Page, options: ExtractOptions) -> tuple[str, ...] | None:
    html = HtmlRepair(old_page, new_page)
    repaired = []
    for written in options.selectors:
        selector = parse_selector(written)
        if selector.is_whole_page or _matches(new_page, written, options):
            repaired.append(written)
            continue
        is_json = selector.language == "json"
        found = json_replacement(old_page, new_page, selector) if is_json else html.replacement(selector)
        if found is None or not _matches(new_page, found, options):
            return None
        repaired.append(found)
    return None if tuple(repaired) == options.selectors else tuple(repaired)


def _matches(page: Page, selector: str, options: ExtractOptions) -> bool:
    """Try a selector. Raises CheckError for a page that none would help with, such as a bot challenge."""
    try:
        extract(page, replace(options, selector=selector, more_selectors=(), allow_missing=False))
    except CheckError as error:
        if error.kind != "no_match":
            raise
        return False
    return True
