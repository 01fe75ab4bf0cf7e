"""What a watch makes of its page: selectors, ignored lines and extracts."""

import re

from pagebell.importers.monitors.changedetection.watch import Watch
from pagebell.importers.monitors.patterns import literal, translated
from pagebell.importers.monitors.selectors import json_path, select_any, with_tbody
from pagebell.importers.monitors.task_builder import TaskBuilder

_SLASHED = re.compile("/(.*?)/([a-zA-Z]*)")
_BY_POSITION = re.compile(r":(nth|first|last|only)-|\[\d+\]|last\(\)")


def slashed(text: str) -> tuple[str, str] | None:
    """The pattern and flags of `/pattern/flags`. It ignores case only where it names no flags, or `i`."""
    found = _SLASHED.fullmatch(text)
    return found and (found[1], found[2] or "i")


def line_pattern(text: str) -> str:
    """For plain text or a `/pattern/`, as sought in each line."""
    if regex := slashed(text):
        return translated(*regex, by_line=not _spans_lines(text))
    return "(?i)" + literal(text.strip())


def _spans_lines(text: str) -> bool:
    regex = slashed(text)
    return regex is not None and not set("sm").isdisjoint(regex[1])


def carry_filters(watch: Watch, draft: TaskBuilder) -> None:
    _carry_selectors(watch, draft)
    if watch.is_source:
        draft.fields["output"] = "source"
    elif watch.general.flag("render_anchor_tag_content"):
        draft.fields["output"] = "links"
    # Ignored text takes its whole line along, where Pagebell's `ignore` erases only the match.
    ignored = watch.merged("ignore_text")
    blocks = [f"^.*(?:{line_pattern(text)}).*$" for text in ignored if _spans_lines(text)]
    draft.add("ignore", blocks, "ignored text")
    draft.add("dropLines", [line_pattern(text) for text in ignored if not _spans_lines(text)], "ignored text")
    kept = ["(?i)" + literal(text) for text in watch.merged("extract_lines_containing")]
    draft.add("keepLines", kept, "a line to extract")
    draft.add("extract", map(_extract_pattern, watch.merged("extract_text")), "text to extract")
    for key, field in (("remove_duplicate_lines", "uniqueLines"), ("sort_text_alphabetically", "sortLines")):
        if watch.own.flag(key):
            draft.fields[field] = True
    if not watch.general.flag("empty_pages_are_a_change") and _watches_all_it_selects(draft):
        draft.fields.setdefault("extra", {})["minLength"] = 1


def _watches_all_it_selects(draft: TaskBuilder) -> bool:
    """An empty selection is a failure there, but filters may leave nothing of one that had text."""
    selects_markup = "json:" not in str(draft.fields.get("cssSelector", "json:"))
    return selects_markup and not draft.fields.keys() & {"ignore", "dropLines", "keepLines", "extract"}


def _extract_pattern(text: str) -> str:
    return translated(*regex) if (regex := slashed(text)) else "(?i)" + literal(text)


def _carry_selectors(watch: Watch, draft: TaskBuilder) -> None:
    written = watch.merged("include_filters") or watch.own.texts("css_filter")
    watch.own.skip("css_filter")
    if watch.own.text("track_ldjson_price_data") == "accepted":
        written.append("json:$..offers")
    selectors = _translated(watch, written, draft)
    select_any(draft, selectors, "a filter")
    removed = [text.strip().strip(",") for text in watch.merged("subtractive_selectors")]
    draft.add("remove", _translated(watch, removed, draft), "an element to remove")
    if removed and any(map(_BY_POSITION.search, selectors)):
        draft.note("its selector counts elements before any is removed, not after; look at its first text")


def _translated(watch: Watch, written: list[str], draft: TaskBuilder) -> list[str]:
    selectors = []
    for text in map(str.strip, written):
        prefix, _, rest = text.partition(":")
        if prefix in ("jq", "jqraw"):
            if (path := json_path(rest)) is None:
                draft.lose(f"the jq filter {rest[:200]!r} does more than pick values; write it as a JSONPath")
                continue
            text = f"json:{path}"
        elif prefix in ("xpath", "xpath1") or text.startswith("/"):
            text = f"xpath:{(text if text.startswith('/') else rest).strip()}"
        selectors.append(text if watch.uses_browser else with_tbody(text))
    return selectors
