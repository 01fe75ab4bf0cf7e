"""Compare any two checks of a task."""

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.history.rows import LoadedChange, copy_out_leftovers, load_change
from pagebell_core.clock import NEVER
from pagebell_core.errors import NotFoundError
from pagebell_core.records.history import HistoryRow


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


async def compare_checks(
    context: Context, key: str, start: int | None = None, end: int | None = None
) -> CheckComparison:
    """Compare two checks, named by their `begin_time`. Raises InvalidInputError for `from` or `to`.

    Without `end` it is the latest change, and without `start` the text that `end` was measured against.
    """
    await copy_out_leftovers(context, key)
    new = await _latest_change(context, key) if end is None else await find_check(context, key, end, "to")
    old = None if start is None else await find_check(context, key, start, "from")
    return CheckComparison(await load_change(context, new, old), old)


async def _latest_change(context: Context, key: str) -> HistoryRow:
    for row in await context.store.history.latest(key, 1, "changed"):
        return row
    raise NotFoundError("the task's history holds no change", "to")
