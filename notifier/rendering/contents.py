"""List what a digest has to tell. The alert of a site's round is opened into the events of its pages."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from pagebell_core.records.alert import Alert
from pagebell_core.records.round_report import ReportEntry, RoundReport

TextLoader = Callable[[Alert], Awaitable[tuple[str, str]]]
"""Loads an alert's previous and current text."""

ROUND = "site"
"""The kind of an event whose text is a `RoundReport`."""


class DigestEvent(Struct, frozen=True):
    """One event, or the same edit on several pages of a site."""

    alert: Alert
    load: Callable[[], Awaitable[tuple[str, str]]]
    numbers: range
    """The events of a digest are numbered, so that those left out of a message can be counted."""
    also: Sequence[str] = ()
    of_site: bool = False


class DigestContents(Struct):
    news: list[DigestEvent] = []
    notes: list[str] = []
    unreported: list[int] = []
    """The numbers of the events that a round's report only counts."""
    total: int = 0

    def take_numbers(self, count: int) -> range:
        self.total += count
        return range(self.total - count, self.total)


async def read_contents(members: Sequence[Alert], load: TextLoader) -> DigestContents:
    contents = DigestContents()
    for member in members:
        if member.event.kind != ROUND:
            contents.news.append(DigestEvent(member, partial(load, member), contents.take_numbers(1)))
        elif text := (await load(member))[1]:
            _add_round(contents, member, RoundReport.from_json(text))
        else:
            contents.unreported += contents.take_numbers(1)
    # Entries that share an edit show no reason, which would say this.
    reports = [report for each in contents.news if (report := each.alert.event.model) and report.unjudged]
    contents.notes += dict.fromkeys(f"Some of these are {report.trouble}." for report in reports)
    return contents


def _add_round(contents: DigestContents, alert: Alert, report: RoundReport) -> None:
    for entry in report.entries:
        page = replace(alert, task=entry.label, event=entry.event)
        numbers = contents.take_numbers(entry.pages)
        contents.news.append(DigestEvent(page, partial(_texts, entry), numbers, entry.also, of_site=True))
    missing = sum(report.counts.values()) - sum(entry.pages for entry in report.entries)
    contents.unreported += contents.take_numbers(max(missing, 0))
    contents.notes += report.notes


async def _texts(entry: ReportEntry) -> tuple[str, str]:
    return entry.previous, entry.current
