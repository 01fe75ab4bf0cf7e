"""Read Distill's JSON export, in which a monitor's config, schedule and rule are JSON inside strings."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.monitors.expressions import literal, select_any, translated, with_groups
from pagebell.importers.monitors.options import MonitorOptions, number_of, parse_options
from pagebell.importers.monitors.task_builder import Rule, TaskBuilder, duration, joined
from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError

_PAGE = 2
_READ_WHOLE = {1: "text", 3: "JSON", 4: "XML", 5: "a feed", 7: "a PDF", 9: "JSON"}
_RUNNING = (0, 10, 20, 40)
_NEVER = 30 * 86400
"""An interval of this many seconds or more stands for "never"."""
_ACCESS = {"macro": "steps", "macro_id": "steps", "session_id": "login", "proxy_id": "proxy"}


def _build_task(monitor: MonitorOptions) -> TaskBuilder:
    """Convert one monitor to a task. Raises InvalidInputError."""
    task = TaskBuilder(monitor.text("uri"))
    tags = [tag if isinstance(tag, dict) else {"name": tag} for tag in monitor.items("tags")]
    task.set_name(monitor.text("name"), [MonitorOptions(tag, "a tag").text("name") for tag in tags])
    if monitor.number("state") not in _RUNNING:
        task.fields["paused"] = True
    _convert_schedule(monitor.embedded("schedule"), task)
    _convert_config(monitor.embedded("config"), int(monitor.number("content_type")) or _PAGE, task)
    _convert_conditions(monitor, task)
    for key, field in _ACCESS.items():
        if monitor.is_set(key):
            task.pause(f"its {key.removesuffix('_id')} did not carry over; write it as {field}")
    if monitor.is_set("actions"):
        task.note("its actions are left out; name its targets with --notify")
    monitor.skip("ts", "ts_data", "ts_mod", "ts_view", "text", "err")  # What its checks wrote.
    monitor.skip("id", "client_id", "user_id", "datasource_id")
    task.note_unknown(monitor)
    return task


def _convert_schedule(schedule: MonitorOptions, task: TaskBuilder) -> None:
    kind, params = schedule.text("type"), schedule.section("params")
    if kind == "INTERVAL":
        if 0 < (interval := params.number("interval")) < _NEVER:
            task.set("every", duration(interval), "the interval")
        else:
            task.fields["paused"] = True
    elif kind == "RANDOM":
        middle = duration((params.number("min") + params.number("max")) // 2)
        if task.set("every", middle, "the interval"):
            task.note(f"it is checked every {middle}, the middle of its random interval")
    elif kind == "CRON":
        task.set("cronSyntax", params.text("expr"), "the schedule")
        if isinstance(zone := params.raw("tz"), str) and zone:
            task.set("timezone", zone, "the schedule's time zone")
        else:
            task.note("its cron line follows PAGEBELL_TIMEZONE; name your own zone with --timezone")
    elif kind:
        task.pause(f"the schedule {kind[:100]!r} has no counterpart; choose an interval with --every")


def _convert_config(config: MonitorOptions, content_type: int, task: TaskBuilder) -> None:
    if content_type != _PAGE:
        task.fields["engine"] = "http"
        if content_type not in _READ_WHOLE:
            task.pause(
                "it watched a kind of source that Pagebell does not know; see what `pagebell check` reads"
            )
    else:
        _convert_selections(config.sections("selections", "a selection"), task)
    if config.text("dataAttr") == "data":
        task.fields["output"] = "source"
    elif config.flag("includeScript") | config.flag("includeStyle"):
        task.pause('scripts and styles are no part of the text; select them, or set output to "source"')
    if pattern := _javascript_pattern(config.raw("regexp")):
        task.add("extract", [with_groups(pattern)], "the regular expression")
    if config.flag("ignoreEmptyText", default=True):
        task.require_text()
    elif "cssSelector" in task.fields:
        task.fields["allowMissing"] = True
    if timeout := config.number("timeout"):
        task.set("timeout", duration(timeout), "the time-out", pauses=False)
    config.skip("includeScript", "includeStyle")
    for key in config.unread():  # Such as the request and the fields of a JSON monitor.
        task.pause(f"{key[:100]!r} of its config did not carry over; see what `pagebell check` reads")


def _convert_selections(selections: list[MonitorOptions], task: TaskBuilder) -> None:
    if len(selections) > 1:
        task.pause("only the first of its pages carried over; add a task for each of the others")
    for selection in selections[:1]:
        # Left open, `auto` starts a browser only if the page turns out to need one.
        if not selection.flag("dynamic", default=True):
            task.fields["engine"] = "http"
        elif delay := selection.number("delay"):
            task.add_steps([{"wait": duration(delay)}], "the delay")
        selection.skip("delay")
        frames = selection.sections("frames", "a frame")
        if any(frame.number("index") and frame.is_set("includes") for frame in frames):
            task.pause(
                "it selects inside a frame; start the selector with the frame's id, as in `#shop .price`"
            )
        includes, excludes = (
            [selector for frame in frames for item in frame.items(key) for selector in _selectors(item, task)]
            for key in ("includes", "excludes")
        )
        select_any(task, includes, "a selection")
        task.add("remove", excludes, "a deselection")
        task.note_unknown(selection)


def _selectors(item: object, task: TaskBuilder) -> list[str]:
    """Return a selector for the element's text, and one for each attribute that is watched."""
    pick = MonitorOptions(item, "a selector")
    kind, expression = pick.text("type"), pick.text("expr").strip()
    if kind not in ("css", "xpath"):
        task.pause(f"a selector of the type {kind[:100]!r} is not run; write it as CSS or XPath")
        return []
    element = expression if kind == "css" else f"xpath:{expression}"
    selectors = []
    for field in [MonitorOptions(each, "a field") for each in pick.items("fields") or [{"name": "text"}]]:
        name = field.text("name")
        if field.text("type") == "attribute":
            selectors.append(f"{element}::attr({name})" if kind == "css" else f"xpath:({expression})/@{name}")
        elif name == "text":
            selectors.append(element)
        else:
            task.pause(
                f"the field {name[:100]!r} cannot be watched; select an attribute, as in `a::attr(href)`"
            )
    return selectors or [element]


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
    """Raised with the name of a condition that Pagebell has no rule for."""


class _ConditionTest(Struct, frozen=True):
    name: str
    subject: str
    operand: object

    @property
    def text(self) -> str:
        return "" if self.operand is None else str(self.operand)

    @property
    def pattern(self) -> str | None:
        """The pattern that the test looks for, if it looks for text."""
        return {
            "contains": "(?i)" + literal(self.text),
            "match_regex": _javascript_pattern(self.operand),
        }.get(self.name)


class _ConditionGroup(Struct, frozen=True):
    word: str
    parts: "list[_ConditionTest | _ConditionGroup]"

    @property
    def tests(self) -> list[_ConditionTest]:
        return [
            test
            for part in self.parts
            for test in ([part] if isinstance(part, _ConditionTest) else part.tests)
        ]


def _javascript_pattern(value: object) -> str:
    """Convert `{expr, flags}` or a bare text to a pattern, which is empty where there is none."""
    regex = MonitorOptions(value if isinstance(value, dict) else {"expr": value, "flags": "im"}, "regexp")
    return regex.text("expr") and translated(regex.text("expr"), regex.text("flags"))


def _convert_conditions(monitor: MonitorOptions, task: TaskBuilder) -> None:
    rule = monitor.embedded("rule")
    config = rule.embedded("config") if "config" in rule.values else rule
    if not rule.values and monitor.is_set("rule_id"):
        task.pause("its conditions are not in the export; write them as `when`")
    monitor.skip("rule_id")
    try:
        rules = config.items("rules")
        tree = _listed(rules, 0) if rules and isinstance(rules[0], str) else _nested(config, 0)
        tests = tree.tests if isinstance(tree, _ConditionGroup) else [tree]
        on_added = len(tests) == 1 and tests[0].subject == _ADDED
        if on_added and (pattern := tests[0].pattern) and "extract" not in task.fields:
            _watch_matching_lines(pattern, task)
        elif when := _rule(tree, task):
            task.set("when", when, "its conditions")
    except _NoCounterpartError as error:
        task.pause(
            f"the condition {str(error)[:100]} has no counterpart, so none carried over; write a `when`"
        )


def _watch_matching_lines(pattern: str, task: TaskBuilder) -> None:
    task.keep_only_lines([pattern], "its condition")
    task.fields["when"] = {"lines": "added"}
    task.note("it watches only the lines that meet its condition, and alerts when one is added or edited")


def _listed(items: object, depth: int) -> _ConditionTest | _ConditionGroup:
    """Parse the newer form of conditions, such as `["or", ["and", ["contains", "$new", "sale"]]]`."""
    match items:
        case ["or" | "and" as word, *parts] if depth < _MAX_DEPTH:
            return _ConditionGroup(
                "any" if word == "or" else "all", [_listed(part, depth + 1) for part in parts]
            )
        case [str(name), str(subject), *operand]:
            return _ConditionTest(name, subject, next(iter(operand), None))
    raise _NoCounterpartError("in an unknown form")


def _nested(node: MonitorOptions, depth: int) -> _ConditionTest | _ConditionGroup:
    if depth > _MAX_DEPTH:
        raise _NoCounterpartError("that nests so deep")
    if node.number("type") == _GROUP or not node.is_set("rule"):
        parts = [_nested(part, depth + 1) for part in node.sections("rules", "a condition")]
        return _ConditionGroup("any" if node.number("op") == _OR else "all", parts)
    test = node.section("rule")
    name = _TESTS.get(int(test.number("type")), f"number {test.text('type')}")
    subject = _SUBJECTS.get(int(node.number("contentType")), _TEXT)
    return _ConditionTest(name, subject, test.section("params").raw("input"))


def _rule(node: _ConditionTest | _ConditionGroup, task: TaskBuilder) -> Rule | None:
    """Convert conditions to a rule, or to None if they always hold."""
    if isinstance(node, _ConditionTest):
        return _test_rule(node, task)
    rules = [_rule(part, task) for part in node.parts]
    if not any(rules) or (node.word == "any" and None in rules):
        return None
    return joined(node.word, list(filter(None, rules)))


def _test_rule(test: _ConditionTest, task: TaskBuilder) -> Rule:
    number = number_of(test.text)
    if test.subject == _ADDED and test.name == "not_is_empty":
        return {"lines": "added"}
    if test.subject == _TEXT and number is not None and test.name.startswith("has_num"):
        task.note("its condition reads the first number of the text, not each; `number` picks another")
        if test.name in _MOVES:
            direction, unit = _MOVES[test.name]
            return {direction: f"{number}{unit}"}
        if side := {"has_num_lt": "below", "has_num_gt": "above"}.get(test.name):
            return {"while": {side: number}}
    if test.subject == _TEXT and (term := _term(test)):
        absent = test.name.startswith("not_") != test.name.endswith("is_empty")
        return {"while": {"disappears" if absent else "appears": term}}
    raise _NoCounterpartError(f"{test.name} on {test.subject}")


def _term(test: _ConditionTest) -> str | None:
    name = test.name.removeprefix("not_")
    if name == "contains" and not test.text.startswith("/"):
        return test.text
    pattern = _ConditionTest(name, test.subject, test.operand).pattern or {
        "is_empty": ".",
        "starts_with": rf"\A{literal(test.text)}",
        "ends_with": rf"{literal(test.text)}\z",
    }.get(name)
    return pattern and f"/{pattern}/"


_SIGNATURES = [re.compile(sign) for sign in (r"\A\s*\{", r'"data"\s*:\s*\[', r'"(uri|client)"\s*:')]


def _recognises(source: ImportSource) -> bool:
    return all(sign.search(source.head) for sign in _SIGNATURES) and '"pageURL"' not in source.head


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    export = parse_options(source.text, "the file")
    if not (monitors := export.items("data")):
        raise InvalidInputError("the export holds no monitors")
    yield ImportLoss(
        "Distill's history and actions stay behind; the tasks alert PAGEBELL_NOTIFY, or their --notify"
    )
    seen: Counter[str] = Counter()
    for number, item in enumerate(monitors, 1):
        try:
            monitor = MonitorOptions(item, "a monitor")
            # An export has no ids, and several monitors may watch one page.
            name = f"{monitor.text('uri')}:{monitor.text('name')}"
            seen[name] += 1
            task = _build_task(monitor)
        except InvalidInputError as error:
            yield ImportEntry(f"monitor {number}", error)
        else:
            yield ImportEntry(f"monitor {number}", task.fields, task.losses, f"distill:{name}:{seen[name]}")


FORMAT = FileFormat("distill", "a Distill export", _recognises, _read)
