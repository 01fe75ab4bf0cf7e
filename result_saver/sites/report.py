"""Add up what the pages of a round found, and write the report for people."""

from collections import Counter, defaultdict
from collections.abc import Collection

from msgspec.structs import replace

from pagebell_core.clock import NEVER
from pagebell_core.masking import mask_urls
from pagebell_core.records.alert import TaskLabel
from pagebell_core.records.round_report import VERBS, ReportEntry, RoundReport, in_words
from pagebell_core.records.site_state import PageEvent, PageState
from pagebell_core.records.state import TaskState
from pagebell_core.store.blob_loading import load_text
from pagebell_core.store.ports import Blobs

MAX_ENTRIES = 300
"""How many entries of each type of event a report has. Further pages are only counted."""
MAX_ALSO = 50
MAX_REASON = 200
MAX_TEXT_LENGTH = 4_000_000
"""The texts of one report together have at most so many characters."""


class ReportWriter:
    """Collects the events that one route's rules let through, and tells the same edit once."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._entries: defaultdict[str, dict[object, ReportEntry]] = defaultdict(dict)

    def add(self, label: TaskLabel, found: PageEvent) -> None:
        event = found.event
        self.counts[event.type] += 1
        entries, name = self._entries[event.type], found.edit or (label.key, event.at)
        if first := entries.get(name):
            entries[name] = replace(first, also=(*first.also, label.url)[:MAX_ALSO], pages=first.pages + 1)
        elif len(entries) < MAX_ENTRIES:
            entries[name] = ReportEntry(label=label, event=event)

    async def write(self, blobs: Blobs, notes: tuple[str, ...]) -> RoundReport:
        entries, room = [], MAX_TEXT_LENGTH
        for name in VERBS:
            for entry in sorted(self._entries[name].values(), key=lambda each: (-each.pages, each.label.url)):
                full = await _with_texts(blobs, entry) if room > 0 else entry
                length = len(full.previous) + len(full.current)
                entries.append(full if length <= room else entry)
                room -= length * (length <= room)
        return RoundReport(entries=tuple(entries), counts=dict(self.counts), notes=notes)


async def _with_texts(blobs: Blobs, entry: ReportEntry) -> ReportEntry:
    event = entry.event
    if event.type in ("page.added", "page.removed"):
        return entry
    previous, current = [
        await load_text(blobs, entry.label.key, version.text_hash if version else None) or ""
        for version in (event.previous, event.current)
    ]
    return replace(entry, previous=previous, current=current)


class RoundTotals:
    """What the pages' states say at the end of a round."""

    def __init__(self, site: TaskLabel, time: int, told: int, routes: Collection[str]) -> None:
        self.outcomes: Counter[str] = Counter()
        self.watched = 0
        self.failing = 0
        self.read = 0
        self.first_failure = ""
        self.title = ""
        """The title of the page with the shortest address, which names the site."""
        self._shortest = NEVER
        self.reports = {route: ReportWriter() for route in routes}
        self._site = site
        self._time = time
        self._told = told
        self._urls: list[str] = []
        self._changes: list[str] = []

    def add(self, state: TaskState) -> None:
        if (page := state.page) is None:
            return
        url = mask_urls(page.url)
        if page.presence == "present":
            self.watched += 1
            if len(url) < self._shortest:
                self._shortest, self.title = len(url), state.title
            self._urls.append(url)
        if page.visit.round == self._time:
            self.outcomes[page.visit.outcome or ""] += 1
            self.read += page.visit.has_read
            if page.visit.outcome == "changed" and state.outcome:
                self._changes.append(f"Changed {url}: {state.outcome.reason[:MAX_REASON]}")
            if page.visit.outcome in ("failed", "doubted"):
                self.failing += 1
                cause = (
                    state.outcome.reason if state.outcome and page.visit.outcome == "failed" else "it is gone"
                )
                self.first_failure = min(self.first_failure or "~", f"{url}: {cause}")
        if page.events and page.visit.round > self._told:
            self._report(state, page)

    def _report(self, state: TaskState, page: PageState) -> None:
        label = replace(
            self._site,
            key=state.key,
            alias="",
            url=mask_urls(page.url),
            title=state.title,
            site=self._site.key,
        )
        for found in page.events:
            for route, report in self.reports.items():
                if found.event.routes is None or route in found.event.routes:
                    report.add(label, found)

    @property
    def changes(self) -> str:
        """The pages that were added, removed and changed, in words, whatever the rules make of them."""
        return in_words({f"page.{name}": self.outcomes[name] for name in ("added", "removed", "changed")})

    @property
    def text(self) -> str:
        """The site's baseline: the addresses of its pages."""
        return "\n".join(sorted(self._urls))

    @property
    def row_text(self) -> str:
        """The text of the round's row. Its diff with the last baseline has a line for each page with news."""
        return "\n".join([*sorted(self._urls), *sorted(self._changes)])
