"""Whether a page that was not kept can matter.

A check that found the old text again kept no page. That is no loss to a definition which reads
only what the check read, or less.
"""

import re

from msgspec.structs import replace

from pagebell_content.page import Page
from pagebell_content.selectors.parsing import parse_selector
from pagebell_core.records.check import Failure
from pagebell_core.records.compression import compress
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition
from result_saver.replay.track import SeenPage, Sight, read

_MAX_PARTIAL_LINES = 1000
"""Each costs a search through the whole text."""
_NESTED_OR_COMMA = re.compile(r"""\([^()]*\)|\[[^\]]*\]|"[^"]*"|'[^']*'|([,|])""")


async def reads_no_more(reader: ExtractionPool, new: Definition, old: Definition, page: bytes | None) -> bool:
    """Different selectors are compared on `page`, the last one that was kept."""
    if not (_hides_as_much(new, old) and new.output == old.output):
        return False
    if set(new.selectors) <= set(old.selectors) and (new.selectors or not old.selectors):
        return True
    if page is None or not new.selectors:
        return False
    parts = [part for selector in new.selectors for part in _alternatives(selector)]
    return all([await _lies_inside(reader, part, old, page) for part in parts])


async def from_text(reader: ExtractionPool, new: Definition, old: Definition, text: str) -> Sight | None:
    """What `new` makes of a page of which only the text by `old` is left; None where that is too little."""
    if (new.selection, set(new.remove)) != (old.selection, set(old.remove)):
        return None
    if _filters(new) == _filters(old):
        return SeenPage(text)
    if old.replace or old.extract or not text or not _hides_as_much(new, old):
        return None
    page = Page(body=text.encode(), content_type="text/plain; charset=utf-8")
    sight = await read(reader, compress(page.pack()), _filters(new))
    return SeenPage(sight.text) if isinstance(sight, SeenPage) else None


def may_have_passed(new: Definition, old: Definition | None, kind: str) -> bool:
    """Whether a check that failed so under `old` might have read its page under `new`."""
    if kind not in ("no_match", "bad_selector", "too_complex", "too_short", "blank"):
        return False
    if old is None:
        return True
    if (new.selection, new.remove, new.allow_missing) != (old.selection, old.remove, old.allow_missing):
        return new.selection != old.selection or new.allow_missing or not set(new.remove) >= set(old.remove)
    if kind == "too_short":
        return new.min_length < old.min_length or not _hides_as_much(new, old)
    return False


def _hides_as_much(new: Definition, old: Definition) -> bool:
    picks_lines = bool(old.keep_lines or old.extract)
    return (
        set(new.remove) >= set(old.remove)
        and set(new.ignore) >= set(old.ignore)
        and new.replace[: len(old.replace)] == old.replace
        and set(new.drop_lines) >= set(old.drop_lines)
        and _picks_no_more(new.keep_lines, old.keep_lines)
        and _picks_no_more(new.extract, old.extract)
        # Without regard to case, a pattern that picks may pick more.
        and (new.ignore_case == old.ignore_case or (new.ignore_case and not picks_lines))
        and new.unique_lines >= old.unique_lines
        and new.sort_lines >= old.sort_lines
    )


def _picks_no_more(new: tuple[str, ...], old: tuple[str, ...]) -> bool:
    return not old or (bool(new) and set(new) <= set(old))


def _filters(rules: Definition) -> Definition:
    return Definition(
        url="",
        ignore=rules.ignore,
        replace=rules.replace,
        keep_lines=rules.keep_lines,
        drop_lines=rules.drop_lines,
        extract=rules.extract,
        ignore_case=rules.ignore_case,
        unique_lines=rules.unique_lines,
        sort_lines=rules.sort_lines,
    )


def _alternatives(selector: str) -> list[str]:
    """The parts of `a, b`: one that matches nothing on this page may have matched on another."""
    cuts = [found.start() for found in _NESTED_OR_COMMA.finditer(selector) if found[1]]
    return [selector[start + 1 : end].strip() for start, end in zip([-1, *cuts], [*cuts, None], strict=True)]


async def _lies_inside(reader: ExtractionPool, selector: str, old: Definition, page: bytes) -> bool:
    if selector in old.selectors:
        return True
    outer = Definition(url="", more_selectors=old.selectors, output=old.output, remove=old.remove)
    inner = replace(outer, more_selectors=(selector,))
    whole_page = all(parse_selector(each).is_whole_page for each in old.selectors)
    part, whole = await read(reader, page, inner), await read(reader, page, outer)
    if isinstance(part, Failure) or isinstance(whole, Failure):
        return whole_page and isinstance(part, Failure) and part.kind == "no_match"
    # Titles, scripts and attributes can be selected, and are no part of the text around them.
    if not _occurs(part.text, whole.text):
        return False
    if whole_page:
        return True
    # As source, so that an element around the old one shows even where it has no text of its own.
    rest = await read(reader, page, replace(inner, output="source", remove=(*old.remove, *old.selectors)))
    return isinstance(rest, SeenPage) and not rest.text


def _occurs(part: str, whole: str) -> bool:
    partial = {line.strip() for line in part.split("\n")} - {line.strip() for line in whole.split("\n")}
    return len(partial) <= _MAX_PARTIAL_LINES and all(line in whole for line in partial)
