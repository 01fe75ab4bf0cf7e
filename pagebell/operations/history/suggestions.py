"""Learn filters against noise from a task's history, and backtest them or a typed pattern on it."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import aclosing
from itertools import islice

from msgspec import Struct, field

from pagebell.operations.context import Context
from pagebell.operations.history.replay import Backtest, backtest, replay, trial_definition
from pagebell.operations.history.rows import latest_rows
from pagebell.operations.ownership import require_visible
from pagebell.operations.tasks.editing import edit_task, validate
from pagebell_content.cost import is_heavy
from pagebell_content.diff.compare import diff_lines
from pagebell_content.diff.excerpt import Excerpt, excerpt
from pagebell_content.noise.proposal import (
    SEPARATOR_READINGS,
    NoiseAnalysis,
    Proposal,
    ProtectedValue,
    examples_of,
    item_fields,
)
from pagebell_content.noise.protected import erases_protected
from pagebell_content.noise.suggester import Sample, suggest
from pagebell_content.page import Page
from pagebell_content.patterns import PatternMatcher, require_pattern
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.history import HistoryRow
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.blob_loading import load_page, load_text
from pagebell_core.task.definition import Definition
from pagebell_core.task.documents import Fields, TaskDocument
from result_saver.replay.state import ReplayVerdict

MAX_ROWS = 500
MAX_PAGES = 60
MAX_BYTES = 4 * 1024 * 1024
MIN_SAMPLES = 6
"""This many pages are read however large they are, because fewer show no pattern."""
LIGHT_BYTES = 32 * 1024
SECONDS = 120


class Suggestion(Struct, frozen=True):
    number: int
    proposal: Proposal
    backtest: Backtest
    """The backtest of this proposal alone."""


class SuggestionReport(Struct, frozen=True):
    checks: int
    """How many checks the filters were learnt from."""
    suggestions: list[Suggestion]
    spared: list[ProtectedValue]
    edit: Fields
    """The fields that change if all of `suggestions` are applied, with their whole new values."""
    backtest: Backtest | None
    """The backtest of all the suggestions together."""


async def suggest_filters(
    context: Context, document: TaskDocument, numbers: Sequence[int] = ()
) -> SuggestionReport:
    """Suggest filters that save alerts, or only those with these `numbers`. Nothing is saved.

    Raises InvalidInputError and CheckError.
    """
    require_visible(context.actor, document)
    definition = (await validate(context, document.fields)).definition
    samples, since = await _load_samples(context, document.key)
    analysis = await _analyse(samples, definition)

    async def backtest_with(proposals: Sequence[Proposal]) -> Backtest:
        edited = document.fields | edit_for(document.fields, proposals)
        return await backtest(context, document, edited, since)

    # Filters are judged together, since one alone saves no alert while another noise remains.
    together = await backtest_with(analysis.proposals) if analysis.proposals else None
    saves_alerts = together and together.alerts_after < (await backtest_with([])).alerts_after
    chosen = _chosen(analysis.proposals if saves_alerts else [], numbers)
    suggestions = [Suggestion(number, each, await backtest_with([each])) for number, each in chosen.items()]
    proposals = list(chosen.values())
    if proposals != analysis.proposals:
        together = await backtest_with(proposals) if proposals else None
    edit = edit_for(document.fields, proposals)
    return SuggestionReport(len(samples), suggestions, analysis.protected, edit, together)


async def apply_report(context: Context, document: TaskDocument, report: SuggestionReport) -> TaskDocument:
    return await edit_task(context, document, document.fields | report.edit) if report.edit else document


def edit_for(fields: Fields, proposals: Sequence[Proposal]) -> Fields:
    """Return the edit that adds the proposals' filters after the task's own."""
    additions: dict[str, list[object]] = {
        "ignore": [pattern for each in proposals for pattern in each.ignore],
        "replace": [
            {"pattern": r.pattern, "with": r.replacement} for each in proposals for r in each.replace
        ],
    }
    return _edit_adding(fields, {**additions, "sortLines": any(each.sort_lines for each in proposals)})


async def add_filters(context: Context, document: TaskDocument, filters: Fields) -> TaskDocument:
    """Add the filters that a page showed, even if the history has grown since and would suggest others."""
    return await edit_task(context, document, document.fields | _edit_adding(document.fields, filters))


def _edit_adding(fields: Fields, filters: Fields) -> Fields:
    edit: Fields = {}
    for name in ("ignore", "replace"):
        own = _listed(fields.get(name))
        if added := [each for each in _listed(filters.get(name)) if each not in own]:
            edit[name] = [*own, *added]
    return {**edit, "sortLines": True} if filters.get("sortLines") else edit


async def _analyse(samples: list[Sample], definition: Definition) -> NoiseAnalysis:
    """Run the suggester, in a process that can be stopped unless the history is small."""
    pages = [sample for sample in samples if isinstance(sample, Page)]
    if sum(map(_size, samples)) <= LIGHT_BYTES and not any(is_heavy(page, definition) for page in pages):
        return await asyncio.to_thread(suggest, samples, definition, definition.min_length, definition.words)
    pool = ExtractionPool(processes=1, seconds=SECONDS)
    try:
        return await pool.call(suggest, samples, definition, definition.min_length, definition.words)
    finally:
        await pool.close()


def _size(sample: Sample) -> int:
    return len(sample if isinstance(sample, str) else sample.body)


def _listed(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def _chosen(proposals: list[Proposal], numbers: Sequence[int]) -> dict[int, Proposal]:
    numbered = dict(enumerate(proposals, 1))
    for number in numbers:
        if number not in numbered:
            raise InvalidInputError(f"there is no suggestion {number}; `pagebell suggest ID` lists them")
    return {number: each for number, each in numbered.items() if number in numbers or not numbers}


async def _load_samples(context: Context, key: str) -> tuple[list[Sample], int | None]:
    """Load the newest checks that fit the limits, oldest first, and return the time of the first too."""
    rows = await latest_rows(context, key, MAX_ROWS)
    samples: list[Sample] = []
    since, size = None, 0
    for run in reversed(_group_repeats(rows)[-MAX_PAGES:]):
        if size > MAX_BYTES and len(samples) >= MIN_SAMPLES:
            break
        if (sample := await _load(context, run[0])) is not None:
            size += _size(sample)
            samples += [sample] * len(run)
            since = run[0].begin_time
    return samples[::-1], since


def _group_repeats(rows: list[HistoryRow]) -> list[list[HistoryRow]]:
    """Group the checks since the last baseline: each that brought a page or a text, with its repeats."""
    runs: list[list[HistoryRow]] = []
    for row in rows:
        if row.verdict == "baseline":
            runs = [[row]]
        elif row.verdict == "unchanged" and runs and not row.page_hash:
            runs[-1].append(row)
        elif row.verdict in ("changed", "unchanged"):
            runs.append([row])
    return runs


async def _load(context: Context, row: HistoryRow) -> Sample | None:
    blobs = context.store.blobs
    page = await load_page(blobs, row.task_key, row.page_hash)
    return page or await load_text(blobs, row.task_key, row.text_hash)


SHOWN = 5
MAX_MATCHES = 1000


class PastChange(Struct, frozen=True):
    begin_time: int
    excerpt: Excerpt


class ChangeSample(Struct):
    count: int = 0
    newest: deque[tuple[int, ReplayVerdict]] = field(default_factory=lambda: deque(maxlen=SHOWN))

    def add(self, begin_time: int, verdict: ReplayVerdict) -> None:
        self.count += 1
        self.newest.appendleft((begin_time, verdict))

    def shown(self) -> list[PastChange]:
        return [
            PastChange(time, excerpt(diff_lines(each.before or "", each.text or ""), 6, 160, context=0))
            for time, each in self.newest
        ]


class IgnoreEffect(Struct, frozen=True, kw_only=True):
    backtest: Backtest
    silenced: int
    kept: int
    newest_silenced: list[PastChange]
    newest_kept: list[PastChange]
    """These changes as they would have read with the pattern."""
    matches: int
    """The number of matches in the current text, up to MAX_MATCHES."""
    examples: tuple[str, ...]
    erases_protected: bool
    """The pattern erases a price, a version or a stock level from the current text."""
    erases_everything: bool


async def try_ignoring(context: Context, document: TaskDocument, pattern: str, text: str) -> IgnoreEffect:
    """Try a pattern on the history and on the current `text`, without saving it.

    Raises InvalidInputError and CheckError.
    """
    edit = _edit_adding(document.fields, {"ignore": [require_pattern(pattern)]})
    trial = await trial_definition(context, document, document.fields | edit)
    totals, silenced, kept = Backtest(), ChangeSample(), ChangeSample()
    async with aclosing(replay(context, document, trial)) as checks:
        async for check in checks:
            totals.count(check)
            if check.after.verdict == "changed":
                kept.add(check.row.begin_time, check.after)
            elif check.before.verdict == "changed":
                silenced.add(check.row.begin_time, check.before)

    def summarise() -> IgnoreEffect:
        matcher = PatternMatcher(pattern, trial.ignore_case)
        is_list = trial.kind == "items"
        readings = [item_fields(text, each) for each in SEPARATOR_READINGS] if is_list else [[text]]
        fields = max(readings, key=lambda each: len(_matches(matcher, each)))
        found = _matches(matcher, fields)
        rest = "\n".join(matcher.replace(each, "") for each in fields)
        return IgnoreEffect(
            backtest=totals,
            silenced=silenced.count,
            kept=kept.count,
            newest_silenced=silenced.shown(),
            newest_kept=kept.shown(),
            matches=len(found),
            examples=examples_of(found),
            erases_protected=erases_protected("\n".join(fields), rest),
            erases_everything=bool(found) and not any(map(str.isalnum, rest)),
        )

    return await asyncio.to_thread(summarise)


def _matches(matcher: PatternMatcher, fields: list[str]) -> list[str]:
    found = (match.group() for each in fields for match in matcher.matches(each))
    return list(filter(None, islice(found, MAX_MATCHES)))
