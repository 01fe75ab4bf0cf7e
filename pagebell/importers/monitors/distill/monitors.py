"""One of Distill's monitors as a task."""

from pagebell.importers.monitors.distill.conditions import carry_conditions, javascript_pattern
from pagebell.importers.monitors.options import MonitorOptions
from pagebell.importers.monitors.patterns import with_groups
from pagebell.importers.monitors.selectors import select_any
from pagebell.importers.monitors.task_builder import TaskBuilder, duration

_PAGE = 2
_READ_WHOLE = {1: "text", 3: "JSON", 4: "XML", 5: "a feed", 7: "a PDF", 9: "JSON"}
_RUNNING = (0, 10, 20, 40)
_NEVER = 30 * 86400
"""An interval of this many seconds or more stands for "never"."""
_RECORDS = (
    "id",
    "ts",
    "ts_data",
    "ts_mod",
    "ts_view",
    "text",
    "err",
    "client_id",
    "user_id",
    "datasource_id",
)
_ACCESS = {"macro": "steps", "macro_id": "steps", "session_id": "login", "proxy_id": "proxy"}


def draft_of(monitor: MonitorOptions) -> TaskBuilder:
    """Raises InvalidInputError."""
    draft = TaskBuilder(monitor.text("uri"))
    tags = [
        MonitorOptions(tag if isinstance(tag, dict) else {"name": tag}, "a tag")
        for tag in monitor.items("tags")
    ]
    draft.name(monitor.text("name"), [tag.text("name") for tag in tags])
    if monitor.number("state") not in _RUNNING:
        draft.fields["paused"] = True
    _carry_schedule(monitor.embedded("schedule"), draft)
    _carry_config(monitor.embedded("config"), int(monitor.number("content_type")) or _PAGE, draft)
    carry_conditions(monitor, draft)
    for key, field in _ACCESS.items():
        if monitor.is_set(key):
            draft.lose(f"its {key.removesuffix('_id')} did not carry over; write it as {field}")
    if monitor.is_set("actions"):
        draft.note("its actions are left out; name its targets with --notify")
    monitor.skip(*_RECORDS)
    draft.note_unknown(monitor)
    return draft


def _carry_schedule(schedule: MonitorOptions, draft: TaskBuilder) -> None:
    kind, params = schedule.text("type"), schedule.section("params")
    if kind == "INTERVAL":
        if 0 < (interval := params.number("interval")) < _NEVER:
            draft.set("every", duration(interval), "the interval")
        else:
            draft.fields["paused"] = True
    elif kind == "RANDOM":
        middle = duration((params.number("min") + params.number("max")) // 2)
        if draft.set("every", middle, "the interval"):
            draft.note(f"it is checked every {middle}, the middle of its random interval")
    elif kind == "CRON":
        draft.set("cronSyntax", params.text("expr"), "the schedule")
        if isinstance(zone := params.raw("tz"), str) and zone:
            draft.set("timezone", zone, "the schedule's time zone")
        else:
            draft.note("its cron line follows PAGEBELL_TIMEZONE; name your own zone with --timezone")
    elif kind:
        draft.lose(f"the schedule {kind[:100]!r} has no counterpart; choose an interval with --every")


def _carry_config(config: MonitorOptions, content_type: int, draft: TaskBuilder) -> None:
    if content_type != _PAGE:
        draft.fields["engine"] = "http"
        if content_type not in _READ_WHOLE:
            draft.lose(
                "it watched a kind of source that Pagebell does not know; see what `pagebell check` reads"
            )
    else:
        _carry_selections([MonitorOptions(item, "a selection") for item in config.items("selections")], draft)
    if config.text("dataAttr") == "data":
        draft.fields["output"] = "source"
    elif config.flag("includeScript") | config.flag("includeStyle"):
        draft.lose('scripts and styles are no part of the text; select them, or set output to "source"')
    if pattern := javascript_pattern(config.raw("regexp")):
        draft.add("extract", [with_groups(pattern)], "the regular expression")
    if config.flag("ignoreEmptyText", default=True):
        draft.fields.setdefault("extra", {})["minLength"] = 1
    elif "cssSelector" in draft.fields:
        draft.fields["allowMissing"] = True
    if timeout := config.number("timeout"):
        draft.set("timeout", duration(timeout), "the time-out", vital=False)
    config.skip("includeScript", "includeStyle")
    for key in config.unread():  # Such as the request and the fields of a JSON monitor.
        draft.lose(f"{key[:100]!r} of its config did not carry over; see what `pagebell check` reads")


def _carry_selections(selections: list[MonitorOptions], draft: TaskBuilder) -> None:
    if len(selections) > 1:
        draft.lose("only the first of its pages carried over; add a task for each of the others")
    for selection in selections[:1]:
        # Left open, `auto` starts a browser only if the page turns out to need one.
        if not selection.flag("dynamic", default=True):
            draft.fields["engine"] = "http"
        elif delay := selection.number("delay"):
            draft.add_steps([{"wait": duration(delay)}], "the delay")
        selection.skip("delay")
        frames = [MonitorOptions(item, "a frame") for item in selection.items("frames")]
        if any(frame.number("index") and frame.is_set("includes") for frame in frames):
            draft.lose(
                "it selects inside a frame; start the selector with the frame's id, as in `#shop .price`"
            )
        includes, excludes = (
            [
                selector
                for frame in frames
                for item in frame.items(key)
                for selector in _selectors(item, draft)
            ]
            for key in ("includes", "excludes")
        )
        select_any(draft, includes, "a selection")
        draft.add("remove", excludes, "a deselection")
        draft.note_unknown(selection)


def _selectors(item: object, draft: TaskBuilder) -> list[str]:
    """One for the element's text, and one for each attribute that is watched."""
    pick = MonitorOptions(item, "a selector")
    kind, expression = pick.text("type"), pick.text("expr").strip()
    if kind not in ("css", "xpath"):
        draft.lose(f"a selector of the type {kind[:100]!r} is not run; write it as CSS or XPath")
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
            draft.lose(
                f"the field {name[:100]!r} cannot be watched; select an attribute, as in `a::attr(href)`"
            )
    return selectors or [element]
