"""The plan of `apply`, for people and as JSON."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from pagebell.cli.output import complain, console, counted, note, safe, warn
from pagebell.operations.files.apply.plan import ApplyPlan
from pagebell.operations.files.apply.steps import Action, ApplyStep, FieldDifference, label_of
from pagebell_core.ids import id_text
from pagebell_core.task.documents import plain

SHOWN_ADDITIONS = 100
"""Only additions are cut short: a change or a removal is never applied unseen."""
SHOWN_ERRORS = 50

_LOOKS: dict[Action, tuple[str, str]] = {
    "add": ("+", "green"),
    "change": ("~", "yellow"),
    "remove": ("-", "red"),
}


def show_plan(plan: ApplyPlan, aside: bool = False) -> None:
    """`aside` puts it on standard error."""
    out = console(errors=aside)
    for line, style in _lines(plan):
        out.print(safe(line), style=style, soft_wrap=True)
    _show_warnings(plan)
    counts = Counter(step.action for step in plan.steps)
    if parts := [f"{counts[action]:,} to {action}" for action in _LOOKS if counts[action]]:
        out.print(f"Plan: {', '.join(parts)}, {plan.unchanged:,} unchanged.", style="bold")
    else:
        out.print(f"Nothing to change: {counted(plan.unchanged, 'task')} as in the file.")


def _lines(plan: ApplyPlan) -> Iterator[tuple[str, str | None]]:
    additions = 0
    for step in plan.steps:
        additions += step.action == "add"
        if step.action != "add" or additions <= SHOWN_ADDITIONS:
            sign, style = _LOOKS[step.action]
            fields = [f"    {each.field}: {_values(step, each)}" for each in step.differences()]
            yield f"{sign} {_title(step)}", style
            if fields:
                yield "\n".join(fields), None
    if additions > SHOWN_ADDITIONS:
        yield f"+ {additions - SHOWN_ADDITIONS:,} more; --json lists them all", "green"
    for document in plan.strays:
        yield f"? {label_of(document)} has left the file; --prune removes it", None


def show_errors(plan: ApplyPlan, file: str) -> None:
    for place, cause in plan.errors[:SHOWN_ERRORS]:
        complain(f"{file}, {place}: {cause}")
    note(f"{counted(len(plan.errors), 'invalid task')}; nothing was written.")


def plan_as_json(plan: ApplyPlan, applied: bool) -> dict[str, object]:
    steps = [] if plan.errors else plan.steps
    strays = [] if plan.errors else plan.strays
    return {
        "applied": applied,
        **{action: [_as_json(step) for step in steps if step.action == action] for action in _LOOKS},
        "unchanged": plan.unchanged,
        "strays": [{"id": id_text(each.key), "name": label_of(each)} for each in strays],
        "errors": [{"place": place, "message": cause} for place, cause in plan.errors],
        "warnings": [{"place": place, "message": cause} for place, cause in plan.warnings],
    }


def _as_json(step: ApplyStep) -> dict[str, object]:
    fields = [{"field": each.field, "old": each.old, "new": each.new} for each in step.differences()]
    return {"id": id_text(step.key), "name": step.label, "fields": fields}


def _title(step: ApplyStep) -> str:
    if step.action == "add":
        return step.label
    title = f"{step.label} ({id_text(step.key)})"
    return f"{title}, with its history" if step.action == "remove" else title


def _values(step: ApplyStep, difference: FieldDifference) -> str:
    old, new = (
        "(none)" if value is None else json.dumps(value, ensure_ascii=False, default=plain)
        for value in (difference.old, difference.new)
    )
    if step.action == "add":
        return new
    return f"{new} (another credential)" if old == new else f"{old} → {new}"


def _show_warnings(plan: ApplyPlan) -> None:
    places = defaultdict(list)
    for place, warning in plan.warnings:
        places[warning].append(place)
    for warning, (first, *more) in places.items():
        warn(f"{first}{f' and {len(more):,} more' if more else ''}: {warning}")
