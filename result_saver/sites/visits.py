"""Decide what a result means for a site's round, without I/O or a clock."""

from msgspec.structs import replace

from pagebell_content.diff.compare import diff_lines
from pagebell_content.hashing import fingerprint, sha256
from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.health import warn
from pagebell_core.alerting.readers import is_for_a_program
from pagebell_core.errors import Retry
from pagebell_core.masking import mask_urls
from pagebell_core.records.alert import TASK_ROUTE, Event, TextVersion
from pagebell_core.records.check import Failure, Found, PendingCheck, Result, Success
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.model import Gate
from pagebell_core.records.reasons import Clause
from pagebell_core.records.site_state import (
    PageEvent,
    PageState,
    ParkedResult,
    Presence,
    Round,
    VisitOutcome,
    scope_fingerprint,
)
from pagebell_core.records.site_transitions import end_visit, exclude_page, with_page, with_round
from pagebell_core.records.state import TaskState
from pagebell_core.store.blob_loading import blob_of
from pagebell_core.store.ports import Blob
from pagebell_core.task.definition import Definition
from pagebell_core.task.model import WatchTask
from pagebell_core.task.rule import Rule
from result_saver.conclude import awaiting_the_model, conclude
from result_saver.decide import Decision, Evidence, decide
from result_saver.sites.shared_edits import edit_hashes

MAX_UNTOLD = 20
"""How many events a page keeps while its site's rounds end without a report."""
_GONE_STATUSES = (404, 410)


def open_round(
    state: TaskState, check: PendingCheck, task: WatchTask, result: Result, now: int
) -> tuple[TaskState, list[Blob]]:
    """Turn the site's own check, which has read the sitemaps, into a round."""
    found = result.found or Found()
    listed = blob_of(state.key, "\n".join(found.addresses).encode())
    last = state.site and state.site.scope
    moved_before = last.moved if last and last.url == task.page_url and found.partial else ""
    opened = Round(
        check=replace(check, queue=None, confirm_by=None),
        started_at=now - result.duration,
        url=task.page_url,
        moved=found.same_as or moved_before,
        listed_hash=listed.hash,
        partial=found.partial,
        note=found.note,
        progressed_at=now,
    )
    return with_round(_counting_a_blob(state.drop_check()), opened), [listed]


def note_links(state: TaskState, found: Found | None) -> tuple[TaskState, list[Blob]]:
    """Keep the links of a page that was parsed, so that later rounds can follow them too."""
    if (page := state.page) is None or found is None:
        return state, []
    links = blob_of(state.key, "\n".join(filter(None, [found.same_as, *found.addresses])).encode())
    noted = replace(page, links_hash=links.hash, links_scope=scope_fingerprint(page.visit.scope))
    if links.hash == page.links_hash:
        return with_page(state, noted), []
    return with_page(_counting_a_blob(state) if page.links_hash else state, noted), [links]


def _counting_a_blob(state: TaskState) -> TaskState:
    """Have retention look at the task's blobs, although no row has stored one."""
    return replace(state, stored=state.stored + 1)


def why_absent(result: Result, outcome: Success | Failure) -> Failure | None:
    """Return why the address is no page to watch, or None if it is one, though perhaps a failing one.

    `outcome` is the result's own, or the failure that names a substitute such as a login.
    """
    found, is_substitute = result.found, outcome is not result.outcome
    if isinstance(outcome, Failure) and (
        outcome.kind in ("gone", "robots") or outcome.status in _GONE_STATUSES
    ):
        return outcome
    if found and found.same_as and not is_substitute:
        return Failure(kind="moved", message=f"it leads to {mask_urls(found.same_as)}", retry=Retry.INVALID)
    return None


def conclude_absent(
    state: TaskState,
    check: PendingCheck,
    task: WatchTask,
    result: Result,
    why: Failure,
    audience: Audience,
    now: int,
) -> TaskState:
    """End the visit of a page that is not there. Only its removal leaves a row."""
    page, baseline = _page(state), state.decision_state.baseline
    if why.kind != "moved":
        page = replace(page, links_hash=None, links_scope="")
    if page.presence != "present":
        unread: Presence = "duplicate" if why.kind == "moved" else "missing"
        page = page if baseline else replace(page, presence=unread, since=now, quiet=False)
        return end_visit(with_page(state, page), "absent")
    if why.kind == "robots":
        return exclude_page(state, now)
    if not page.visit.confirming:
        return end_visit(state, "doubted")
    reason = f"the page was removed: {why.message.partition('; if that is')[0]}"
    last = TextVersion(text_hash=baseline.text_hash, finish_time=baseline.seen_at) if baseline else None
    removal = Event(type="page.removed", at=now, reason=reason, previous=last, kind=task.definition.kind)
    events = () if page.visit.silent else _removals(task.definition, removal)
    remembered = replace(state.decision_state, failures=0, warned_at=None, repair=None)
    decision = Decision("failed", (Clause("failed", reason),), remembered, events, why)
    decision = awaiting_the_model(check, task, decision)
    state = conclude(state, check, task, replace(result, outcome=why), decision, None, audience, now, True)
    return _ended(state, page.become("removed", now), "removed", decision)


def _removals(definition: Definition, removal: Event) -> tuple[Event, ...]:
    """Return the removal for the rules that ask for any change or for what goes, or that ask the model."""

    def wants(rule: Rule | None) -> bool:
        return rule is None or any(p.changed or p.min_change or p.lines == "removed" for p in rule.walk())

    rules = {} if definition.words else {TASK_ROUTE: definition.when}
    rules |= {rule.route: rule for rule in definition.target_rules}
    judged = {route: rule.wordings for route, rule in rules.items() if rule and rule.wordings}
    routes = tuple(route for route, rule in rules.items() if wants(rule) and route not in judged)
    return (replace(removal, routes=routes),) * bool(routes) + tuple(
        replace(removal, routes=(route,), gates=(Gate(needs=tuple((each,) for each in wordings)),))
        for route, wordings in judged.items()
    )


def remembered_for_visit(state: TaskState) -> DecisionState:
    """Return what a new text is compared with. A page that comes back starts afresh."""
    return state.decision_state if _page(state).presence == "present" else DecisionState()


def is_worth_parking(definition: Definition, decision: Decision, evidence: Evidence | None) -> bool:
    """Tell whether the edits of the other pages could show this change to be minor."""
    is_judged = definition.focus == "content" and evidence is not None and evidence.judgement is not None
    return is_judged and decision.verdict == "changed" and not decision.minor


def park(
    state: TaskState, check: PendingCheck, result: Result, evidence: Evidence, now: int
) -> tuple[TaskState, list[Blob]]:
    """Put the result aside until the end of the round. The baseline stays as it is meanwhile."""
    kept = blob_of(state.key, replace(result, found=None).pack())
    page = _page(ended := end_visit(state, "changed"))
    edits = edit_hashes(diff_lines(evidence.before, evidence.text))
    visit = replace(page.visit, edits=edits, parked=ParkedResult(check=check, result_hash=kept.hash, at=now))
    return with_page(ended, replace(page, visit=visit)), [kept]


def unpark(state: TaskState, outcome: VisitOutcome) -> TaskState:
    """Drop the result that was put aside. The next round finds its change again."""
    return with_page(state, _page(state).end_visit(outcome))


def conclude_visit(
    state: TaskState,
    check: PendingCheck,
    task: WatchTask,
    result: Result,
    decision: Decision,
    evidence: Evidence | None,
    audience: Audience,
    now: int,
) -> TaskState:
    """End the visit of a page that was read, or whose check failed."""
    page, edit = _page(state), ""
    outcome: VisitOutcome = "same"
    if decision.failure:
        # Whether to warn is decided at the end of the round, when it is known if the whole site is down.
        unwarned = replace(decision.decision_state, warned_at=state.decision_state.warned_at)
        outcome, decision = "failed", replace(decision, decision_state=unwarned, events=())
    elif page.presence != "present":
        is_news = not (page.quiet or page.visit.silent or page.presence == "excluded")
        added = _additions(task.definition, decision, result, evidence, now) if is_news and evidence else ()
        outcome, decision = "added" if is_news else "same", replace(decision, events=added)
        page = replace(page.become("present", now), quiet=False)
    elif decision.verdict == "changed" and evidence:
        diff = diff_lines(evidence.before, evidence.text)
        counted = evidence.judgement.content if evidence.judgement and task.focus == "content" else diff
        edit = fingerprint(counted.added, counted.removed) if counted.added or counted.removed else ""
        outcome = "minor" if decision.minor and not decision.events else "changed"
        page = replace(page, visit=replace(page.visit, edits=edit_hashes(diff)))
    if page.visit.silent:
        decision = replace(decision, events=())
    decision = awaiting_the_model(check, task, decision)
    state = conclude(state, check, task, result, decision, evidence, audience, now, True)
    return _ended(state, page, outcome, decision, edit)


def warn_about_page(
    state: TaskState, site: WatchTask, check: PendingCheck, audience: Audience, now: int
) -> TaskState:
    """Raise `task.failing` for a page that keeps failing while others of its site can be read."""
    if (page := state.page) is None or state.outcome is None:
        return state
    failure = Failure(kind="page_failing", message=state.outcome.reason)
    reason = f"{state.decision_state.failures} checks in a row failed: {failure.message}"
    remembered, events = warn(state.decision_state, failure, reason, now)
    task = site.model_copy(update={"key": state.key, "page_url": page.url})
    latest = replace(check, id=f"{state.uid}-{state.last_time}", sequence=state.sequence)
    state = audience.address(state.remember(remembered), task, latest, events, only=is_for_a_program)
    return with_page(state, replace(page, events=(*page.events, *(PageEvent(event=each) for each in events))))


def _additions(
    definition: Definition, first: Decision, result: Result, evidence: Evidence, now: int
) -> tuple[Event, ...]:
    """Return the events of a new page. Rules see it as a change from an empty text."""
    baseline = first.decision_state.baseline
    assert baseline
    current = TextVersion(text_hash=baseline.text_hash, finish_time=now)
    added = Event(type="page.added", at=now, reason="the page is new", current=current, kind=definition.kind)
    if not (definition.rules or definition.words):
        return (added,)
    empty = DecisionState(baseline=replace(baseline, text_hash=sha256(b""), length=0))
    raised = decide(definition, empty, result, evidence, now).events
    return tuple(replace(added, routes=e.routes, words=e.words, gates=e.gates) for e in raised if e.current)


def _ended(
    state: TaskState, page: PageState, outcome: VisitOutcome, decision: Decision, edit: str = ""
) -> TaskState:
    new = [
        PageEvent(event=each, edit=edit if each.type == "page.changed" else "") for each in decision.events
    ]
    return end_visit(with_page(state, replace(page, events=(*page.events[-MAX_UNTOLD:], *new))), outcome)


def _page(state: TaskState) -> PageState:
    assert state.page
    return state.page
