"""Run a sequence of checks through `decide`, with the baseline held in memory instead of in the store."""

from collections.abc import Mapping
from typing import Self, cast

from msgspec import Struct, field
from msgspec.structs import replace

from pagebell_content.diff.compare import Diff
from pagebell_content.extract import EXTRACTOR
from pagebell_content.focus.judgement import Judgement
from pagebell_content.focus.outline import ChangeOutline
from pagebell_content.hashing import sha256
from pagebell_content.page import Page
from pagebell_core.alerting.gates import needs_of
from pagebell_core.errors import CheckError
from pagebell_core.records.alert import Event
from pagebell_core.records.check import Failure, Result, Success, Ticket
from pagebell_core.records.compression import compress, decompress
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.history import HistoryRow, Verdict
from pagebell_core.records.model import Consultation, Gate
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.ports import Blobs
from pagebell_core.task.definition import Definition
from result_saver.decide import Decision, Evidence
from result_saver.evidence import gather_evidence
from result_saver.judging import decide_apart
from result_saver.rule_evidence import gather_rule_evidence
from result_saver.screenshots import ScreenshotComparison
from result_saver.substitutes import substitute_failure
from result_saver.versions import ComparedVersions


class SeenPage(Struct, frozen=True):
    text: str
    page: bytes | None = None
    """Compressed, as it is stored."""


PageOutcome = SeenPage | Failure


class ReplayVerdict(Struct, frozen=True):
    verdict: Verdict
    reason: str
    text: str | None = None
    before: str | None = None
    """The text that a change was measured against."""
    alert: Event | None = None
    """For the task's own rule, else for a target's. That a task fails or recovers does not count."""
    failure: Failure | None = None
    minor: bool = False
    outline: ChangeOutline | None = None
    model: Consultation | None = None
    """What the language model makes of the alert's gate, once the caller has applied that."""

    @classmethod
    def of(cls, decision: Decision, extracted: PageOutcome, evidence: Evidence | None) -> Self:
        alerts = [event for event in decision.events if event.current]
        certain = [event for event in alerts if not event.gates]
        gated = (replace(event, gates=(Gate(needs=needs_of(alerts)),)) for event in alerts)
        return cls(
            decision.verdict,
            decision.reason,
            text=extracted.text if isinstance(extracted, SeenPage) and decision.failure is None else None,
            before=evidence.before if evidence and decision.previous else None,
            alert=next(iter(certain or gated), None),
            failure=decision.failure,
            minor=decision.minor,
            outline=decision.outline,
        )


class ReplayState(Struct, frozen=True):
    pool: ExtractionPool
    decision_state: DecisionState = DecisionState()
    held: Mapping[str, bytes] = field(default_factory=dict)
    """The baseline's text, page and definition, and the lines that rules have seen, by hash."""

    async def get(self, task_key: str, content_hash: str) -> bytes | None:
        """Stand in for `Blobs.get`, the one method of the store that gathering evidence uses."""
        return self.held.get(content_hash)

    async def judge(
        self, row: HistoryRow, definition: Definition, extracted: PageOutcome
    ) -> tuple[Self, ReplayVerdict]:
        """Return the state after this row's check has had this outcome, and the check's verdict."""
        ticket = Ticket(task_key=row.task_key, check_id=row.id, sequence=row.sequence)
        outcome = extracted if isinstance(extracted, Failure) else self._success(definition, extracted)
        blobs = cast(Blobs, self)
        if row.verdict == "unchanged" and row.definition != definition.fingerprint:
            # The saver had no new text to ask about, so it has not judged whether this is the watched page.
            versions = ComparedVersions(blobs, row.task_key, self.decision_state.baseline, outcome)
            outcome = await substitute_failure(versions, self.pool, definition) or outcome
        memory, result = _with_engines(row, self.decision_state, Result(ticket=ticket, outcome=outcome))
        evidence, held = None, self.held
        if isinstance(outcome, Success):
            versions = ComparedVersions(blobs, row.task_key, memory.baseline, outcome)
            evidence = await gather_evidence(versions, self.pool, definition)
            if evidence and (definition.rules or definition.price):
                rules = await gather_rule_evidence(blobs, row.task_key, definition, memory, outcome)
                evidence = replace(evidence, rules=rules)
        if evidence and definition.visual and row.screenshot_hash:
            # Screenshots within the tolerance are not kept, so they cannot be judged again.
            evidence = replace(
                evidence, screenshot_comparison=ScreenshotComparison(row.screenshot_hash, row.visual_change)
            )
        if evidence and evidence.judgement is None and row.minor and row.definition == definition.fingerprint:
            evidence = replace(evidence, judgement=_recorded_judgement(row))  # The earlier page has expired.
        decision = await decide_apart(self.pool, definition, memory, result, evidence, row.finish_time)
        if isinstance(outcome, Success) and evidence and decision.failure is None:
            parts = {
                outcome.text_hash: outcome.text,
                evidence.page_hash: outcome.page,
                definition.fingerprint: compress(definition.pack()),
                decision.decision_state.lines_seen_hash: compress(decision.lines_seen.encode()),
            }
            held = {name: data for name, data in parts.items() if name and data}
        return replace(self, decision_state=decision.decision_state, held=held), ReplayVerdict.of(
            decision, extracted, evidence
        )

    def after_import(self) -> Self:
        """Return the state for the first check after another tool's rows, of which only the prices count."""
        return type(self)(self.pool, DecisionState(prices=self.decision_state.prices))

    async def restarted(self, row: HistoryRow, definition: Definition, text: str | None) -> Self:
        """Return the state with this text as its baseline, or with no baseline."""
        blank = replace(self, decision_state=replace(self.decision_state, baseline=None))
        return blank if text is None else (await blank.judge(row, definition, SeenPage(text)))[0]

    def _success(self, definition: Definition, seen: SeenPage) -> Success:
        """Build the outcome as a worker would send it, without a text that the store already has."""
        content, baseline = seen.text.encode(), self.decision_state.baseline
        success = Success(text_hash=sha256(content), length=len(seen.text), extractor=EXTRACTOR)
        known = baseline and (baseline.text_hash, baseline.definition)
        if seen.page is None and known == (success.text_hash, definition.fingerprint):
            return success
        return replace(success, text=compress(content), page=seen.page)


async def read(reader: ExtractionPool, page: bytes, definition: Definition) -> PageOutcome:
    try:
        return SeenPage((await reader.extract(Page.unpack(decompress(page)), definition)).text, page)
    except CheckError as error:
        return Failure.of(error)


def without_page(extracted: PageOutcome) -> PageOutcome:
    """Return the same outcome as a check that kept no page would have it."""
    return SeenPage(extracted.text) if isinstance(extracted, SeenPage) else extracted


def browser_took_over(row: HistoryRow) -> bool:
    return row.engine_switched and row.verdict != "baseline"


def _recorded_judgement(row: HistoryRow) -> Judgement:
    [why] = (clause.text for clause in row.clauses if clause.code == "minor")
    return Judgement(why, Diff([]), row.outline)


def _with_engines(row: HistoryRow, memory: DecisionState, result: Result) -> tuple[DecisionState, Result]:
    """Name the engines only where they made a difference. Elsewhere `decide` compares just the texts."""
    baseline, success = memory.baseline, result.outcome
    if baseline is None or isinstance(success, Failure) or not row.engine_switched:
        return memory, result
    http_hash = baseline.text_hash if browser_took_over(row) else None
    success = replace(success, comparison="different", http_hash=http_hash)
    other = replace(baseline, engine="http" if row.engine == "browser" else "browser")
    return replace(memory, baseline=other), replace(result, engine=row.engine, outcome=success)
