"""Debounce, quiet hours, snooze and digests: an alert waits in its task's state until its time.

While it waits, later changes merge into it. Merging and releasing are writes of that one state, so a crash
can neither lose a held alert nor send it twice. No I/O and no clock.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.focus.outline import ChangeOutline
from pagebell_core.clock import SECOND
from pagebell_core.records.alert import Alert, HeldAlert, TextVersion
from pagebell_core.records.model import merged_gates
from pagebell_core.records.state import TaskState
from pagebell_core.task.model import WatchTask
from pagebell_core.task.rule import Rule
from pagebell_core.task.schedule import OFF, next_time
from pagebell_core.task.target import Target

GATHER = 5 * SECOND
"""How long a digest waits for the other tasks that are released at the same time."""
MAX_HELD = 1000
MAX_HELD_BYTES = 4 * 1024 * 1024
"""A state must fit into one document. Past either limit the oldest alerts go out early."""


class TextChange(Struct, frozen=True):
    """A change that a check found, whether or not it alerts."""

    previous: TextVersion
    current: TextVersion
    outline: ChangeOutline | None = None
    minor: bool = False


def may_hold(state: TaskState, task: WatchTask, targets: Iterable[Target], now: int) -> bool:
    """Tell whether an alert of the task waits, or whether its settings could make one wait."""
    waits = [task.extra.alert_debounce, task.digest, task.quiet_hours, task.snooze_end > now]
    waits += (wait for each in targets for wait in (each.debounce, each.digest, each.quiet_hours))
    return bool(state.held) or any(wait and wait != OFF for wait in waits)


def offer(state: TaskState, task: WatchTask, alert: Alert, now: int) -> TaskState:
    """Add the alert to the state, to be sent now or held until its time."""
    if (index := _continued_by(state.held, alert)) is not None:
        return state.hold([*state.held[:index], _merged(state.held[index], alert), *state.held[index + 1 :]])
    earliest = max(now, state.debounce_until.get(alert.target.key, 0))
    held = _timed(HeldAlert(alert=alert, earliest=earliest, release_at=0), task, now)
    # A target gets its alerts in order, so earlier ones are released no later than this one.
    ahead = [
        replace(each, earliest=min(each.earliest, earliest), release_at=min(each.release_at, held.release_at))
        if each.alert.thread == alert.thread
        else each
        for each in state.held
    ]
    return release(state.hold([*ahead, held]), now)


def follow(
    state: TaskState, change: TextChange, rules: Mapping[str, Rule | None]
) -> tuple[TaskState, set[str]]:
    """Bring the held changes up to date with a new one, whether or not that one alerts.

    `rules` has the rule of each target that the task still has.
    Also returns the threads for which the page has gone back, so that no alert is needed.
    """
    held, undone = [], set()
    # Only a target's last alert is extended. An earlier one would report the new change a second time.
    last = {each.alert.thread: each for each in state.held if each.alert.target.key in rules}
    for each in state.held:
        event = each.alert.event
        grows = last.get(each.alert.thread) is each
        if grows and event.current and event.current.content == change.previous.content:
            rule = rules[each.alert.target.key]
            is_back = event.previous and event.previous.content == change.current.content
            if not (is_back or (event.outline and event.outline.is_undone_by(change.outline))):
                outline = event.outline and change.outline and event.outline.joined(change.outline)
                count = event.changes + (not change.minor)
                event = replace(event, current=change.current, changes=count, outline=outline)
            elif not (rule and rule.remembers_texts):  # Such a rule would be silent if the text came again.
                undone.add(each.alert.thread)
                continue
        held.append(replace(each, alert=replace(each.alert, event=event)))
    return state.hold(held), undone


def retime(state: TaskState, task: WatchTask, now: int) -> TaskState:
    """Apply the present settings of the task and its targets to what is held."""
    if not state.held:
        return state
    targets = {single.key: single for target in reversed(task.notify) for single in target.split()}
    held = []
    for each in state.held:
        target = targets.get(each.alert.target.key, each.alert.target)
        held.append(_timed(replace(each, alert=replace(each.alert, target=target)), task, now))
    return state.hold(held)


def release(state: TaskState, now: int, everything: bool = False) -> TaskState:
    """Move the held alerts whose time has come to those that are committed for sending."""
    if not state.held:
        return state
    alerts, kept = [], []
    debounce_until = {key: until for key, until in state.debounce_until.items() if until > now}
    early = len(state.held) if everything else _overflow(state.held)
    for index, each in enumerate(state.held):
        if index >= early and each.release_at > now:
            kept.append(each)
            continue
        alerts.append(replace(each.alert, digest_at=now + GATHER if each.digested else None))
        if each.debounce:
            debounce_until[each.alert.target.key] = now + each.debounce
    return state.hold(kept).commit_alerts(alerts, debounce_until)


def _overflow(held: Sequence[HeldAlert]) -> int:
    """Count the oldest alerts that do not fit within the limits."""
    sizes = accumulate(len(each.pack()) for each in reversed(held[-MAX_HELD:]))
    return len(held) - sum(size <= MAX_HELD_BYTES for size in sizes)


def _continued_by(held: Sequence[HeldAlert], alert: Alert) -> int | None:
    """Find the target's last held alert, if `follow` has already extended it to this alert's text."""
    index = max((n for n, each in enumerate(held) if each.alert.thread == alert.thread), default=None)
    if index is None or alert.event.current is None:
        return None
    return index if held[index].alert.event.current == alert.event.current else None


def _merged(held: HeldAlert, alert: Alert) -> HeldAlert:
    old = held.alert.event
    # A found word remains the subject of the alert, whatever else changes.
    leading = old if old.words and not alert.event.words else alert.event
    words = tuple(dict.fromkeys(old.words + alert.event.words))
    event = replace(
        leading,
        at=alert.event.at,
        previous=old.previous,
        current=old.current,
        changes=old.changes,
        outline=old.outline,
        words=words,
        items=old.items and alert.event.items and tuple(dict.fromkeys(old.items + alert.event.items)),
        gates=merged_gates(old.gates, alert.event.gates),
    )
    return replace(held, alert=replace(alert, event=event))


def _debounce(alert: Alert, task: WatchTask) -> int:
    if alert.event.current is None:  # Health alerts are not debounced.
        return 0
    return task.extra.alert_debounce if alert.target.debounce is None else alert.target.debounce


def _timed(held: HeldAlert, task: WatchTask, now: int) -> HeldAlert:
    target, debounce = held.alert.target, _debounce(held.alert, task)
    # The period may have begun under a longer debounce than today's.
    held = replace(held, debounce=debounce, earliest=min(held.earliest, now + debounce))
    time = max(held.earliest, task.snooze_end)
    if (digest := target.digest or task.digest or OFF) != OFF:
        return replace(held, release_at=next_time(digest, task.timezone, time), digested=True)
    if (hours := target.quiet_hours or task.quiet_hours or OFF) != OFF:
        start, end = (next_time(each, task.timezone, max(time, now)) for each in hours.split("-"))
        time = end if end < start else time
    return replace(held, release_at=time, digested=False)
