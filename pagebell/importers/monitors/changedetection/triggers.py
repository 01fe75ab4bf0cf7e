"""Which changes of a watch alert: trigger and blocking text, conditions, and kinds of lines."""

from pagebell.importers.monitors.changedetection.filters import line_pattern, slashed
from pagebell.importers.monitors.changedetection.watch import Watch
from pagebell.importers.monitors.options import MonitorOptions, number_of
from pagebell.importers.monitors.patterns import literal, translated
from pagebell.importers.monitors.task_builder import Rule, TaskBuilder, joined
from pagebell_content.normalise import normalise
from pagebell_content.patterns import compile_pattern

_JUST = 1e-6
"""Pagebell's limits are strict, so `>=` takes one that is this much lower."""


def carry_triggers(watch: Watch, draft: TaskBuilder) -> None:
    """There a trigger lets every change through while it holds, which is `while` and not `appears`."""
    triggers, blockers = watch.merged("trigger_text"), watch.merged("text_should_not_be_present")
    kinds = _kinds_of_lines(watch.own, draft)
    gates: list[Rule] = [{"disappears": _term(text)} for text in blockers] + _conditions(watch.own, draft)
    if kinds and triggers and not draft.fields.keys() & {"keepLines", "extract"}:
        # With some kinds of lines switched off, the trigger is sought in the changed lines alone.
        draft.add("keepLines", map(line_pattern, triggers), "trigger text")
        draft.fields.get("extra", {}).pop("minLength", None)
        draft.note("it watches only the lines with its trigger text, which gives the same alerts")
    elif triggers:
        gates.insert(0, {"appears": [_term(text) for text in triggers]})
    if kinds and gates:
        draft.lose("its triggers were sought in the changed lines, and here in the whole text; review `when`")
    if any(_is_ignored(text, draft) for text in blockers):
        draft.lose("text that blocks alerts is also ignored, so it is never seen; take it out of dropLines")
    if watch.own.flag("check_unique_lines"):
        kinds.append({"lines": "new"})
    if rules := kinds + ([{"while": joined("all", gates)}] if gates else []):
        draft.set("when", joined("all", rules), "the rule for alerts")


def _term(text: str) -> str:
    return f"/{line_pattern(text)}/" if slashed(text) else text.strip()


def _is_ignored(text: str, draft: TaskBuilder) -> bool:
    written = normalise((slashed(text) or (text,))[0])
    return any(compile_pattern(pattern).search(written) for pattern in draft.fields.get("dropLines", ()))


def _kinds_of_lines(own: MonitorOptions, draft: TaskBuilder) -> list[Rule]:
    """In Pagebell an edited line is one removed and one added."""
    added, removed, edited = (
        own.flag(f"filter_text_{kind}", True) for kind in ("added", "removed", "replaced")
    )
    if added == removed == edited:  # With all three off, they are not consulted.
        return []
    if not edited:
        draft.note("an edited line counts as added and as removed, so it alerts too; `ignore` can hide edits")
    if added != removed:
        return [{"lines": "added" if added else "removed"}]
    if edited:
        draft.note("besides an edited line, one added and another removed at the same check alert too")
        return [{"lines": "added"}, {"lines": "removed"}]
    return [{"any": [{"lines": "added"}, {"lines": "removed"}]}]


def _conditions(own: MonitorOptions, draft: TaskBuilder) -> list[Rule]:
    rules = []
    for item in own.items("conditions"):
        field, operator, value = parts = [
            *map(MonitorOptions(item, "a condition").text, ("field", "operator", "value"))
        ]
        if not {"", "None"}.isdisjoint(parts):
            continue
        if field == "extracted_number" and (number := number_of(value)) is not None:
            rule = _about_number(operator, number)
        else:
            rule = _about_text(operator, value) if field == "page_filtered_text" else None
        if rule:
            rules.append(rule)
        else:
            draft.lose(
                f"the condition {' '.join(parts)[:200]!r} has no counterpart; choose a rule for `when`"
            )
    return [joined("any", rules)] if rules and own.text("conditions_match_logic") == "ANY" else rules


def _about_number(operator: str, number: float) -> Rule | None:
    lower, higher = round(number - _JUST, 6), round(number + _JUST, 6)
    rules: dict[str, Rule] = {
        "<": {"below": number},
        ">": {"above": number},
        "<=": {"below": higher},
        ">=": {"above": lower},
        "==": {"above": lower, "below": higher},
        "!=": {"any": [{"below": number}, {"above": number}]},
    }
    return rules.get(operator)


def _about_text(operator: str, value: str) -> Rule | None:
    """Unlike trigger text, `in` and `==` mind the letter case."""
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
