"""Each check again, as if the task had always had another definition."""

from pagebell_core.records.history import HistoryRow
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition
from result_saver.replay.coverage import from_text, may_have_passed, reads_no_more
from result_saver.replay.recorded import RerunCheck
from result_saver.replay.track import (
    ReplayState,
    ReplayVerdict,
    SeenPage,
    Sight,
    browser_took_over,
    read,
    without_page,
)

Tried = tuple[ReplayVerdict, bool]
"""With whether a page that was not kept may have changed it."""


class EditedReplay:
    """Give it the rerun of every retained row, oldest first."""

    def __init__(self, reader: ExtractionPool, definition: Definition, expired_before: int) -> None:
        """Unchanged rows that finished before `expired_before` may have been removed."""
        self._reader = reader
        self._definition = definition
        self._expired_before = expired_before
        self._track = ReplayState()
        self._sight: Sight | None = None
        """What the last good check would have seen."""
        self._page: bytes | None = None
        self._kept_all = False
        """Every page since that one was the same, or it would have been kept."""
        self._previous: HistoryRow | None = None
        self._ran_with: Definition | None = None
        self._narrower: bool | None = None
        """`reads_no_more` for that page and that definition, once it was asked for."""
        self._doubt = False
        """The baseline may be another than ours."""

    async def step(self, rerun: RerunCheck) -> Tried:
        row, previous, self._previous = rerun.row, self._previous, rerun.row
        if previous and previous.imported and not row.imported:
            self._track, self._sight, self._doubt = ReplayState(), None, False
        skipped = previous and row.sequence != previous.sequence + 1
        if previous and skipped and previous.finish_time < self._expired_before and self._sight:
            self._kept_all = False
            self._doubt |= not await self._reads_no_more()
        if row.verdict == "superseded":
            return rerun.judgement, False
        if rerun.definition and not same_page(rerun.definition, self._definition):
            self._track, self._sight, self._doubt = ReplayState(), None, False
            return rerun.judgement, rerun.copied
        if row.verdict == "failed" and (failure := rerun.judgement.failure):
            self._track, judgement = await self._track.judge(row, self._definition, failure)
            unsure = may_have_passed(self._definition, rerun.definition, failure.kind)
            self._doubt |= unsure
            return judgement, unsure
        return await self._good_step(rerun)

    async def _good_step(self, rerun: RerunCheck) -> Tried:
        if rerun.page is not None or rerun.definition is not self._ran_with:
            self._page, self._ran_with, self._narrower = rerun.page or self._page, rerun.definition, None
        if rerun.page is not None:
            self._kept_all = rerun.definition is not None and rerun.definition.keep_pages
        elif not rerun.repeats or rerun.row.page_too_large:
            self._kept_all = False
        if rerun.restarted:
            await self._restart(rerun)
        self._sight, sure = await self._see(rerun)
        if self._sight is None:
            self._doubt = True
            return rerun.judgement, True
        self._track, judgement = await self._track.judge(rerun.row, self._definition, self._sight)
        if judgement.failure:  # It was compared with nothing, and left the baseline alone.
            return judgement, not sure
        if browser_took_over(rerun.row):  # What plain HTTP gave is not kept.
            self._doubt |= not await self._reads_no_more()
        incomplete, self._doubt = self._doubt or not sure, not sure
        return judgement, incomplete

    async def _see(self, rerun: RerunCheck) -> tuple[Sight | None, bool]:
        """What the check would have seen, and whether that is certain."""
        if rerun.page is not None:
            return await read(self._reader, rerun.page, self._definition), True
        if rerun.repeats and (sight := self._sight):
            return without_page(sight), self._kept_all or await self._reads_no_more()
        return await self._from_text(rerun, rerun.judgement.text), True

    async def _restart(self, rerun: RerunCheck) -> None:
        """The page that the check was compared with is gone, but its text may do."""
        was = rerun.judgement
        earlier = await self._from_text(rerun, was.text if was.verdict == "unchanged" else was.before)
        if isinstance(earlier, SeenPage):
            self._track = await self._track.restarted(rerun.row, self._definition, earlier.text)
        else:
            self._doubt = True

    async def _from_text(self, rerun: RerunCheck, text: str | None) -> Sight | None:
        if text is None or rerun.definition is None:
            return None
        return await from_text(self._reader, self._definition, rerun.definition, text)

    async def _reads_no_more(self) -> bool:
        if self._narrower is None:
            old = self._ran_with
            self._narrower = old is not None and await reads_no_more(
                self._reader, self._definition, old, self._page
            )
        return self._narrower


def same_page(one: Definition, other: Definition) -> bool:
    return (one.resource, one.view) == (other.resource, other.view)
