"""`decide`: what a result means. It touches neither I/O nor the clock."""

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.diff.compare import Diff, diff_lines
from pagebell_content.hashing import sha256
from pagebell_content.summary.summarise import summarise
from pagebell_core.alerting.health import note_failure, note_success
from pagebell_core.errors import CheckError
from pagebell_core.records.alert import Event, TextVersion
from pagebell_core.records.check import Failure, Result, Success
from pagebell_core.records.history import Verdict
from pagebell_core.records.state import Baseline, DecisionState
from pagebell_core.task.definition import Definition
from result_saver.conditions import RuleInput
from result_saver.engines import learn, reader_of
from result_saver.rules import RulesOutcome, apply_rules
from result_saver.screenshots import ScreenshotComparison


class Evidence(Struct, frozen=True, kw_only=True):
    """The texts behind a result's hashes. A result whose text was known needs none."""

    text: str
    page_hash: str | None = None
    before: str = ""
    """The baseline's text, as today's definition reads its page."""
    look: ScreenshotComparison | None = None
    engines_agree: bool = False
    """After an edit of the engine: the baseline's page had nothing that they would read differently."""
    same_the_old_way: bool = False
    """After an edit: the definition of the baseline finds no change in the new page."""


class Decision(Struct, frozen=True):
    verdict: Verdict
    reason: str
    memory: DecisionState
    events: tuple[Event, ...] = ()
    failure: Failure | None = None
    previous: TextVersion | None = None
    engine_switched: bool = False


def decide(
    definition: Definition, memory: DecisionState, result: Result, evidence: Evidence | None, now: int
) -> Decision:
    try:
        return _decide(definition, memory, result, evidence, now)
    except CheckError as error:  # A rule's pattern ran out of time.
        return _failed(definition, memory, Failure.of(error), now)


def _decide(
    definition: Definition, memory: DecisionState, result: Result, evidence: Evidence | None, now: int
) -> Decision:
    reading = result.outcome
    if isinstance(reading, Failure):
        return _failed(definition, memory, reading, now)
    if failure := _unfit(definition, memory.baseline, reading):
        return _failed(definition, memory, failure, now)
    memory, recovery = note_success(learn(definition, memory, reading, now), now)
    if evidence is None:
        assert memory.baseline is not None
        engine = reader_of(result, reading) if reading.finding else memory.baseline.engine
        seen_again = replace(memory.baseline, seen_at=now, engine=engine, validators=reading.validators)
        return Decision("unchanged", "the text is the same", replace(memory, baseline=seen_again), recovery)
    decision = _compare(definition, memory, result, reading, evidence, now)
    decision = _told(definition, memory.baseline, decision, reading, evidence, now)
    return replace(decision, events=recovery + decision.events)


def _told(
    definition: Definition,
    old: Baseline | None,
    decision: Decision,
    reading: Success,
    evidence: Evidence,
    now: int,
) -> Decision:
    """The decision, with what changed put into words and held against the rules."""
    if (look := evidence.look) and look.change and old and decision.verdict == "unchanged":
        evidence = replace(evidence, before=evidence.text)
        decision = replace(decision, verdict="changed", previous=_version_of(old, evidence.before))
    diff = diff_lines(evidence.before, evidence.text) if decision.verdict == "changed" else None
    reason = _what_changed(definition, evidence, diff) if diff else decision.reason
    if diff and reading.finding == "unverified" and old and old.engine is None:
        reason += "; the page has scripts, and no worker has a browser to run them"
    current = TextVersion(
        text_hash=reading.text_hash, finish_time=now, screenshot_hash=look.screenshot_hash if look else None
    )
    facts = RuleInput(
        evidence.text,
        reading.text_hash,
        evidence.before,
        diff,
        decision.memory,
        now,
        definition.kind,
        current.screenshot_hash,
    )
    ruling = apply_rules(
        definition,
        facts,
        Event(
            type="page.changed",
            at=now,
            reason=reason,
            previous=decision.previous,
            current=current,
            kind=definition.kind,
        ),
        fresh_start=decision.verdict == "baseline",
    )
    if decision.memory.quiet_start:
        remarks = ("no alert on the first check after an import",) if ruling.events else ()
        ruling = RulesOutcome((), remarks, replace(ruling.memory, quiet_start=False))
    return replace(
        decision,
        reason="; ".join([reason, *ruling.remarks]),
        memory=ruling.memory,
        events=ruling.events,
    )


def _version_of(baseline: Baseline, text: str) -> TextVersion:
    return TextVersion(
        text_hash=sha256(text.encode()),
        finish_time=baseline.seen_at,
        screenshot_hash=baseline.screenshot_hash,
    )


def _what_changed(definition: Definition, evidence: Evidence, diff: Diff) -> str:
    change_summary = summarise(definition.kind, evidence.before, evidence.text)
    parts = (
        change_summary.headline if change_summary else diff.summary(),
        evidence.look and evidence.look.change,
    )
    return "; ".join(part for part in parts if isinstance(part, str) and part)


def _unfit(definition: Definition, baseline: Baseline | None, reading: Success) -> Failure | None:
    if reading.length < definition.min_length:
        message = f"the text has {reading.length} characters, fewer than minLength {definition.min_length}"
        return Failure(kind="too_short", message=message)
    needs_browser = baseline and baseline.engine == "browser" and baseline.source == definition.source
    if (
        baseline
        and needs_browser
        and reading.finding == "unverified"
        and reading.text_hash != baseline.text_hash
    ):
        message = 'the page needs a browser, and no worker has one; install one, or set engine "http"'
        return Failure(kind="no_browser", message=message)
    return None


def _failed(definition: Definition, memory: DecisionState, failure: Failure, now: int) -> Decision:
    memory, events = note_failure(learn(definition, memory, failure, now), failure, now)
    return Decision("failed", failure.message, memory, events, failure)


def _compare(
    definition: Definition,
    memory: DecisionState,
    result: Result,
    reading: Success,
    evidence: Evidence,
    now: int,
) -> Decision:
    old = memory.baseline
    new = Baseline(
        text_hash=reading.text_hash,
        page_hash=evidence.page_hash,
        source=definition.source,
        definition=definition.fingerprint,
        extractor=reading.extractor,
        engine=reader_of(result, reading),
        seen_at=now,
        length=reading.length,
        screenshot_hash=evidence.look.screenshot_hash if evidence.look else None,
        validators=reading.validators,
    )
    memory = replace(memory, baseline=new)
    if old is None:
        return Decision("baseline", "the first text is the baseline", memory)
    if old.source != new.source:
        return Decision("baseline", "a new URL or selector starts a new baseline", memory)
    if old.text_hash == new.text_hash:
        return Decision("unchanged", "the text is the same", memory)
    if evidence.same_the_old_way or evidence.before == evidence.text:
        cause = "the task was edited" if old.definition != new.definition else "Pagebell was upgraded"
        return Decision("unchanged", f"the text differs only because {cause}", memory)
    # Where plain HTTP was tried too, it tells whether a page that it read last time has changed.
    compared = old.engine == "http" and reading.http_hash is not None
    if compared and reading.http_hash == old.text_hash:
        reason = "the text differs only because the browser now reads it"
        return Decision("unchanged", reason, memory, engine_switched=True)
    # Under one definition a named engine stays the same reader, even where it hands a PDF to plain HTTP.
    moved = (old.definition != new.definition or reading.finding is not None) and not evidence.engines_agree
    if moved and old.engine and new.engine and old.engine != new.engine and not compared:
        reason = f"the {new.engine} engine reads another text than the {old.engine} engine"
        return Decision("baseline", reason, memory, engine_switched=True)
    previous = _version_of(old, evidence.before)
    return Decision("changed", "the text differs", memory, previous=previous)
