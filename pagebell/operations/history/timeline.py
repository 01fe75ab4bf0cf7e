"""List a task's checks newest first, with runs of the same outcome folded into one entry."""

from msgspec import Struct, field
from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.history.holds import with_current_holds
from pagebell.operations.history.rows import copy_out_leftovers
from pagebell_core.clock import NEVER
from pagebell_core.records.history import HistoryRow, Verdict
from pagebell_core.store.ports import BlobReferences

ENTRIES = 20
MAX_ROWS = 2000
"""A longer run continues on the next page."""
MAX_MINOR = 50
"""So many minor changes fold into one entry."""
_BATCH = 40


class TimelineEntry(Struct):
    """One check, or a run of checks with the same outcome."""

    newest: HistoryRow
    oldest: HistoryRow
    count: int = 1
    minor: list[HistoryRow] = field(default_factory=list)
    """The changes in a run of minor ones, which also takes in the unchanged checks between them."""

    def continues_with(self, row: HistoryRow) -> bool:
        if row.is_quiet:
            return 0 < len(self.minor) < MAX_MINOR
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
        for row in map(_without_text, reversed(await with_current_holds(context, rows))):
            run = _run_of(row, entries)
            if read == MAX_ROWS or (len(entries) == ENTRIES and not run):
                return Timeline(entries, place)
            if run is None:
                entries.append(run := TimelineEntry(row, row, count=0))
            elif run is not entries[-1]:
                run.count += entries.pop().count
            run.oldest = row
            run.count += 1
            run.minor += [row] * row.is_quiet
            place, read = row.begin_time, read + 1
    return Timeline(entries, None)


def _run_of(row: HistoryRow, entries: list[TimelineEntry]) -> TimelineEntry | None:
    """Return the entry that this next older row continues, if there is one."""
    skips_unchanged = row.is_quiet and entries and entries[-1].newest.verdict == "unchanged"
    return next((each for each in entries[-2 if skips_unchanged else -1 :] if each.continues_with(row)), None)


async def list_versions(context: Context, key: str) -> list[BlobReferences]:
    """Return all the checks that found a new text, oldest first, without loading their texts."""
    checks = await context.store.history.blob_references(key)
    return [each for each in checks if each.verdict in ("baseline", "changed")]


def _without_text(row: HistoryRow) -> HistoryRow:
    return replace(row, text_content=None, outer_html=None)
