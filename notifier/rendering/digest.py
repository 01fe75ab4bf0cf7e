"""Render several alerts to one target as one message, which accounts for every one of them."""

import asyncio
from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from notifier.provider import Message
from notifier.rendering.contents import DigestEvent, TextLoader, read_contents
from notifier.rendering.fitting import one_line
from notifier.rendering.grouping import edit_key, group_alerts
from notifier.rendering.message import (
    MAX_LINES,
    AlertSection,
    ComparedTexts,
    compare_texts,
    name_of,
    section_of,
    write_message,
)
from notifier.rendering.payload import MinorCount, build_digest_payload
from pagebell_content.summary.passages import Passage
from pagebell_content.summary.text import leading
from pagebell_core.ids import task_path
from pagebell_core.records.alert import Alert

MAX_DETAILED = 30
MAX_LISTED = 100
"""The first entries show their diff, and the rest one line. This keeps a mail under Gmail's 100 KB."""
MAX_NAMED = 50
"""How many pages an entry names, of those that share an edit or a failure. Many entries share this room."""
MAX_SHORT_NAME = 50
MAX_KEPT_CHARACTERS = 4_000_000
"""A digest keeps so much of the texts that it has compared. Any others are loaded again for their entries."""

_ORDER = ("page.added", "page.removed", "task.failing", "task.recovered")
"""Changes come first, and then these."""
_TITLES = {
    "page.changed": "The same edit on {:,} pages",
    "task.failing": "{:,} tasks are failing",
    "task.recovered": "{:,} tasks work again",
}


class PageLink(Struct, frozen=True):
    name: str
    url: str
    details: str
    """The dashboard's page about the alert."""


class DigestEntry(Struct, frozen=True):
    """One alert, or what several have in common."""

    section: AlertSection
    """How the first of the alerts is shown."""
    count: int
    pages: Sequence[PageLink]

    @property
    def title(self) -> str:
        if self.count == 1:
            return self.section.name
        return _TITLES.get(self.section.alert.event.type, "{:,} pages").format(self.count)

    def line(self, linked: bool) -> str:
        link = f"\n{self.pages[0].details}" if linked else ""
        names = one_line(", ".join(page.name or page.url for page in self.pages), 2 * MAX_SHORT_NAME)
        whose = f" ({names})" if self.count > 1 else ""
        return f"{one_line(self.title, MAX_SHORT_NAME)}{whose}: {self.section.headline}{link}"


@dataclass(frozen=True, slots=True, kw_only=True)
class DigestMessage(Message):
    entries: Sequence[DigestEntry]
    holders: Sequence[Sequence[int]]
    """The numbers of the events in every group, also in those for which no entry had room."""
    notes: Sequence[str]
    dashboard: str

    def fitted(self, fits: Callable[[str], bool], heading: str = "", linked: bool = True) -> str:
        """Write the digest for a service with little room. It ends by saying what it had to leave out.

        Every change gets a line before any gets its link. Without `linked` the text holds no address.
        """
        count = len(self.entries)
        candidates = [f"{heading}\n{self.text.strip()}".strip(), self._short(heading, count, True, True)]
        if whole := linked and next(filter(fits, candidates), ""):
            return whole
        cut = bisect_left(
            range(count), True, key=lambda n: fits(self._short(heading, count - n, False, linked))
        )
        texts = [
            self._short(top, count - cut, False, link) for link in (linked, False) for top in (heading, "")
        ]
        return next(filter(fits, texts), texts[-1])

    def where(self, linked: bool) -> str:
        return f"at {self.dashboard}/" if linked else "in Pagebell's inbox"

    def _short(self, heading: str, count: int, each_linked: bool, linked: bool) -> str:
        more = untold(self.holders, count)
        where = self.where(linked)
        end = f"… and {more:,} more {where}" if more else f"Details {where}" * (linked and not each_linked)
        lines = [
            heading,
            *self.notes[:count],
            *(entry.line(each_linked) for entry in self.entries[:count]),
            end,
        ]
        return "\n".join(filter(None, lines))


def untold(holders: Sequence[Sequence[int]], shown: int) -> int:
    """Count the events of which something is left out when only the first groups are shown."""
    return len({member for members in holders[shown:] for member in members})


class _ComparisonCache:
    """Loads and compares each event's texts once, as far as they fit in MAX_KEPT_CHARACTERS."""

    def __init__(self) -> None:
        self._kept: dict[range, ComparedTexts] = {}
        self._room = MAX_KEPT_CHARACTERS

    async def get(self, news: DigestEvent) -> ComparedTexts:
        if (compared := self._kept.get(news.numbers)) is None:
            previous, current = await news.load()
            compared = await asyncio.to_thread(compare_texts, news.alert.event, previous, current)
            if (length := len(previous) + len(current)) <= self._room:
                self._kept[news.numbers] = compared
                self._room -= length
        return compared


async def render_digest(
    alert: Alert, members: Sequence[Alert], load: TextLoader, dashboard: str, minor: MinorCount | None = None
) -> DigestMessage:
    """Render the digest `alert`.

    The alert of a site's round stands for the events of its pages, and is its own member when sent alone.
    """
    contents = await read_contents(members, load)
    news, cache = contents.news, _ComparisonCache()
    keys = []
    events: list[dict[str, Any]] = []
    for each in news:
        compared = await cache.get(each)
        keys.append(await asyncio.to_thread(_keys, each, compared.passages))
        if len(events) < MAX_LINES:
            share = min(len(news), MAX_LINES)
            events.append((await asyncio.to_thread(section_of, each.alert, compared, share)).payload)
    groups = [([news[index] for index in group.members], group.keys) for group in group_alerts(keys)]
    groups.sort(key=lambda group: _rank(group[0]))
    parts = min(len(groups), MAX_DETAILED)
    entries = [await _entry(*group, cache, dashboard, parts) for group in groups[:MAX_LISTED]]
    payload = build_digest_payload(alert, events, contents.total, minor)
    subject = alert.event.reason
    if minor and minor.count:
        subject += f", and {minor.count:,}{'+' * minor.more} minor change{'s' * (minor.count > 1)}"
        alert = replace(alert, event=replace(alert.event, reason=f"{subject} that sent no alert"))
    holders = [[number for each in group for number in each.numbers] for group, _ in groups]
    holders.append(contents.unreported)
    values: dict[str, Any] = {
        "detailed": entries[:MAX_DETAILED],
        "listed": entries[MAX_DETAILED:],
        "more": untold(holders, len(entries)),
        "notes": contents.notes,
        "dashboard": dashboard,
    }
    written = write_message("digest", alert, name_of(alert), subject, values)
    return DigestMessage(
        **written,
        payload=payload,
        entries=entries,
        holders=holders,
        notes=contents.notes,
        dashboard=dashboard,
    )


def _rank(group: Sequence[DigestEvent]) -> tuple[int, int]:
    kind = group[0].alert.event.type
    return _ORDER.index(kind) if kind in _ORDER else -1, sum(len(each.numbers) for each in group)


def _keys(news: DigestEvent, passages: Sequence[Passage]) -> set[Hashable]:
    """Return what the news may have in common with others. Prices, lists and pictures are each told."""
    event = news.alert.event
    if event.type in ("task.failing", "task.recovered"):
        return {(event.type, event.error and event.error.kind)}
    if event.type != "page.changed" or event.kind != "text" or not (event.previous and event.current):
        return set()
    if event.previous.screenshot_hash != event.current.screenshot_hash:
        return set()
    return set(map(edit_key, leading(passages) if news.of_site else passages))


async def _entry(
    group: Sequence[DigestEvent],
    keys: Collection[Hashable],
    cache: _ComparisonCache,
    dashboard: str,
    parts: int,
) -> DigestEntry:
    count = sum(len(each.numbers) for each in group)

    def pick(passages: list[Passage]) -> list[Passage]:
        told = [passage for passage in passages if not keys or edit_key(passage) in keys]
        # The heading above a shared edit is that of one page only.
        return told if count == 1 else [replace(passage, heading="") for passage in told]

    section = await asyncio.to_thread(section_of, group[0].alert, await cache.get(group[0]), parts, pick)
    named = min(MAX_NAMED, 5 * MAX_DETAILED // parts)
    pages = [
        PageLink(name_of(each.alert), each.alert.task.url, _details(each.alert, dashboard))
        for each in group[:named]
    ]
    pages += [PageLink("", url, url) for url in group[0].also[: named - len(pages)]]
    return DigestEntry(section, count, pages)


def _details(alert: Alert, dashboard: str) -> str:
    """Return the address of the alert's diff, or of its task if it has none."""
    previous, current = alert.event.previous, alert.event.current
    task = dashboard + task_path(alert.task.key)
    if not alert.task.url:
        return f"{dashboard}/system"
    return f"{task}/between/{previous.finish_time}/{current.finish_time}" if previous and current else task
