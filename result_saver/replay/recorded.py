"""Replay each check under the definition that it ran with."""

from msgspec import Struct

from pagebell_content.hashing import sha256
from pagebell_core.records.check import Failure
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.reasons import (
    CONTEXT_CODES,
    sentence,
)
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.blob_loading import load_definition, load_text
from pagebell_core.store.ports import Blobs
from pagebell_core.task.definition import Definition
from result_saver.replay.state import PageOutcome, ReplayState, ReplayVerdict, SeenPage, read, without_page

_UNKNOWN = Definition(url="")
"""The definition for replaying a failure, which means the same under any."""


class RerunCheck(Struct, frozen=True, kw_only=True):
    row: HistoryRow
    judgement: ReplayVerdict
    definition: Definition | None = None
    """The definition that the check ran with; None if it is not kept."""
    page: bytes | None = None
    repeats: bool = False
    """The check found the text of the good check before it."""
    restarted: bool = False
    """The row that set its baseline is gone, so the baseline came from what this row names."""
    copied: bool = False
    """Nothing is left to judge, and the verdict is the row's own."""


class RecordedReplay:
    """Replays a task's history. Call `step` with every retained row, oldest first."""

    def __init__(self, blobs: Blobs, reader: ExtractionPool, today: Definition | None) -> None:
        self._blobs = blobs
        self._reader = reader
        self._today = today
        self._loaded: tuple[str | None, Definition | None] = (None, None)
        self._state = ReplayState(self._reader)
        self._sequence = 0
        self._imported = False
        self._last: tuple[str | None, PageOutcome] | None = None
        """The recorded hash of the last good check, and what its page gives now."""
        self._gap = False
        """Rows may be missing since the last page."""

    async def step(self, row: HistoryRow) -> RerunCheck:
        self._gap |= row.sequence != self._sequence + 1
        if self._imported and not row.imported:  # Another tool's texts were never the baseline.
            self._state, self._last = self._state.after_import(), None
        self._imported = row.imported
        self._sequence = row.sequence
        if row.verdict == "superseded":
            return RerunCheck(row=row, judgement=ReplayVerdict(row.verdict, row.reason))
        definition = await self._definition(row)
        if row.verdict == "failed":
            failure = Failure(kind=row.error_kind or "internal", message=row.err or row.reason)
            self._state, judgement = await self._state.judge(row, definition or _UNKNOWN, failure)
            return RerunCheck(row=row, judgement=judgement, definition=definition)
        return await self._good_step(row, definition)

    async def _good_step(self, row: HistoryRow, definition: Definition | None) -> RerunCheck:
        page = await self._blobs.get(row.task_key, row.page_hash) if row.page_hash else None
        repeats = self._last is not None and self._last[0] == row.text_hash
        extracted = await self._extract(row, definition, page, repeats) if definition else None
        if definition is None or extracted is None:
            self._gap = True
            return RerunCheck(
                row=row, judgement=ReplayVerdict(row.verdict, row.reason), page=page, copied=True
            )
        state, judgement = await self._state.judge(row, definition, extracted)
        restarted = False
        if self._gap and not _agrees(judgement, row):
            earlier = await self._state.restarted(row, definition, await self._compared_with(row, extracted))
            other_state, other = await earlier.judge(row, definition, extracted)
            if _fit(other, row) > _fit(judgement, row):
                state, judgement, restarted = other_state, other, True
        self._state, self._last, self._gap = state, (row.text_hash, extracted), self._gap and page is None
        return RerunCheck(
            row=row,
            judgement=judgement,
            definition=definition,
            page=page,
            repeats=repeats,
            restarted=restarted,
        )

    async def _extract(
        self, row: HistoryRow, definition: Definition, page: bytes | None, repeats: bool
    ) -> PageOutcome | None:
        if page is not None:
            return await read(self._reader, page, definition)
        if repeats and self._last:
            return without_page(self._last[1])
        text = await load_text(self._blobs, row.task_key, row.text_hash)
        return None if text is None else SeenPage(text)

    async def _compared_with(self, row: HistoryRow, extracted: PageOutcome) -> str | None:
        if row.verdict == "unchanged" and isinstance(extracted, SeenPage):
            return extracted.text
        return await load_text(self._blobs, row.task_key, row.previous_hash)

    async def _definition(self, row: HistoryRow) -> Definition | None:
        if row.definition != self._loaded[0]:
            found = await load_definition(self._blobs, row.task_key, row.definition)
            if found is None and self._today and self._today.fingerprint == row.definition:
                found = self._today
            self._loaded = (row.definition, found)
        return self._loaded[1]


def _fit(judgement: ReplayVerdict, row: HistoryRow) -> tuple[bool, bool, bool]:
    """Score how well the replayed verdict matches the row, with the most important part first."""
    before = None if judgement.before is None else sha256(judgement.before.encode())
    return (
        judgement.verdict == row.verdict,
        before == row.previous_hash,
        judgement.reason == sentence(each for each in row.clauses if each.code not in CONTEXT_CODES),
    )


def _agrees(judgement: ReplayVerdict, row: HistoryRow) -> bool:
    return all(_fit(judgement, row))
