"""Name the topics of the bus. A topic has one queue for each of its priorities."""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from pagebell_content.hashing import fingerprint

Priority = Literal["now", "high", "medium", "low"]

WEIGHTS: dict[Priority, int] = {"now": 1000, "high": 16, "medium": 4, "low": 1}
"""Each priority's share of a busy subscriber. None is zero, so none starves."""
MAX_BUNDLE = 32
"""The most messages that a bus may carry as one."""


class Topic(Struct, frozen=True):
    name: str
    priorities: tuple[Priority, ...] = ("medium",)
    ephemeral: bool = False
    """Whether the topic's messages are worthless when old, so that the bus may drop them."""
    bundled: bool = False
    """Whether the topic's messages are numerous and quick to handle, so that they may travel in bundles."""
    temporary: bool = False
    """Whether the bus may remove the topic's queue once nobody uses it. Such a topic is ephemeral too."""

    def queue(self, priority: Priority) -> str:
        is_plain = priority == "medium" and len(self.priorities) < len(WEIGHTS)
        return self.name if is_plain else f"{self.name}.{priority}"

    def bundle(self, priority: Priority) -> int:
        """Return the most messages that may travel as one in the queue of this priority."""
        return MAX_BUNDLE if self.bundled and priority != "now" else 1


RESULTS = Topic("results", ("high", "medium"), bundled=True)
HEARTBEATS = Topic("heartbeats", ephemeral=True)
DEAD = Topic("dead")
"""The topic that rejected messages go to."""


@lru_cache(256)
def check_topic(needs_browser: bool, worker: str | None = None) -> Topic:
    """Return the topic for checks that need a browser, or a worker of one name, or neither."""
    return topic_named(f"checks.{_workers_with(needs_browser, worker)}")


def preview_topic(needs_browser: bool, worker: str | None = None) -> Topic:
    return Topic(f"previews.{_workers_with(needs_browser, worker)}", ephemeral=True, temporary=True)


def _workers_with(browser: bool, name: str | None) -> str:
    kind = "browser" if browser else "any"
    return (
        kind if name is None else f"{kind}.{re.sub('[^A-Za-z0-9]', '-', name)[:40]}-{fingerprint(name)[:8]}"
    )


def topic_named(name: str) -> Topic:
    fixed = {topic.name: topic for topic in (RESULTS, HEARTBEATS, DEAD)}
    return fixed.get(name) or Topic(name, tuple(WEIGHTS), bundled=name.startswith("checks.any"))


def topic_of_queue(queue: str) -> tuple[Topic, Priority]:
    name, _, last = queue.removesuffix(".suspects").rpartition(".")
    for priority in WEIGHTS:
        if priority == last:
            return topic_named(name), priority
    return topic_named(queue.removesuffix(".suspects")), "medium"
