"""Distill's conditions, in the older form of nested groups and the newer one of lists."""

from msgspec import Struct

from pagebell.importers.monitors.options import MonitorOptions, number_of
from pagebell.importers.monitors.patterns import literal, translated
from pagebell.importers.monitors.task_builder import Rule, TaskBuilder, joined

_TEXT, _ADDED = "$new", "$diff.new"
_SUBJECTS = {1: _TEXT, 2: _ADDED, 3: "$old"}
_TESTS = {
    1: "not_is_empty", 2: "contains", 3: "not_contains", 4: "has_num_lt", 5: "has_num_gt",
    6: "has_num_decr_min", 7: "has_num_incr_min", 8: "match_regex", 9: "has_num_decr_pct_min",
    10: "has_num_incr_pct_min",
}  # fmt: skip
_GROUP, _OR = 2, 2
_MAX_DEPTH = 10
_MOVES = {
    "has_num_decr_min": ("falls", ""),
    "has_num_incr_min": ("rises", ""),
    "has_num_decr_pct_min": ("falls", "%"),
    "has_num_incr_pct_min": ("rises", "%"),
}


class _NoCounterpartError(Exception):
    """Names the condition."""


class _Test(Struct, frozen=True):
    name: str
    subject: str
    operand: object

    @property
    def text(self) -> str:
        return "" if self.operand is None else str(self.operand)

    @property
    def pattern(self) -> str | None:
        """What a test for some text looks for."""
        return {
            "contains": "(?i)" + literal(self.text),
            "match_regex": javascript_pattern(self.operand),
        }.get(self.name)


class _Group(Struct, frozen=True):
    word: str
    parts: "list[_Test | _Group]"

    @property
    def tests(self) -> list[_Test]:
        return [test for part in self.parts for test in ([part] if isinstance(part, _Test) else part.tests)]


def javascript_pattern(value: object) -> str:
    """Of `{expr, flags}` or a bare text; empty where there is none."""
    regex = MonitorOptions(value if isinstance(value, dict) else {"expr": value, "flags": "im"}, "regexp")
    return regex.text("expr") and translated(regex.text("expr"), regex.text("flags"))


def carry_conditions(monitor: MonitorOptions, draft: TaskBuilder) -> None:
    rule = monitor.embedded("rule")
    config = rule.embedded("config") if "config" in rule.values else rule
    if not rule.values and monitor.is_set("rule_id"):
        draft.lose("its conditions are not in the export; write them as `when`")
    monitor.skip("rule_id")
    try:
        rules = config.items("rules")
        tree = _listed(rules, 0) if rules and isinstance(rules[0], str) else _nested(config, 0)
        tests = tree.tests if isinstance(tree, _Group) else [tree]
        if (
            len(tests) == 1
            and tests[0].subject == _ADDED
            and tests[0].pattern
            and "extract" not in draft.fields
        ):
            _watch_matching_lines(tests[0].pattern, draft)
        elif when := _rule(tree, draft):
            draft.set("when", when, "its conditions")
    except _NoCounterpartError as error:
        draft.lose(
            f"the condition {str(error)[:100]} has no counterpart, so none carried over; write a `when`"
        )


def _watch_matching_lines(pattern: str, draft: TaskBuilder) -> None:
    draft.add("keepLines", [pattern], "its condition")
    draft.fields["when"] = {"lines": "added"}
    draft.fields.get("extra", {}).pop("minLength", None)
    draft.note("it watches only the lines that meet its condition, and alerts when one is added or edited")


def _listed(items: object, depth: int) -> _Test | _Group:
    """`["or", ["and", ["contains", "$new", "sale"]]]`."""
    match items:
        case ["or" | "and" as word, *parts] if depth < _MAX_DEPTH:
            return _Group("any" if word == "or" else "all", [_listed(part, depth + 1) for part in parts])
        case [str(name), str(subject), *operand]:
            return _Test(name, subject, next(iter(operand), None))
    raise _NoCounterpartError("in an unknown form")


def _nested(node: MonitorOptions, depth: int) -> _Test | _Group:
    if depth > _MAX_DEPTH:
        raise _NoCounterpartError("that nests so deep")
    if node.number("type") == _GROUP or not node.is_set("rule"):
        parts = [_nested(MonitorOptions(item, "a condition"), depth + 1) for item in node.items("rules")]
        return _Group("any" if node.number("op") == _OR else "all", parts)
    test = node.section("rule")
    name = _TESTS.get(int(test.number("type")), f"number {test.text('type')}")
    return _Test(
        name, _SUBJECTS.get(int(node.number("contentType")), _TEXT), test.section("params").raw("input")
    )


def _rule(node: _Test | _Group, draft: TaskBuilder) -> Rule | None:
    """None for what always holds."""
    if isinstance(node, _Test):
        return _test_rule(node, draft)
    rules = [_rule(part, draft) for part in node.parts]
    if not any(rules) or (node.word == "any" and None in rules):
        return None
    return joined(node.word, list(filter(None, rules)))


def _test_rule(test: _Test, draft: TaskBuilder) -> Rule:
    number = number_of(test.text)
    if test.subject == _ADDED and test.name == "not_is_empty":
        return {"lines": "added"}
    if test.subject == _TEXT and number is not None and test.name.startswith("has_num"):
        draft.note("its condition reads the first number of the text, not each; `number` picks another")
        if test.name in _MOVES:
            direction, unit = _MOVES[test.name]
            return {direction: f"{number}{unit}"}
        if side := {"has_num_lt": "below", "has_num_gt": "above"}.get(test.name):
            return {"while": {side: number}}
    if test.subject == _TEXT and (term := _term(test)):
        absent = test.name.startswith("not_") != test.name.endswith("is_empty")
        return {"while": {"disappears" if absent else "appears": term}}
    raise _NoCounterpartError(f"{test.name} on {test.subject}")


def _term(test: _Test) -> str | None:
    name = test.name.removeprefix("not_")
    if name == "contains" and not test.text.startswith("/"):
        return test.text
    pattern = _Test(name, test.subject, test.operand).pattern or {
        "is_empty": ".",
        "starts_with": rf"\A{literal(test.text)}",
        "ends_with": rf"{literal(test.text)}\z",
    }.get(name)
    return pattern and f"/{pattern}/"
