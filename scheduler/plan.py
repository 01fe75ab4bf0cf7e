"""Decide what to do about one task, and where to publish its check, without I/O or a clock."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.discovery.scope import SiteScope
from pagebell_content.hashing import fingerprint
from pagebell_content.page import MainList
from pagebell_core.alerting.holds import release, retime
from pagebell_core.bus.port import BusMessage
from pagebell_core.clock import NEVER
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.check import (
    Check,
    EngineStrategy,
    KnownText,
    PageEnding,
    PendingCheck,
    check_fingerprint,
    is_same_check,
)
from pagebell_core.records.site import patience_for, site_of
from pagebell_core.records.site_transitions import follow_site
from pagebell_core.records.state import EFFECTS_LEAD, TaskState
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.settings import Settings
from pagebell_core.store.ports import ScheduleAnnotation
from pagebell_core.task.documents import ERROR, NEXT_TIME, TaskDocument
from pagebell_core.task.model import WatchTask
from scheduler.asked_time import asked_time
from scheduler.published_queues import PublishedQueue
from scheduler.render_budget import RenderBudget, last_rendering


class PlanningContext(Struct, frozen=True, kw_only=True):
    now: int
    horizon: int
    """Checks up to this time are published now."""
    scheduler: str | None
    broker_epoch: int
    settings: Settings
    fleet: Fleet
    restricted: Collection[str]
    """The owners whose tasks are not the operator's own."""
    bundle: int = 1
    """How many checks may go to one worker together."""
    confirms: bool = True
    """Whether a publish can fail, so that a second write must record its success."""
    render_budget: RenderBudget | None = None
    """This is only read here. Whoever takes a plan with a new spare rendering spends it."""


class Dispatch(Struct, frozen=True):
    check: Check
    queue: PublishedQueue
    pending: PendingCheck
    horizon: int
    bundle: int
    patience: int
    """How long the check may wait for a slot before its task counts as starved."""

    @property
    def site(self) -> str:
        return site_of(self.check.definition.url)

    @property
    def message(self) -> BusMessage | None:
        """The message to publish; None if its slot lies beyond the window, for a later poll to send."""
        if self.pending.ready_at > self.horizon:
            return None
        queue = self.queue
        return BusMessage(queue.topic, self.check.pack(), queue.priority, self.pending.ready_at, self.bundle)

    def at_slot(self, slot: int, wait: int) -> "Dispatch":
        slot_wait = wait if wait > self.patience else 0
        pending = replace(self.pending, ready_at=slot, has_slot=True, slot_wait=slot_wait)
        return replace(self, check=replace(self.check, ready_at=slot), pending=pending)

    def settled(self) -> PendingCheck:
        """Return the pending check as it stands once the dispatch is carried out."""
        queue = self.pending.queue if self.pending.ready_at <= self.horizon else None
        return replace(self.pending, queue=queue, confirm_by=None)


def horizon_for(task: WatchTask, context: PlanningContext) -> int:
    return context.now + EFFECTS_LEAD if task.definition.has_effects else context.horizon


def dispatch(
    task: WatchTask, state: TaskState, context: PlanningContext
) -> tuple[TaskState, Dispatch | None]:
    """Publish the pending check unless it is known to be on its way to the right queue."""
    pending, horizon = state.pending, horizon_for(task, context)
    if pending is None:
        return state, None
    strategy, wants_browser = _strategy(task, state, pending.scheduled_at)
    spare = pending.spare_render or _may_render(task, state, pending, context, wants_browser)
    topic = context.fleet.topic_for(wants_browser or spare, task.pptr_id)
    queue = PublishedQueue(context.broker_epoch, topic, "now" if pending.manual else task.priority)
    if pending.queue is not None and (pending.confirm_by is None or pending.confirm_by > context.now):
        published = PublishedQueue.parse(pending.queue)
        if (published.topic, published.priority) == (queue.topic, queue.priority):
            return state, None
    if pending.ready_at > horizon:
        return state.unpublished(), None
    pending = replace(
        pending,
        ready_at=max(pending.ready_at, context.now),
        has_slot=pending.manual or (pending.has_slot and pending.ready_at >= context.now),
        queue=str(queue),
        spare_render=spare,
        confirm_by=context.now + context.settings.lease if context.confirms else None,
    )
    check = Check(
        ticket=state.ticket(pending),
        definition=task.definition,
        ready_at=pending.ready_at,
        known=_known(task, state),
        strategy=strategy,
        ending=_expected_ending(task, state),
        spare_render=spare,
        owner=task.user_key or "",
        next_in=None if pending.manual or state.next_time is None else state.next_time - pending.ready_at,
        trusted=task.user_key not in context.restricted,
        site_rate=context.settings.rate_for(site_of(task.page_url)),
        scope=_scope(task, state),
        main_list=_main_list(task, state),
        discover=task.site is not None,
    )
    # After a crash a whole bundle comes again, and side effects should not.
    bundle = 1 if task.definition.has_effects else min(topic.bundle(queue.priority), context.bundle)
    patience = patience_for(pending.ready_at, state.next_time)
    return state.published(pending), Dispatch(check, queue, pending, horizon, bundle, patience)


def _scope(task: WatchTask, state: TaskState) -> SiteScope | None:
    if state.page:
        return state.page.visit.scope
    return task.site.scope(task.page_url) if task.site else None


def _strategy(task: WatchTask, state: TaskState, time: int) -> tuple[EngineStrategy, bool]:
    """Return the engine strategy for the check, and whether it needs a worker with a browser."""
    choice = state.decision_state.engine
    if task.site:  # Its own check reads only robots.txt and sitemaps.
        return "http", False
    if task.definition.engine != "auto":
        return "compare", task.definition.engine == "browser"
    if choice and is_same_check(task.definition, choice.definition):
        return choice.plan(time)
    return "compare", not task.definition.request_has_effects


def _may_render(
    task: WatchTask, state: TaskState, pending: PendingCheck, context: PlanningContext, wants_browser: bool
) -> bool:
    """Tell whether a check that is not yet published gets a rendering from the budget."""
    past, budget = state.decision_state, context.render_budget
    if budget is None or pending.queue or task.site or task.definition.request_has_effects:
        return False
    if wants_browser:
        is_wanted = past.request_log is not None and past.request_log.expires > pending.scheduled_at
    else:
        is_auto = task.definition.engine == "auto"
        is_wanted = is_auto and past.engine is not None and past.engine.wants_rendering(pending.scheduled_at)
    if not (is_wanted and (last := last_rendering(past)) and budget.allows(last, pending, context.now)):
        return False
    return wants_browser or any(
        worker.browser and task.pptr_id in (None, worker.name) for worker in context.fleet.alive("worker")
    )


def _known(task: WatchTask, state: TaskState) -> KnownText | None:
    """Describe the baseline, unless an edit may change the text: a validator would hide that."""
    baseline = state.decision_state.baseline
    if baseline is None or not baseline.was_read_like(task.definition):
        return None
    if (page := state.page) and page.is_open and page.presence != "present":
        return None
    return KnownText(
        text_hash=baseline.text_hash,
        extractor=baseline.extractor,
        length=baseline.length,
        validators=None if page and page.needs_links else baseline.validators,
        screenshot_hash=baseline.screenshot_hash,
        inputs=baseline.inputs,
        open_ended=baseline.open_ended,
        seen_at=baseline.seen_at,
        failures=state.decision_state.failures,
    )


def _main_list(task: WatchTask, state: TaskState) -> MainList | None:
    """Return the list that `items: true` has found, which outlasts an edit of the filters."""
    baseline = state.decision_state.baseline
    is_kept = baseline and baseline.main_list and baseline.source == task.definition.source
    return baseline.main_list if baseline and is_kept else None


MAX_CUT_OFFS = 3
"""A page that was never seen whole is taken to end as it does after this many failed checks in a row."""


def _expected_ending(task: WatchTask, state: TaskState) -> PageEnding | None:
    past, baseline = state.decision_state, state.decision_state.baseline
    known = baseline.ending if baseline and baseline.source == task.definition.source else None
    if past.accepted == "cut_off" or (
        known is None and past.refused == "cut_off" and past.failures >= MAX_CUT_OFFS
    ):
        return PageEnding(kind="broken")
    return known


class Plan(Struct, frozen=True):
    """The state to commit, and what to do once it is committed."""

    state: TaskState
    annotation: ScheduleAnnotation | None = None
    dispatch: Dispatch | None = None


def plan_deleted(state: TaskState, now: int) -> Plan:
    return Plan(release(state.delete(now), now, everything=True))


def plan_invalid(document: TaskDocument, error: InvalidInputError, state: TaskState, now: int) -> Plan:
    halted = release(state.invalidate(document, now), now)
    return Plan(*_annotate(document, halted, NEVER, str(error).encode(errors="replace").decode()))


def plan(document: TaskDocument, task: WatchTask, state: TaskState, context: PlanningContext) -> Plan:
    now = context.now
    asked = asked_time(state, document, now)
    state = release(retime(state, task, now), now)
    mine = task.worker_id in (None, context.scheduler)
    if not (mine or state.on_request):
        if state.definition is None:  # A new task gets a time, so that it can become overdue.
            state = state.reschedule(asked or now)
        return Plan(state.hand_over(document, task.worker_id))
    state = follow_site(state.adopt(document, task, asked, now), task, now)
    if state.requested and not state.round:
        state = _claim_request(task, state, now)
    elif mine and state.pending is None and not state.round:
        state = _claim_next(task, state, context)
    state, dispatched = dispatch(task, state, context)
    state, annotation = _annotate(document, state, _time_to_write(task, state, now), None)
    return Plan(state, annotation, dispatched)


def _claim_request(task: WatchTask, state: TaskState, now: int) -> TaskState:
    state = state.supersede("a check on request took its place", now)
    if state.next_time is not None and state.next_time <= now:
        state = state.reschedule(_time_after(task, state, now))
    return state.claim(state.new_check(now, check_fingerprint(task.definition), manual=True))


def _claim_next(task: WatchTask, state: TaskState, context: PlanningContext) -> TaskState:
    if state.next_time is None or state.next_time > horizon_for(task, context):
        return state
    # Counting on from now, not from the missed time, turns any downtime into one catch-up check.
    following = _time_after(task, state, max(state.next_time, context.now))
    check = state.new_check(state.next_time, check_fingerprint(task.definition))
    return state.claim(check).reschedule(following)


def _time_after(task: WatchTask, state: TaskState, time: int) -> int | None:
    return None if state.page else task.schedule.next_after(time)


def _time_to_write(task: WatchTask, state: TaskState, now: int) -> int:
    """Return the value for `nextExecuteTime`: a future time, or the poll would find the task again."""
    if state.next_time is None:
        return NEVER
    return state.next_time if state.next_time > now else task.schedule.next_after(now) or NEVER


def _annotate(
    document: TaskDocument, state: TaskState, time: int, error: str | None
) -> tuple[TaskState, ScheduleAnnotation | None]:
    """Plan the write of `nextExecuteTime` and `error`, unless the document has these values."""
    if state.page:  # Its document is not stored.
        return state, None
    value = document.fields.get(NEXT_TIME)
    if isinstance(value, int) and value == time and document.fields.get(ERROR) == error:
        return state.write_time(time), None
    return state.write_time(time, fingerprint(value)), ScheduleAnnotation(document, time, error)
