"""Load past checks, and what changed between any two of them."""

from collections.abc import AsyncIterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from pagebell.operations.context import Context
from pagebell.operations.ownership import require_visible
from pagebell.operations.paging import ListPage, read_page, time_at
from pagebell_content.diff.compare import Diff, diff_lines
from pagebell_content.summary.model import ChangeSummary
from pagebell_content.summary.summarise import summarise
from pagebell_core.clock import NEVER
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.records.history import HistoryRow, Verdict, clip
from pagebell_core.records.state import TaskState
from pagebell_core.store.blob_loading import is_damaged, load_definition, load_text
from pagebell_core.store.commit import copy_out
from pagebell_core.task.documents import TaskDocument

_PAGE = 200


class LoadedChange(Struct, frozen=True, dict=True):
    row: HistoryRow
    previous: str
    current: str
    kind: str = "text"

    @cached_property
    def change_summary(self) -> ChangeSummary | None:
        return summarise(self.kind, self.previous, self.current)

    @cached_property
    def diff(self) -> Diff:
        return Diff([]) if self.previous == self.current else diff_lines(self.previous, self.current)


async def stream_history(
    context: Context, key: str, limit: int | None = None
) -> AsyncIterator[list[HistoryRow]]:
    """Yield a task's rows in batches, oldest first; with a limit, only the newest rows."""
    if limit is not None:
        yield await latest_rows(context, key, limit)
        return
    await copy_out_leftovers(context, key)
    after = -1
    while rows := await context.store.history.after(key, after, _PAGE):
        after = rows[-1].begin_time
        yield rows


async def latest_rows(
    context: Context, key: str, limit: int, verdict: Verdict | None = None
) -> list[HistoryRow]:
    """Return the newest rows, oldest first."""
    await copy_out_leftovers(context, key)
    return await context.store.history.latest(key, limit, verdict)


async def with_texts(context: Context, rows: Sequence[HistoryRow]) -> list[HistoryRow]:
    """Fill in the text of the rows that repeat one, since only a row with a new text stores it."""
    texts: dict[tuple[str, str], str | None] = {}
    filled = []
    for row in rows:
        if row.text_hash and row.text_content is None:
            if (name := (row.task_key, row.text_hash)) not in texts:
                texts[name] = await load_text(context.store.blobs, *name)
            if (text := texts[name]) is not None:
                row = replace(row, text_content=(kept := clip(text)), truncated=len(kept) < len(text))
        filled.append(row)
    return filled


async def find_change(context: Context, key: str, sequence: int | None = None) -> LoadedChange | None:
    """Load the latest change, or the one that the check of this number found."""
    if sequence is None:
        rows = await latest_rows(context, key, 1, "changed")
    else:
        pages = stream_history(context, key)
        rows = [row async for page in pages for row in page if row.sequence == sequence]
        if not rows or rows[-1].verdict != "changed":
            raise InvalidInputError(
                f"check {sequence} found no change; `pagebell history` shows those that did"
            )
    return await load_change(context, rows[-1]) if rows else None


async def load_change(context: Context, row: HistoryRow, start: HistoryRow | None = None) -> LoadedChange:
    """Load the text of `row`, and the text of `start` or else the one that `row` was compared with.

    Raises InvalidInputError, with the field `from` or `to`, for a text that was never read or is not kept.
    """
    current = await _require_text(context, row.task_key, row.text_hash, "to")
    if start or row.previous_hash:
        previous_hash = start.text_hash if start else row.previous_hash
        previous = await _require_text(context, row.task_key, previous_hash, "from")
    else:
        previous = current if row.verdict == "unchanged" else ""
    definition = await load_definition(context.store.blobs, row.task_key, row.definition)
    return LoadedChange(row, previous, current, definition.kind if definition else "text")


async def _require_text(context: Context, key: str, text_hash: str | None, field: str) -> str:
    if text_hash is None:
        raise InvalidInputError("that check read no text, so there is nothing to compare", field)
    if (text := await load_text(context.store.blobs, key, text_hash)) is None:
        if await is_damaged(context.store.blobs, key, text_hash):
            raise NotFoundError("the text of that check is damaged in the store; a backup may hold it", field)
        raise NotFoundError("the text of that check is no longer kept", field)
    return text


async def copy_out_leftovers(context: Context, *keys: str) -> None:
    """Copy out the rows that a saver committed, in case it died before they reached the history."""
    await copy_out(context.store, list((await context.store.states.load(keys)).values()))


async def text_now(context: Context, state: TaskState | None) -> str | None:
    """Load the baseline's text; None before the first good check."""
    if state is None or state.decision_state.baseline is None:
        return None
    return await load_text(context.store.blobs, state.key, state.decision_state.baseline.text_hash)


async def list_history(
    context: Context,
    document: TaskDocument,
    cursor: str | None = None,
    limit: int = 50,
    verdict: Verdict | None = None,
) -> ListPage[HistoryRow]:
    require_visible(context.actor, document)
    store = context.store
    await copy_out_leftovers(context, document.key)

    async def rows(before: str | None, count: int) -> list[tuple[str, HistoryRow | None]]:
        found = await store.history.before(document.key, time_at(before) if before else NEVER, count, verdict)
        return [(str(row.begin_time), row) for row in reversed(found)]

    return await read_page("history", rows, cursor, limit)


class CheckComparison(Struct, frozen=True):
    change: LoadedChange
    start: HistoryRow | None
    """The check that gave the old text, where one was named."""

    @property
    def pictures(self) -> tuple[str | None, str | None]:
        """The hashes of the screenshots before and after."""
        end = self.change.row
        return self.start.screenshot_hash if self.start else end.previous_screenshot_hash, end.screenshot_hash


async def find_check(context: Context, key: str, begin_time: int, field: str | None = None) -> HistoryRow:
    """Return the row with this `begin_time`. Raises NotFoundError."""
    if 0 <= begin_time <= NEVER and (row := await context.store.history.at(key, begin_time)):
        return row
    raise NotFoundError(f"the task has no check with the beginTime {begin_time}; old ones expire", field)


async def version_at(context: Context, key: str, time: int) -> HistoryRow | None:
    """Return the row of the check that brought the text which the task had at this time."""
    history, before = context.store.history, min(max(time, 0), NEVER) + 1
    # A check that was still running at that time had brought nothing yet, so the row before it is read too.
    rows = [
        row for verdict in ("baseline", "changed") for row in await history.before(key, before, 2, verdict)
    ]
    return max((row for row in rows if row.finish_time <= time), key=lambda row: row.begin_time, default=None)


async def compare_checks(
    context: Context, key: str, start: int | None = None, end: int | None = None
) -> CheckComparison:
    """Compare two checks, named by their `begin_time`. Raises InvalidInputError for `from` or `to`.

    Without `end` it is the latest change, and without `start` the text that `end` was measured against.
    """
    await copy_out_leftovers(context, key)
    if end is not None:
        new = await find_check(context, key, end, "to")
    elif changes := await context.store.history.latest(key, 1, "changed"):
        new = changes[0]
    else:
        raise NotFoundError("the task's history holds no change", "to")
    old = None if start is None else await find_check(context, key, start, "from")
    return CheckComparison(await load_change(context, new, old), old)
