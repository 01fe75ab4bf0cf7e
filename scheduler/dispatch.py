"""Whether, where and as what a pending check is published. No I/O and no clock."""

from msgspec import Struct
from msgspec.structs import replace

from pagebell_core.bus.port import BusMessage
from pagebell_core.records.check import Check, EngineStrategy, KnownText
from pagebell_core.records.site import site_of
from pagebell_core.records.state import EFFECTS_LEAD, PendingCheck, TaskState
from pagebell_core.task.model import WatchTask
from scheduler.planning_context import PlanningContext
from scheduler.published_queues import PublishedQueue


class Dispatch(Struct, frozen=True):
    check: Check
    lane: PublishedQueue
    pending: PendingCheck
    horizon: int
    bundle: int

    @property
    def site(self) -> str:
        return site_of(self.check.definition.url)

    @property
    def message(self) -> BusMessage | None:
        """None where the check's slot lies beyond the window: a later scan publishes it."""
        if self.pending.ready_at > self.horizon:
            return None
        lane = self.lane
        return BusMessage(lane.topic, self.check.pack(), lane.priority, self.pending.ready_at, self.bundle)

    def at_slot(self, slot: int) -> "Dispatch":
        pending = replace(self.pending, ready_at=slot, has_slot=True)
        return replace(self, check=replace(self.check, ready_at=slot), pending=pending)

    def settled(self) -> PendingCheck:
        """The pending check once this has been carried out."""
        lane = self.pending.lane if self.pending.ready_at <= self.horizon else None
        return replace(self.pending, lane=lane, confirm_by=None)


def horizon_for(task: WatchTask, outlook: PlanningContext) -> int:
    return outlook.now + EFFECTS_LEAD if task.definition.has_effects else outlook.horizon


def dispatch(
    task: WatchTask, state: TaskState, outlook: PlanningContext
) -> tuple[TaskState, Dispatch | None]:
    """Publish the pending check unless it is known to be on its way to the right queue."""
    pending, horizon = state.pending, horizon_for(task, outlook)
    if pending is None:
        return state, None
    approach, wants_browser = _approach(task, state, pending.scheduled_at)
    topic = outlook.fleet.topic_for(wants_browser, task.pptr_id)
    lane = PublishedQueue(outlook.mark, topic, "now" if pending.manual else task.priority)
    if pending.lane is not None and (pending.confirm_by is None or pending.confirm_by > outlook.now):
        published = PublishedQueue.parse(pending.lane)
        if (published.topic, published.priority) == (lane.topic, lane.priority):
            return state, None
    if pending.ready_at > horizon:
        return state.unpublished(), None
    pending = replace(
        pending,
        ready_at=max(pending.ready_at, outlook.now),
        has_slot=pending.manual or (pending.has_slot and pending.ready_at >= outlook.now),
        lane=str(lane),
        confirm_by=outlook.now + outlook.settings.lease,
    )
    check = Check(
        ticket=state.ticket(pending),
        definition=task.definition,
        ready_at=pending.ready_at,
        known=_known(task, state),
        approach=approach,
        trusted=task.user_key not in outlook.restricted,
        site_rate=outlook.settings.rate_for(site_of(task.page_url)),
    )
    # After a crash a whole bundle comes again, and side effects should not.
    bundle = 1 if task.definition.has_effects else min(topic.bundle(lane.priority), outlook.bundle)
    return replace(state, pending=pending), Dispatch(check, lane, pending, horizon, bundle)


def _approach(task: WatchTask, state: TaskState, time: int) -> tuple[EngineStrategy, bool]:
    """How a worker should go about it, and whether it needs a browser for that."""
    choice = state.memory.engine
    if task.definition.engine != "auto":
        return "compare", task.definition.engine == "browser"
    if choice and choice.definition == task.fingerprint:
        return choice.plan(time)
    return "compare", not task.definition.request_has_effects


def _known(task: WatchTask, state: TaskState) -> KnownText | None:
    """Nothing after an edit, so that no validator can hide it."""
    baseline = state.memory.baseline
    if baseline is None or baseline.definition != task.fingerprint:
        return None
    return KnownText(
        text_hash=baseline.text_hash,
        extractor=baseline.extractor,
        length=baseline.length,
        validators=baseline.validators,
        screenshot_hash=baseline.screenshot_hash,
    )
