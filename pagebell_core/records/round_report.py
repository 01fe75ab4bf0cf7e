"""What one round of a site found, as people are told it. It is the text of a `site.changed` event."""

from pagebell_content.record import Record
from pagebell_core.records.alert import Event, TaskLabel

VERBS = {
    "page.added": "added",
    "page.removed": "removed",
    "page.changed": "changed",
    "word.found": "with a watched word",
    "task.failing": "failing",
    "task.recovered": "recovered",
}


def in_words(counts: dict[str, int]) -> str:
    """Word the counts of pages by type of event, as in "1 page added, 2 changed"."""
    found = [(counts[name], verb) for name, verb in VERBS.items() if counts.get(name)]
    return ", ".join(
        f"{pages(count) if index == 0 else f'{count:,}'} {verb}" for index, (count, verb) in enumerate(found)
    )


def pages(count: int) -> str:
    return f"{count:,} page{'s' * (count != 1)}"


class ReportEntry(Record, frozen=True, kw_only=True):
    """An event of one page, or the same edit on several."""

    label: TaskLabel
    event: Event
    previous: str = ""
    current: str = ""
    """The event's texts. Both are empty once the report has no room for them, and the reason must do."""
    also: tuple[str, ...] = ()
    """The addresses of the first other pages that have the same edit."""
    pages: int = 1


class RoundReport(Record, frozen=True, kw_only=True):
    entries: tuple[ReportEntry, ...]
    counts: dict[str, int]
    """How many pages had each type of event, including those for which `entries` has no room."""
    notes: tuple[str, ...] = ()
