"""Decide whether a replay can do without a page that was not kept.

A check that found the same text again kept no page. An edit that only adds filters or rules would have found
the same text again too. Any other edit might have seen a change there, so its replay is incomplete.
"""

from msgspec.structs import replace

from pagebell_content.filters import FILTERS, added_filters
from pagebell_content.page import Page
from pagebell_core.records.compression import compress
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition
from result_saver.replay.state import SeenPage, read

_FAILURES_OF_EXTRACTION = (
    "no_match", "bad_selector", "too_complex", "too_short", "blank",
    "no_price", "no_stock", "ambiguous_price",
)  # fmt: skip


def only_adds_filters(new: Definition, old: Definition | None) -> bool:
    """Return whether `new` selects what `old` does, and has all of its filters. Rules make no difference."""
    return (
        old is not None
        and (new.selection, new.allow_missing) == (old.selection, old.allow_missing)
        and set(new.remove) >= set(old.remove)
        and added_filters(new, old) is not None
    )


def may_have_passed(new: Definition, old: Definition | None, failure_kind: str) -> bool:
    """Return whether a check that failed under `old` might have read its page under `new`."""
    if failure_kind not in _FAILURES_OF_EXTRACTION:
        return False
    if old is None or not only_adds_filters(new, old):
        return True
    if new.price:  # A filter can leave one price of several, or rewrite words that were not understood.
        return bool(added_filters(new, old)) or set(new.remove) != set(old.remove)
    return failure_kind == "too_short" and new.min_length < old.min_length


async def filter_text(pool: ExtractionPool, new: Definition, old: Definition, text: str) -> str | None:
    """Return the text by `new` of a page of which only the text by `old` is left, or None if unknown."""
    if not only_adds_filters(new, old) or set(new.remove) != set(old.remove):
        return None
    if not (added := added_filters(new, old)):
        return text
    # The filters of a list or a price, and those that run before a pick, need more than the final text.
    if new.kind != "text" or not text or any(each.patterns(old) for each in FILTERS if not each.only_hides):
        return None
    switches = {each.field: getattr(new, each.field) for each in FILTERS if each.value == "switch"}
    page = Page(body=text.encode(), content_type="text/plain; charset=utf-8")
    outcome = await read(pool, compress(page.pack()), replace(Definition(url=""), **added | switches))
    return outcome.text if isinstance(outcome, SeenPage) else None
