"""List a task's checks newest first, with runs of the same outcome folded into one entry."""

from msgspec import Struct
from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.history.rows import copy_out_leftovers
from pagebell_core.clock import NEVER
from pagebell_core.records.history import HistoryRow, Verdict

ENTRIES = 20
MAX_ROWS = 2000
"""A longer run continues on the next page."""
MAX_VERSIONS = 50
_BATCH = 40
_VERSION_BATCH = 10


class TimelineEntry(Struct):
    """One check, or a run of checks with the same outcome."""

    newest: HistoryRow
    oldest: HistoryRow
    count: int = 1

    def continues_with(self, row: HistoryRow) -> bool:
        if row.verdict != self.newest.verdict or row.verdict in ("baseline", "changed"):
            return False
        return row.verdict == "unchanged" or row.reason == self.newest.reason


class Timeline(Struct, frozen=True):
    entries: list[TimelineEntry]
    next: int | None
    """The `before` of the next page, if there is one."""


async def load_timeline(
    context: Context, key: str, before: int | None = None, verdict: Verdict | None = None
) -> Timeline:
    await copy_out_leftovers(context, key)
    entries: list[TimelineEntry] = []
    place, read = NEVER if before is None else before, 0
    while rows := await context.store.history.before(key, place, _BATCH, verdict):
        for row in map(_without_text, reversed(rows)):
            repeats = bool(entries) and entries[-1].continues_with(row)
            if read == MAX_ROWS or (len(entries) == ENTRIES and not repeats):
                return Timeline(entries, place)
            if repeats:
                entries[-1].oldest = row
                entries[-1].count += 1
            else:
                entries.append(TimelineEntry(row, row))
            place, read = row.begin_time, read + 1
    return Timeline(entries, None)


async def versions_near(context: Context, key: str, begin_time: int) -> list[HistoryRow]:
    """Return checks that found a new text, newest first: the latest ones, and those up to this time."""
    history = context.store.history
    found: dict[int, HistoryRow] = {}
    starts: list[tuple[int, Verdict]] = [(NEVER, "changed"), (begin_time + 1, "changed"), (NEVER, "baseline")]
    for place, verdict in starts:
        # Rows hold their texts, so only a few are in memory at once.
        for _ in range(MAX_VERSIONS // _VERSION_BATCH):
            rows = await history.before(key, place, _VERSION_BATCH, verdict)
            found |= {row.begin_time: _without_text(row) for row in rows}
            if len(rows) < _VERSION_BATCH:
                break
            place = rows[0].begin_time
    return [found[time] for time in sorted(found, reverse=True)]


def _without_text(row: HistoryRow) -> HistoryRow:
    return replace(row, text_content=None, outer_html=None)
