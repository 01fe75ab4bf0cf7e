"""`decide`: what a result means. It touches neither I/O nor the clock."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.diff.compare import Diff, diff_lines
from pagebell_content.focus.judgement import Judgement
from pagebell_content.focus.outline import ChangeOutline
from pagebell_content.hashing import sha256
from pagebell_content.summary.summarise import summarise
from pagebell_core.alerting.health import note_failure, note_success
from pagebell_core.errors import CheckError
from pagebell_core.records.alert import Event, TextVersion
from pagebell_core.records.check import Failure, Result, Success, check_fingerprint
from pagebell_core.records.decision_state import Baseline, DecisionState
from pagebell_core.records.history import Verdict
from pagebell_core.records.reasons import Clause, ReasonCode, sentence
from pagebell_core.task.definition import Definition
from result_saver.engines import engine_of, learn
from result_saver.rule_evidence import RuleEvidence
from result_saver.rule_input import RuleInput
from result_saver.rules import RulesOutcome, after_upgrade, apply_rules
from result_saver.screenshots import ScreenshotComparison


class Evidence(Struct, frozen=True, kw_only=True):
    """The texts behind a result's hashes. A result whose text was known needs none."""

    text: str
    page_hash: str | None = None
    before: str = ""
    """The baseline's text, as today's definition reads its page."""
    before_upgrade: str | None = None
    """The baseline's text as an earlier release stored it, where its page has been read again."""
    rules: RuleEvidence = RuleEvidence()
    screenshot_comparison: ScreenshotComparison | None = None
    engines_agree: bool = False
    """The engine was edited, but the baseline's page had nothing that the two would read differently."""
    same_the_old_way: bool = False
    """The task was edited, and the baseline's definition finds no change in the new page."""
    title: str | None = None
    """None where the page did not come with the result."""
    judgement: Judgement | None = None
    """What in the change is content. Without it, everything is."""

    @property
    def screenshot_hash(self) -> str | None:
        return self.screenshot_comparison.screenshot_hash if self.screenshot_comparison else None


class Decision(Struct, frozen=True):
    verdict: Verdict
    clauses: tuple[Clause, ...]
    decision_state: DecisionState
    events: tuple[Event, ...] = ()
    failure: Failure | None = None
    previous: TextVersion | None = None
    outline: ChangeOutline | None = None
    lines_seen: str = ""
    """The blob that `decision_state.lines_seen_hash` names, where the rules have written it."""

    @property
    def reason(self) -> str:
        return sentence(self.clauses)

    @property
    def minor(self) -> bool:
        return any(clause.code == "minor" for clause in self.clauses)

    @property
    def engine_switched(self) -> bool:
        return any(clause.code == "engine_switched" for clause in self.clauses)


_SAME_TEXT = (Clause("same_text", "the text is the same"),)


def decide(
    definition: Definition, decision_state: DecisionState, result: Result, evidence: Evidence | None, now: int
) -> Decision:
    try:
        return _decide(definition, decision_state, result, evidence, now)
    except CheckError as error:  # A rule's pattern ran out of time.
        return _failed(definition, decision_state, Failure.of(error), now)


def _decide(
    definition: Definition, decision_state: DecisionState, result: Result, evidence: Evidence | None, now: int
) -> Decision:
    success, old = result.outcome, decision_state.baseline
    if isinstance(success, Failure):
        return _failed(definition, decision_state, success, now)
    if failure := _why_unusable(definition, old, success):
        return _failed(definition, decision_state, failure, now)
    decision_state, recovery = note_success(learn(definition, decision_state, success, now), now)
    if evidence is None:
        assert old is not None
        seen_again = replace(
            old,
            seen_at=now,
            engine=engine_of(result, success, old),
            validators=success.validators,
            ending=success.ending or old.ending,
            inputs=success.inputs or old.inputs,
            main_list=success.main_list or old.main_list,
            open_ended=success.open_ended,
            check_fingerprint=_check_fingerprint(definition, old.definition),
        )
        clauses = _SAME_TEXT + _notes(success)
        return Decision("unchanged", clauses, replace(decision_state, baseline=seen_again), recovery)
    decision = _compare(definition, decision_state, result, success, evidence, now)
    picture = evidence.screenshot_comparison
    if picture and picture.change and old and decision.verdict == "unchanged":
        evidence = replace(evidence, before=evidence.text)
        decision = replace(decision, verdict="changed", previous=_version_of(old, evidence.before))
    decision = _apply_rules(definition, old, decision, success, evidence, now)
    return replace(decision, events=recovery + decision.events)


def _apply_rules(
    definition: Definition,
    old: Baseline | None,
    decision: Decision,
    success: Success,
    evidence: Evidence,
    now: int,
) -> Decision:
    """Add to the decision a description of what changed, and apply the rules."""
    diff = diff_lines(evidence.before, evidence.text) if decision.verdict == "changed" else None
    counted = _counted(definition, evidence, diff) if diff else None
    clauses = tuple(_what_changed(definition, evidence, diff, counted)) if diff else decision.clauses
    outline = _outline(definition, evidence) if diff else None
    if diff and success.comparison == "unverified" and old and old.engine is None:
        clauses += (
            Clause("scripts_not_run", "the page has scripts, and no worker has a browser to run them"),
        )
    clauses += _notes(success)
    current = TextVersion(
        text_hash=success.text_hash, finish_time=now, screenshot_hash=evidence.screenshot_hash
    )
    rule_input = RuleInput(
        evidence.text,
        success.text_hash,
        evidence.before,
        diff,
        decision.decision_state,
        now,
        definition.kind,
        current.screenshot_hash,
        counted,
        evidence.rules,
    )
    if old and evidence.before_upgrade is not None and old.definition == definition.fingerprint:
        rule_input = after_upgrade(definition, rule_input, evidence.before_upgrade)
    earlier = rule_input.earlier
    change = Event(
        type="page.changed",
        at=now,
        reason=sentence(clauses),
        previous=_version_of(old, earlier) if old and earlier is not None else None,
        current=current,
        kind=definition.kind,
        outline=outline,
    )
    outcome = apply_rules(definition, rule_input, change, fresh_start=decision.verdict == "baseline")
    if decision.decision_state.quiet_start:
        outcome = _silenced(outcome)
    return replace(
        decision,
        clauses=clauses + outcome.clauses,
        decision_state=outcome.decision_state,
        events=outcome.events,
        lines_seen=outcome.lines_seen,
        outline=outline,
    )


def _notes(success: Success) -> tuple[Clause, ...]:
    return tuple(Clause("note", text) for text in success.notes)


def _silenced(outcome: RulesOutcome) -> RulesOutcome:
    why = Clause("first_after_import", "no alert on the first check after an import")
    remembered = replace(outcome.decision_state, quiet_start=False)
    return replace(outcome, events=(), clauses=(why,) if outcome.events else (), decision_state=remembered)


def _check_fingerprint(definition: Definition, whole: str) -> str | None:
    return None if (fingerprint := check_fingerprint(definition)) == whole else fingerprint


def _version_of(baseline: Baseline, text: str) -> TextVersion:
    return TextVersion(
        text_hash=sha256(text.encode()),
        finish_time=baseline.seen_at,
        screenshot_hash=baseline.screenshot_hash,
    )


def _counted(definition: Definition, evidence: Evidence, diff: Diff) -> Diff | None:
    """Return the part of the change that the task's focus counts, or None if the change is minor."""
    judgement, picture = evidence.judgement, evidence.screenshot_comparison
    if definition.focus != "content" or judgement is None or (picture and picture.change):
        return diff
    return None if judgement.why_minor else judgement.content


def _outline(definition: Definition, evidence: Evidence) -> ChangeOutline | None:
    """Keep the hashes of the content only where no alert can be owed for anything else on the page."""
    outline = evidence.judgement.outline if evidence.judgement else None
    parts = (part for rule in definition.rules for part in rule.walk())
    sees_all = definition.words or any(p.appears or p.disappears or p.reads_number for p in parts)
    if outline and (definition.focus != "content" or definition.visual or sees_all):
        return replace(outline, content_before="", content_after="")
    return outline


def _what_changed(
    definition: Definition, evidence: Evidence, diff: Diff, counted: Diff | None
) -> Iterator[Clause]:
    if summary := summarise(definition.kind, evidence.before, evidence.text):
        yield Clause("headline", summary.headline)
    elif counts := (counted or diff).summary():
        yield Clause("line_counts", counts)
    if counted is None and evidence.judgement:
        yield Clause("minor", evidence.judgement.why_minor or "")
    if evidence.screenshot_comparison and evidence.screenshot_comparison.change:
        yield Clause("picture", evidence.screenshot_comparison.change)


def _why_unusable(definition: Definition, baseline: Baseline | None, success: Success) -> Failure | None:
    if success.length < definition.min_length:
        message = f"the text has {success.length} characters, fewer than minLength {definition.min_length}"
        return Failure(kind="too_short", message=message)
    needs_browser = baseline and baseline.engine == "browser" and baseline.source == definition.source
    if (
        baseline
        and needs_browser
        and success.comparison == "unverified"
        and success.text_hash != baseline.text_hash
    ):
        message = 'the page needs a browser, and no worker has one; install one, or set engine "http"'
        return Failure(kind="no_browser", message=message)
    return None


def _failed(definition: Definition, decision_state: DecisionState, failure: Failure, now: int) -> Decision:
    decision_state, events = note_failure(learn(definition, decision_state, failure, now), failure, now)
    return Decision("failed", (Clause("failed", failure.message),), decision_state, events, failure)


def _new_baseline(
    definition: Definition,
    old: Baseline | None,
    result: Result,
    success: Success,
    evidence: Evidence,
    now: int,
) -> Baseline:
    return Baseline(
        text_hash=success.text_hash,
        page_hash=evidence.page_hash,
        source=definition.source,
        definition=definition.fingerprint,
        extractor=success.extractor,
        engine=engine_of(result, success, old),
        seen_at=now,
        length=success.length,
        screenshot_hash=evidence.screenshot_hash,
        validators=success.validators,
        ending=success.ending,
        inputs=success.inputs,
        main_list=success.main_list,
        open_ended=success.open_ended,
        check_fingerprint=_check_fingerprint(definition, definition.fingerprint),
        title=old.title if old and evidence.title is None else evidence.title or "",
    )


def _compare(
    definition: Definition,
    decision_state: DecisionState,
    result: Result,
    success: Success,
    evidence: Evidence,
    now: int,
) -> Decision:
    old = decision_state.baseline
    new = _new_baseline(definition, old, result, success, evidence, now)
    edited = old is not None and not old.was_read_like(definition)
    decision_state = replace(decision_state, baseline=new)

    def because(verdict: Verdict, code: ReasonCode, text: str) -> Decision:
        return Decision(verdict, (Clause(code, text),), decision_state)

    if old is None:
        return because("baseline", "first_text", "the first text is the baseline")
    if old.source != new.source:
        return because("baseline", "new_source", "a new URL or selector starts a new baseline")
    if old.text_hash == new.text_hash and (
        evidence.before_upgrade is None or evidence.before == evidence.text
    ):
        return Decision("unchanged", _SAME_TEXT, decision_state)
    if success.completes_baseline:
        return because(
            "baseline", "engine_switched", "a part of the page had failed to load in the first check"
        )
    only_deeper = success.shallow_hash and success.shallow_hash == sha256(evidence.before.encode())
    if evidence.same_the_old_way or evidence.before == evidence.text or only_deeper:
        if edited:
            return because("unchanged", "edited", "the text differs only because the task was edited")
        return because("unchanged", "upgraded", "the text differs only because Pagebell was upgraded")
    # Where plain HTTP was tried too, it tells whether a page that it read last time has changed.
    compared = old.engine == "http" and success.http_hash is not None
    if compared and success.http_hash in (old.text_hash, sha256(evidence.before.encode())):
        return because(
            "unchanged", "engine_switched", "the text differs only because the browser now reads it"
        )
    # Under one definition a named engine stays the same reader, even where it hands a PDF to plain HTTP.
    moved = (edited or success.comparison is not None) and not evidence.engines_agree
    if moved and old.engine and new.engine and old.engine != new.engine and not compared:
        text = f"the {new.engine} engine reads another text than the {old.engine} engine"
        return because("baseline", "engine_switched", text)
    return Decision("changed", (), decision_state, previous=_version_of(old, evidence.before))
