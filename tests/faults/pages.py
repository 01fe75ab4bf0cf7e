"""The watched pages, which are also the oracle.

A page moves on only once the store has recorded its text, so no change can slip between two checks,
and every move must be alerted exactly once to each target.
"""

import random
from bisect import bisect_left
from dataclasses import dataclass, field

from pagebell_content.hashing import sha256
from pagebell_core.ids import key_of
from tests.support.site import Response

PERIOD = 1000
"""Every page is due on each whole second."""


@dataclass
class ChangingPage:
    name: str
    rng: random.Random
    engine: str = "http"
    targets: tuple[str, ...] = ("webhook",)
    texts: list[str] = field(default_factory=lambda: ["text-0"])
    """All that it has shown. Change n leads from `texts[n - 1]` to `texts[n]`."""
    recorded_by: list[int] = field(default_factory=list)
    """For each text that it has left, the number of a check that saw it."""
    fetches: list[int] = field(default_factory=list)
    stays_until: int | None = None
    """The number of the last check that is to see the present text."""

    @property
    def key(self):
        return key_of(self.name)

    @property
    def changes(self):
        return len(self.texts) - 1

    def is_recorded_in(self, row):
        return row.text_hash == sha256(self.texts[-1].encode())

    def seen_in(self, row):
        """Some texts stay for a second check, in which only the noise differs."""
        if self.stays_until is None:
            self.stays_until = row.sequence + (self.rng.random() < 0.3)
        if row.sequence >= self.stays_until:
            self.stays_until = None
            self.change_text(row)

    def change_text(self, row):
        """Every page starts with A→B→A→B, and later goes back to its last text half of the time."""
        back = self.changes in (1, 2) or (self.changes > 2 and self.rng.random() < 0.5)
        self.recorded_by.append(row.sequence)
        self.texts.append(self.texts[-2] if back else f"text-{len(self.texts)}")

    def change_found_by(self, sequence):
        """The only change that the check of this number can have found; 0 for the baseline."""
        return bisect_left(self.recorded_by, sequence)


class ChangingSite:
    def __init__(self, server, clock, seed, pages, rendered):
        self.pages = [
            ChangingPage(
                f"page-{n}",
                random.Random(f"{seed}/{n}"),
                "browser" if n < rendered else "http",
                ("webhook", "mail") if n % 3 == 0 else ("webhook",),
            )
            for n in range(pages)
        ]
        self.changing = True
        self.latest = {}
        """By page name, its newest history row."""
        self._server = server
        self._clock = clock
        for page in self.pages:
            server.handle(f"/{page.name}", lambda _, page=page: self._show(page))

    @property
    def changes(self):
        return sum(page.changes for page in self.pages)

    def tasks(self, addresses):
        return [
            {
                "_id": page.name,
                "pageURL": self._server.url(f"/{page.name}"),
                "cssSelector": "main",
                "cronSyntax": "* * * * * *",
                "engine": page.engine,
                "notify": [addresses[target] for target in page.targets],
                "extra": {"alias": page.name},
            }
            for page in self.pages
        ]

    async def advance(self, history):
        for page in self.pages:
            for row in await history.latest(page.key, 1):
                self.latest[page.name] = row
                if self.changing and page.is_recorded_in(row):
                    page.seen_in(row)

    def is_recorded(self, page):
        return page.name in self.latest and page.is_recorded_in(self.latest[page.name])

    def _show(self, page):
        page.fetches.append(self._clock())
        noise = f"<footer>Visitor {len(page.fetches)}</footer>"
        return Response(f"<!doctype html><title>{page.name}</title><main>{page.texts[-1]}</main>{noise}")
