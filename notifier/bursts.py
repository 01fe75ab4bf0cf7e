"""Decide when a target may have its next message, so that a burst or an outage becomes a few of them.

The first few alerts go out singly. While more keep coming, each message is followed by a longer wait, and
what has come in the meantime goes out together. No I/O and no clock.
"""

import math
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from notifier.providers.registry import is_read_by_a_person
from pagebell_core.alerting.holds import GATHER
from pagebell_core.clock import HOUR, MINUTE, SECOND
from pagebell_core.records.alert import OPERATOR, Alert, OutboxEntry
from pagebell_core.records.target_status import BurstProgress

CHANGE, FAILING, RECOVERED, DIGEST = "change", "failing", "recovered", "digest"
_HEALTH = {
    "task.failing": FAILING,
    "target.failing": FAILING,
    "task.recovered": RECOVERED,
    "target.recovered": RECOVERED,
}

SINGLES = 3
"""How many alerts a person gets one by one before they are combined."""
PROGRAM_SINGLES = 10
"""The same for the health alerts to a program, whose changes are never combined."""
REPEAT = 0.25
"""What a further alert of the same task counts for. A task that is checked often is meant to alert often."""
LONGEST_GATHERING = 2 * MINUTE


class BurstSchedule(Struct, frozen=True):
    waits: Sequence[int]
    """The waits between the messages of a burst. The last one repeats."""
    quiet: int
    """A burst is over when no alert has come for this long."""


_OUTAGE = BurstSchedule((2 * MINUTE, 15 * MINUTE, HOUR), 10 * MINUTE)
SPACINGS = {
    CHANGE: BurstSchedule((30 * SECOND, 2 * MINUTE, 5 * MINUTE), 45 * SECOND),
    FAILING: _OUTAGE,
    RECOVERED: _OUTAGE,
}


def health_of(alert: Alert) -> str | None:
    """Return FAILING or RECOVERED for a health alert, and None for any other."""
    return _HEALTH.get(alert.event.type)


def kind_of(alert: Alert) -> str | None:
    """Name the alerts that this one is paced and combined with, or return None if it always goes alone."""
    if alert.digest_at is not None:
        return DIGEST
    if health := health_of(alert):
        return health
    if alert.event.replay or alert.task.key == OPERATOR.key:
        return None
    return CHANGE if is_read_by_a_person(alert.target) else None


def singles_for(alert: Alert) -> int:
    return SINGLES if is_read_by_a_person(alert.target) else PROGRAM_SINGLES


def note_arrivals(
    paces: dict[str, BurstProgress], due: Iterable[OutboxEntry], now: int
) -> dict[str, BurstProgress]:
    """Note the alerts that no notifier has seen before. After a quiet time they start a new run."""
    kinds = {kind_of(entry.alert) for entry in due if entry.due_at == 0}
    noted = dict(paces)
    for kind, spacing in SPACINGS.items():
        if kind in kinds:
            pace = paces.get(kind, BurstProgress())
            noted[kind] = replace(
                pace if now < pace.seen_at + spacing.quiet else BurstProgress(), seen_at=now
            )
    return noted


def held_until(paces: dict[str, BurstProgress], kind: str) -> int:
    """Return the time of the next message of this kind: after its wait, or once the burst is over."""
    if (pace := paces.get(kind)) is None:
        return 0
    return min(pace.next_at, pace.seen_at + SPACINGS[kind].quiet)


def gathered_at(kind: str, alerts: Sequence[Alert]) -> int:
    """Return how long health alerts wait for others of the same outage. The more there are, the longer."""
    if kind not in (FAILING, RECOVERED):
        return 0
    times = [alert.event.at for alert in alerts]
    return min(max(times) + GATHER * min(len(times), 3), min(times) + LONGEST_GATHERING)


def singles_left(pace: BurstProgress, alert: Alert) -> int:
    return math.ceil(singles_for(alert) - pace.messages)


def after_message(pace: BurstProgress, kind: str, alerts: Sequence[Alert], now: int) -> BurstProgress:
    """Count a message with these alerts. One that combines several ends the single ones."""
    singles, waits = singles_for(alerts[0]), SPACINGS[kind].waits
    if len(alerts) > 1:
        messages, thread = max(pace.messages + 1, singles), None
    else:
        thread = alerts[0].thread
        messages = pace.messages + (REPEAT if thread == pace.thread and pace.messages < singles else 1)
    wait = waits[min(int(messages - singles), len(waits) - 1)] if messages >= singles else 0
    return replace(pace, messages=messages, thread=thread, next_at=now + wait)
