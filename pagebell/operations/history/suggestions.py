"""Learn filters against noise from a task's history, and backtest them or a typed pattern on it."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import aclosing
from itertools import islice

from msgspec import Struct, field

from pagebell.operations.context import Context
from pagebell.operations.history.replay import Backtest, backtest, replay, trial_definition
from pagebell.operations.history.rows import latest_rows, text_now
from pagebell.operations.ownership import require_visible
from pagebell.operations.tasks.editing import edit_task, validate
from pagebell_content.cost import is_heavy
from pagebell_content.diff.compare import diff_lines
from pagebell_content.diff.excerpt import Excerpt, excerpt
from pagebell_content.noise.proposal import (
    SEPARATOR_READINGS,
    FilterProposal,
    NoiseAnalysis,
    ProtectedValue,
    examples_of,
    item_fields,
    normaliser_for,
)
from pagebell_content.noise.suggester import Sample, suggest
from pagebell_content.page import Page
from pagebell_content.patterns import PatternMatcher, require_pattern
from pagebell_content.protected import erases_protected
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
SHOWN = 5
MAX_MATCHES = 1000


class ErasedText(Struct, frozen=True):
    """What patterns erase from the task's current text."""

    matches: int
    """The number of places, up to MAX_MATCHES."""
    examples: tuple[str, ...]
    protected: bool
    everything: bool

    @property
    def warnings(self) -> list[str]:
        if self.everything:
            return ["it erases all of today's text, so nothing would be left to watch"]
        found = {
            "it erases what looks like a price, a version or a stock level": self.protected,
            "it matches more than one place, and you would not hear when any of them changes": self.matches
            > 1,
        }
        return [warning for warning, applies in found.items() if applies]


class Suggestion(Struct, frozen=True):
    number: int
    proposal: FilterProposal
    backtest: Backtest
    """The backtest of this proposal alone. If that saves no alert, it helps only together with the others."""
    warnings: list[str]


class SuggestionReport(Struct, frozen=True):
    checks: int
    """How many checks the filters were learnt from."""
    suggestions: list[Suggestion]
    spared: list[ProtectedValue]
    edit: Fields
    """The fields that change if all of `suggestions` are applied, with their whole new values."""
    backtest: Backtest | None
    """The backtest of all the suggestions together."""


def require_no_picture(definition: Definition) -> None:
    if definition.visual:
        raise InvalidInputError(
            "this task compares pictures, and a text filter would leave the noise in them; "
            "exclude the element with `remove` instead, which hides it in both",
            "visual",
        )


async def suggest_filters(
    context: Context, document: TaskDocument, numbers: Sequence[int] = ()
) -> SuggestionReport:
    """Suggest filters that save alerts, or only those with these `numbers`. Nothing is saved.

    Raises InvalidInputError and CheckError.
    """
    require_visible(context.actor, document)
    definition = (await validate(context, document.fields)).definition
    require_no_picture(definition)
    samples, since = await _load_samples(context, document.key)
    analysis = await _analyse(samples, definition)

    backtests: dict[tuple[FilterProposal, ...], Backtest] = {}

    async def tried(*proposals: FilterProposal) -> Backtest:
        if proposals not in backtests:
            edited = document.fields | edit_for(document.fields, proposals)
            backtests[proposals] = await backtest(context, document, edited, since)
        return backtests[proposals]

    # Filters are judged together, since one alone saves no alert while another noise remains.
    useful = (
        analysis.proposals if analysis.proposals and (await tried(*analysis.proposals)).saves_alerts else []
    )
    for proposal in useful[::-1]:
        others = [each for each in useful if each is not proposal]
        is_needless = others and not (await tried(proposal)).saves_alerts
        if is_needless and (await tried(*others)).alerts_after <= (await tried(*useful)).alerts_after:
            useful = others
    state = (await context.store.states.load([document.key])).get(document.key)
    text, chosen = await text_now(context, state) or "", _chosen(useful, numbers)
    suggestions = []
    for number, each in chosen.items():
        erasure = await asyncio.to_thread(_erasure, each.ignore, text, definition)
        suggestions.append(Suggestion(number, each, await tried(each), erasure.warnings))
    proposals = list(chosen.values())
    together = await tried(*proposals) if proposals else None
    edit = edit_for(document.fields, proposals)
    return SuggestionReport(len(samples), suggestions, analysis.protected, edit, together)


async def apply_report(context: Context, document: TaskDocument, report: SuggestionReport) -> TaskDocument:
    return await edit_task(context, document, document.fields | report.edit) if report.edit else document


def edit_for(fields: Fields, proposals: Sequence[FilterProposal]) -> Fields:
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
    require_no_picture((await validate(context, document.fields)).definition)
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


def _chosen(proposals: list[FilterProposal], numbers: Sequence[int]) -> dict[int, FilterProposal]:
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
    erasure: ErasedText
    useful: set[str]
    """The patterns that would have silenced a change, of the one tried and its alternatives."""


async def try_ignoring(
    context: Context, document: TaskDocument, pattern: str, text: str, alternatives: Sequence[str] = ()
) -> IgnoreEffect:
    """Try a pattern on the history and on the current `text`, without saving it.

    The alternatives are tried only on the texts of the past changes, which needs no further replay.
    Raises InvalidInputError and CheckError.
    """
    edit = _edit_adding(document.fields, {"ignore": [require_pattern(pattern)]})
    trial = await trial_definition(context, document, document.fields | edit)
    require_no_picture(trial)
    totals, silenced, kept = Backtest(), ChangeSample(), ChangeSample()
    useful: set[str] = set()
    async with aclosing(replay(context, document, trial, from_today=True)) as checks:
        async for check in checks:
            totals.count(check)
            before, after = check.before, check.after
            if before.verdict == "changed" and (after.verdict != "changed" or after.minor > before.minor):
                silenced.add(check.row.begin_time, before)
                useful.add(pattern)
            elif after.verdict == "changed" and not after.minor:
                kept.add(check.row.begin_time, after)
            for each in set(alternatives) - useful - {pattern}:
                if before.verdict == "changed" and await asyncio.to_thread(_silences, each, before, trial):
                    useful.add(each)

    def summarise() -> IgnoreEffect:
        return IgnoreEffect(
            backtest=totals,
            silenced=silenced.count,
            kept=kept.count,
            newest_silenced=silenced.shown(),
            newest_kept=kept.shown(),
            erasure=_erasure([pattern], text, trial),
            useful=useful,
        )

    return await asyncio.to_thread(summarise)


def _silences(pattern: str, change: ReplayVerdict, definition: Definition) -> bool:
    """Return whether the pattern erases all that changed, or all of it that is content."""
    old, new = ((text or "").split("\n") for text in (change.before, change.text))
    furniture: set[str] = set()
    if (outline := change.outline) and not (change.minor or outline.partial):
        furniture = {line for line in set(old) ^ set(new) if not outline.is_content(line)}
    texts = ("\n".join(line for line in lines if line not in furniture) for lines in (old, new))
    return len({_erased([pattern], text, definition)[2] for text in texts}) == 1


def _erasure(patterns: Sequence[str], text: str, definition: Definition) -> ErasedText:
    found, whole, rest = _erased(patterns, text, definition)
    everything = bool(found) and not any(map(str.isalnum, rest))
    return ErasedText(len(found), examples_of(found), erases_protected(whole, rest), everything)


def _erased(patterns: Sequence[str], text: str, definition: Definition) -> tuple[list[str], str, str]:
    """Return what the patterns match, the text as they see it, and what they leave of it."""
    matchers = [PatternMatcher(each, definition.ignore_case) for each in patterns]
    readings = (
        [item_fields(text, each) for each in SEPARATOR_READINGS] if definition.kind == "items" else [[text]]
    )
    whole = fields = max(readings, key=lambda each: sum(len(_matches(m, each)) for m in matchers))
    found: list[str] = []
    for matcher in matchers:
        found += _matches(matcher, fields)
        fields = [matcher.replace(each, "") for each in fields]
    return found, "\n".join(whole), normaliser_for(text)("\n".join(fields))


def _matches(matcher: PatternMatcher, fields: list[str]) -> list[str]:
    found = (match.group() for each in fields for match in matcher.matches(each))
    return list(filter(None, islice(found, MAX_MATCHES)))
