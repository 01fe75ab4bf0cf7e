"""Convert a text watch's selectors and filters, and the triggers that say which changes alert."""

import re

from pagebell.importers.monitors.changedetection.datastore import WatchSettings
from pagebell.importers.monitors.expressions import (
    from_jq,
    literal,
    require_portable,
    select_any,
    translated,
    with_tbody,
)
from pagebell.importers.monitors.options import MonitorOptions, number_of
from pagebell.importers.monitors.task_builder import Rule, TaskBuilder, joined
from pagebell_content.normalise import normalise
from pagebell_content.patterns import compile_pattern

_SLASHED = re.compile("/(.*?)/([a-zA-Z]*)")
_BY_POSITION = re.compile(r":(nth|first|last|only)-|\[\d+\]|last\(\)")


def _split_regex(text: str) -> tuple[str, str] | None:
    """Split `/pattern/flags`. changedetection.io ignores case only where it names no flags, or `i`."""
    found = _SLASHED.fullmatch(text)
    return found and (found[1], found[2] or "i")


def _line_pattern(text: str) -> str:
    """Convert plain text or a `/pattern/` that is sought in each line."""
    if regex := _split_regex(text):
        return translated(*regex, by_line=not _spans_lines(text))
    return "(?i)" + literal(text.strip())


def _spans_lines(text: str) -> bool:
    regex = _split_regex(text)
    return regex is not None and not set("sm").isdisjoint(regex[1])


def convert_filters(watch: WatchSettings, task: TaskBuilder) -> None:
    _convert_selectors(watch, task)
    if watch.is_source:
        task.fields["output"] = "source"
        written = ("extract_text", "extract_lines_containing", "trigger_text", "text_should_not_be_present")
        require_portable(task, [text for key in written for text in watch.merged(key)], is_source=True)
    elif watch.general.flag("render_anchor_tag_content"):
        task.fields["output"] = "links"
    # Ignored text takes its whole line along, where Pagebell's `ignore` erases only the match.
    ignored = watch.merged("ignore_text")
    blocks = [f"^.*(?:{_line_pattern(text)}).*$" for text in ignored if _spans_lines(text)]
    task.add("ignore", blocks, "ignored text")
    task.add("dropLines", [_line_pattern(text) for text in ignored if not _spans_lines(text)], "ignored text")
    kept = ["(?i)" + literal(text) for text in watch.merged("extract_lines_containing")]
    task.add("keepLines", kept, "a line to extract")
    task.add("extract", map(_extract_pattern, watch.merged("extract_text")), "text to extract")
    for key, field in (("remove_duplicate_lines", "uniqueLines"), ("sort_text_alphabetically", "sortLines")):
        if watch.own.flag(key):
            task.fields[field] = True
    if not watch.general.flag("empty_pages_are_a_change") and _watches_all_it_selects(task):
        task.require_text()


def _watches_all_it_selects(task: TaskBuilder) -> bool:
    """Tell whether an empty text means an empty selection, which is a failure in changedetection.io.

    Filters may leave nothing of a selection that had text, and that is no failure.
    """
    selects_markup = "json:" not in str(task.fields.get("cssSelector", "json:"))
    return selects_markup and not task.fields.keys() & {"ignore", "dropLines", "keepLines", "extract"}


def _extract_pattern(text: str) -> str:
    return translated(*regex) if (regex := _split_regex(text)) else "(?i)" + literal(text)


def _convert_selectors(watch: WatchSettings, task: TaskBuilder) -> None:
    written = watch.merged("include_filters") or watch.own.texts("css_filter")
    watch.own.skip("css_filter")
    if watch.own.text("track_ldjson_price_data") == "accepted":
        written.append("json:$..offers")
    selectors = _selectors(watch, written, task)
    select_any(task, selectors, "a filter")
    removed = [text.strip().strip(",") for text in watch.merged("subtractive_selectors")]
    task.add("remove", _selectors(watch, removed, task), "an element to remove")
    if removed and any(map(_BY_POSITION.search, selectors)):
        task.note("its selector counts elements before any is removed, not after; look at its first text")


def _selectors(watch: WatchSettings, written: list[str], task: TaskBuilder) -> list[str]:
    selectors = []
    for text in map(str.strip, written):
        prefix, _, rest = text.partition(":")
        if prefix in ("jq", "jqraw"):
            if not (text := from_jq(rest, task)):
                continue
        elif prefix in ("xpath", "xpath1") or text.startswith("/"):
            text = f"xpath:{(text if text.startswith('/') else rest).strip()}"
        selectors.append(text if watch.uses_browser else with_tbody(text))
    return selectors


_EPSILON = 1e-6
"""Pagebell's limits are strict, so `>=` takes one that is this much lower."""


def convert_triggers(watch: WatchSettings, task: TaskBuilder) -> None:
    """Set `when`. A trigger lets every change through while it holds, which is `while` and not `appears`."""
    triggers, blockers = watch.merged("trigger_text"), watch.merged("text_should_not_be_present")
    kinds = _kinds_of_lines(watch.own, task)
    conditions: list[Rule] = [{"disappears": _term(text)} for text in blockers] + _conditions(watch.own, task)
    if kinds and triggers and not task.fields.keys() & {"keepLines", "extract"}:
        # With some kinds of lines switched off, the trigger is sought in the changed lines alone.
        task.keep_only_lines(map(_line_pattern, triggers), "trigger text")
        task.note("it watches only the lines with its trigger text, which gives the same alerts")
    elif triggers:
        conditions.insert(0, {"appears": [_term(text) for text in triggers]})
    if kinds and conditions:
        task.pause("its triggers were sought in the changed lines, and here in the whole text; review `when`")
    if any(_is_ignored(text, task) for text in blockers):
        task.pause("text that blocks alerts is also ignored, so it is never seen; take it out of dropLines")
    if watch.own.flag("check_unique_lines"):
        kinds.append({"lines": "new"})
    if rules := kinds + ([{"while": joined("all", conditions)}] if conditions else []):
        task.set("when", joined("all", rules), "the rule for alerts")


def _term(text: str) -> str:
    return f"/{_line_pattern(text)}/" if _split_regex(text) else text.strip()


def _is_ignored(text: str, task: TaskBuilder) -> bool:
    written = normalise((_split_regex(text) or (text,))[0])
    return any(compile_pattern(pattern).search(written) for pattern in task.fields.get("dropLines", ()))


def _kinds_of_lines(own: MonitorOptions, task: TaskBuilder) -> list[Rule]:
    """Convert the choice of added, removed and edited lines. In Pagebell an edit removes one and adds one."""
    added, removed, edited = (
        own.flag(f"filter_text_{kind}", True) for kind in ("added", "removed", "replaced")
    )
    if added == removed == edited:  # With all three off, they are not consulted.
        return []
    if not edited:
        task.note("an edited line counts as added and as removed, so it alerts too; `ignore` can hide edits")
    if added != removed:
        return [{"lines": "added" if added else "removed"}]
    if edited:
        task.note("besides an edited line, one added and another removed at the same check alert too")
        return [{"lines": "added"}, {"lines": "removed"}]
    return [{"any": [{"lines": "added"}, {"lines": "removed"}]}]


def _conditions(own: MonitorOptions, task: TaskBuilder) -> list[Rule]:
    rules = []
    for condition in own.sections("conditions", "a condition"):
        field, operator, value = parts = [*map(condition.text, ("field", "operator", "value"))]
        if not {"", "None"}.isdisjoint(parts):
            continue
        if field == "extracted_number" and (number := number_of(value)) is not None:
            rule = _number_rule(operator, number)
        else:
            rule = _text_rule(operator, value) if field == "page_filtered_text" else None
        if rule:
            rules.append(rule)
        else:
            task.pause(
                f"the condition {' '.join(parts)[:200]!r} has no counterpart; choose a rule for `when`"
            )
    return [joined("any", rules)] if rules and own.text("conditions_match_logic") == "ANY" else rules


def _number_rule(operator: str, number: float) -> Rule | None:
    lower, higher = round(number - _EPSILON, 6), round(number + _EPSILON, 6)
    rules: dict[str, Rule] = {
        "<": {"below": number},
        ">": {"above": number},
        "<=": {"below": higher},
        ">=": {"above": lower},
        "==": {"above": lower, "below": higher},
        "!=": {"any": [{"below": number}, {"above": number}]},
    }
    return rules.get(operator)


def _text_rule(operator: str, value: str) -> Rule | None:
    """Convert a condition on the text. Unlike trigger text, `in` and `==` mind the letter case."""
    patterns = {
        "in": literal(value),
        "contains_regex": translated(value, "i"),
        "starts_with": rf"(?i)\A{literal(value.strip())}",
        "ends_with": rf"(?i){literal(value.strip())}\z",
        "==": rf"\A{literal(value.strip())}\z",
    }
    positive = "==" if operator == "!=" else operator.removeprefix("!")
    if positive not in patterns:
        return None
    return {"appears" if positive == operator else "disappears": f"/{patterns[positive]}/"}
