"""The topics of the bus. A topic has one queue for each of its priorities."""

import re
from dataclasses import dataclass
from typing import Literal

from pagebell_core.ids import digest

Priority = Literal["now", "high", "medium", "low"]

WEIGHTS: dict[Priority, int] = {"now": 1000, "high": 16, "medium": 4, "low": 1}
"""Each priority's share of a busy subscriber. None is zero, so none starves."""


@dataclass(frozen=True, slots=True)
class Topic:
    name: str
    priorities: tuple[Priority, ...] = ("medium",)
    fleeting: bool = False
    """Its messages are worthless when old, so the bus may drop them."""

    def queue(self, priority: Priority) -> str:
        return f"{self.name}.{priority}" if len(self.priorities) > 1 else self.name


RESULTS = Topic("results")
HEARTBEATS = Topic("heartbeats", fleeting=True)
DEAD = Topic("dead")
"""Where rejected messages go."""


def check_topic(needs_browser: bool, worker: str | None = None) -> Topic:
    """The checks that only a worker with a browser, or only workers of one name, may take."""
    name = "checks.browser" if needs_browser else "checks.any"
    if worker is not None:
        name += f".{re.sub('[^A-Za-z0-9]', '-', worker)[:40]}-{digest(worker)[:8]}"
    return topic_named(name)


def topic_named(name: str) -> Topic:
    return {topic.name: topic for topic in (RESULTS, HEARTBEATS, DEAD)}.get(name) or Topic(
        name, tuple(WEIGHTS)
    )


def topic_of_queue(queue: str) -> tuple[Topic, Priority]:
    name, _, last = queue.removesuffix(".suspects").rpartition(".")
    for priority in WEIGHTS:
        if priority == last:
            return topic_named(name), priority
    return topic_named(queue.removesuffix(".suspects")), "medium"
