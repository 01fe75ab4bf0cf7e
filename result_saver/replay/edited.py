"""Run each check again as if the task had always had another definition."""

from msgspec.structs import replace

from pagebell_core.records.history import HistoryRow
from pagebell_core.records.prices import PriceRecord
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition
from result_saver.replay.coverage import filter_text, may_have_passed, only_adds_filters
from result_saver.replay.recorded import RerunCheck
from result_saver.replay.state import (
    PageOutcome,
    ReplayState,
    ReplayVerdict,
    SeenPage,
    browser_took_over,
    read,
    without_page,
)


class EditedReplay:
    """Replay a history under an edited definition. Call `step` for every retained row, oldest first."""

    def __init__(self, pool: ExtractionPool, definition: Definition, expired_before: int) -> None:
        """Unchanged rows that finished before `expired_before` may have been removed."""
        self._pool = pool
        self._definition = definition
        self._expired_before = expired_before
        self._state = ReplayState(self._pool)
        self._outcome: PageOutcome | None = None
        """What the last successful check would have extracted."""
        self._kept_all = False
        """Whether every page since the last kept one was the same, because the task keeps all its pages."""
        self._previous: HistoryRow | None = None
        self._ran_with: Definition | None = None
        self._baseline_unsure = False
        """Whether a page that was not kept may have become the baseline."""

    async def step(self, rerun: RerunCheck) -> tuple[ReplayVerdict, bool]:
        """Return the check's verdict, and whether a page that was not kept may have changed it."""
        row, previous, self._previous = rerun.row, self._previous, rerun.row
        if previous and previous.imported and not row.imported:
            self._forget_baseline(self._state.after_import())
        skipped = previous and row.sequence != previous.sequence + 1
        if previous and skipped and previous.finish_time < self._expired_before and self._outcome:
            self._kept_all = False
            self._baseline_unsure |= not self._needs_no_page
        if row.verdict == "superseded":
            return rerun.judgement, False
        if rerun.definition and not same_page(rerun.definition, self._definition):
            self._forget_baseline(ReplayState(self._pool))
            return rerun.judgement, rerun.copied
        if row.verdict == "failed" and (failure := rerun.judgement.failure):
            self._state, verdict = await self._state.judge(row, self._definition, failure)
            unsure = may_have_passed(self._definition, rerun.definition, failure.kind)
            self._baseline_unsure |= unsure
            return verdict, unsure
        return await self._step_over_success(rerun)

    @property
    def _needs_no_page(self) -> bool:
        return only_adds_filters(self._definition, self._ran_with)

    def _forget_baseline(self, blank: ReplayState) -> None:
        self._state, self._outcome, self._baseline_unsure = blank, None, False

    async def _step_over_success(self, rerun: RerunCheck) -> tuple[ReplayVerdict, bool]:
        self._ran_with = rerun.definition
        if rerun.page is not None:
            self._kept_all = rerun.definition is not None and rerun.definition.keep_pages
        elif not rerun.repeats or rerun.row.page_too_large:
            self._kept_all = False
        if rerun.restarted:
            await self._restore_baseline(rerun)
        self._outcome, sure = await self._extract(rerun)
        if self._outcome is None:
            self._baseline_unsure = True
            return rerun.judgement, True
        self._state, verdict = await self._state.judge(rerun.row, self._definition, self._outcome)
        if verdict.failure:  # It was compared with nothing, and left the baseline alone.
            self._baseline_unsure |= not sure
            self._count_recorded_price(rerun)
            return verdict, not sure
        if browser_took_over(rerun.row):  # The page that plain HTTP gave is not kept.
            self._baseline_unsure |= not self._needs_no_page
        incomplete, self._baseline_unsure = self._baseline_unsure or not sure, not sure
        return verdict, incomplete

    def _count_recorded_price(self, rerun: RerunCheck) -> None:
        """A repaired selector finds nothing in the pages before the repair, but their prices were seen."""
        remembered, text = self._state.decision_state, rerun.judgement.text
        if text and self._definition.price and remembered.baseline is None:
            known = remembered.prices or PriceRecord.new(self._definition)
            prices = known.after(text, rerun.row.finish_time)
            self._state = replace(self._state, decision_state=replace(remembered, prices=prices))

    async def _extract(self, rerun: RerunCheck) -> tuple[PageOutcome | None, bool]:
        """Return what the check would have extracted, and whether that is certain."""
        if rerun.page is not None:
            return await read(self._pool, rerun.page, self._definition), True
        if rerun.repeats and self._outcome:
            return without_page(self._outcome), self._kept_all or self._needs_no_page
        text = await self._filtered(rerun, rerun.judgement.text)
        return None if text is None else SeenPage(text), True

    async def _restore_baseline(self, rerun: RerunCheck) -> None:
        """The page that the check was compared with is gone, so use its text where that is enough."""
        was = rerun.judgement
        text = await self._filtered(rerun, was.text if was.verdict == "unchanged" else was.before)
        if text is None:
            self._baseline_unsure = True
        else:
            self._state = await self._state.restarted(rerun.row, self._definition, text)

    async def _filtered(self, rerun: RerunCheck, text: str | None) -> str | None:
        if text is None or rerun.definition is None:
            return None
        return await filter_text(self._pool, self._definition, rerun.definition, text)


def same_page(one: Definition, other: Definition) -> bool:
    return (one.resource, one.view) == (other.resource, other.view)
