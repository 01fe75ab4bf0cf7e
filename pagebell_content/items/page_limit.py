"""Tell the items that have only crossed `maxPages` from those that were added or removed."""

from itertools import takewhile

from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.items.line import ListItem
from pagebell_content.items.text import item_text, list_items
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page


def comparable_text(old_page: Page, new_page: Page, options: ExtractOptions) -> str | None:
    """Return the old list as far as the new one was read, or None if no item has crossed the limit.

    Each new item pushes one beyond the limit, and each removed item lets one in.
    """
    try:
        old, new = list_items(old_page, options), list_items(new_page, options)
    except (CheckError, InvalidInputError):
        return None
    (old_end, removed), (new_end, added) = _split(old, new), _split(new, old)
    if len(old_end) == len(old):  # With no item in common, everything that is shown is news.
        added, new_end = len(new), []
    pushed_out = min(added, len(old_end)) if new_page.has_more else 0
    let_in = new_end[:removed] if old_page.has_more else []
    if not (pushed_out or let_in):
        return None
    return item_text(old[: len(old) - pushed_out] + let_in, options)


def _split(items: list[ListItem], others: list[ListItem]) -> tuple[list[ListItem], int]:
    """Return the items after the last one that both lists have, and how many earlier ones the other lacks."""
    shared = {each.identity for each in others}
    end = list(takewhile(lambda each: each.identity not in shared, reversed(items)))[::-1]
    return end, sum(each.identity not in shared for each in items) - len(end)
