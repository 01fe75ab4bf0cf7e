"""Commit plans and carry them out, a batch at a time. Each check first gets a slot of its site."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from pagebell_core.bus.port import Bus
from pagebell_core.clock import Clock
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.quotas import check_quota
from pagebell_core.records.site import Site
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.settings import Settings
from pagebell_core.store.commit import change_states, copy_out
from pagebell_core.store.ports import RecordTable, Store
from pagebell_core.store.task_loading import Read, read_tasks, require_no_cycle
from pagebell_core.task.documents import ERROR, TaskDocument
from pagebell_core.task.model import WatchTask
from scheduler.check_quota import within_check_quota
from scheduler.overdue import warn_invalid
from scheduler.plan import Dispatch, Plan, PlanningContext, plan, plan_deleted, plan_invalid
from scheduler.published_queues import BrokerEpochs
from scheduler.render_budget import RenderBudget, last_rendering


class Planner:
    def __init__(
        self,
        store: Store,
        bus: Bus,
        settings: Settings,
        clock: Clock,
        name: str | None = None,
        *,
        confirms: bool = True,
    ) -> None:
        self._confirms = confirms
        self.name = name
        self._store = store
        self._bus = bus
        self._settings = settings
        self._clock = clock
        self._epochs = BrokerEpochs(store.states, bus)
        self._render_budget = RenderBudget()

    async def plan(self, keys: Collection[str], horizon: int, fleet: Fleet) -> list[Plan]:
        """Plan the tasks and return the plans carried out. A task that another process won is left to it."""
        states, plans = await self.draft(keys, horizon, fleet, await self._epochs.current())
        plans = await within_check_quota(check_quota(self._store, self._settings), plans)
        # Before the commit, after which nothing would tell that another program has changed an owner.
        await self._store.listings.reassign(_new_owners(states, plans))
        unchanged = {each.state.key: each.state for each in plans if each.state == states.get(each.state.key)}
        changed = [each.state for each in plans if each.state.key not in unchanged]
        saved = unchanged | await self._store.states.save(changed)
        committed = [replace(each, state=saved[each.state.key]) for each in plans if each.state.key in saved]
        await self._carry_out(committed)
        return committed

    async def draft(
        self, keys: Collection[str], horizon: int, fleet: Fleet, broker_epoch: int = 0
    ) -> tuple[dict[str, TaskState], list[Plan]]:
        """Return the stored states and their plans, without writing anything."""
        store = self._store
        # States before documents: a state that says `nextExecuteTime` was written then comes with
        # a document that shows it, and our own write is never taken for a foreign one.
        states = await store.states.load(keys)
        documents = await store.tasks.load(keys)
        tasks = await read_tasks(store, documents.values(), self._settings.timezone)
        owners = {task.user_key for task in tasks.values() if isinstance(task, WatchTask) and task.user_key}
        restricted = await store.users.restricted(owners) if owners else ()
        now = self._clock()
        context = PlanningContext(
            now=now,
            horizon=max(horizon, now),
            scheduler=self.name,
            broker_epoch=broker_epoch,
            settings=self._settings,
            fleet=fleet,
            restricted=restricted,
            bundle=fleet.bundle,
            confirms=self._confirms,
            render_budget=self._render_budget,
        )
        gone = [state for key, state in states.items() if key not in documents and not state.restoring]
        plans = [plan_deleted(state, now) for state in gone]
        for key in filter(documents.__contains__, keys):
            state = (states.get(key) or TaskState.new(key)).relist(documents[key])
            state = state.after_edit() if state.restoring else state
            task = await self._unless_cyclic(documents[key], tasks[key], state)
            if not isinstance(task, WatchTask):
                state = await warn_invalid(store, documents[key], state, str(task), self._settings, now)
            plans.append(_plan_one(documents[key], task, state, context))
            self._spend_rendering(state, plans[-1].state, now)
        return states, plans

    def _spend_rendering(self, before: TaskState, after: TaskState, now: int) -> None:
        old, new = before.pending, after.pending
        is_new = new and new.spare_render and not (old and old.spare_render and old.id == new.id)
        if new and is_new and (last := last_rendering(after.decision_state)):
            self._render_budget.spend(last, new, now)

    async def _unless_cyclic(self, document: TaskDocument, task: Read, state: TaskState) -> Read:
        """Return an error if the task closes a cycle of `after`. The other tasks in the cycle go on."""
        unchecked = state.document_digest != document.digest or state.halt
        if isinstance(task, WatchTask) and task.after and unchecked:
            try:
                await require_no_cycle(self._store, task)
            except InvalidInputError as error:
                return error
        return task

    async def _carry_out(self, plans: Sequence[Plan]) -> None:
        store = self._store
        states = await copy_out(store, [each.state for each in plans])
        if annotations := [each.annotation for each in plans if each.annotation]:
            await store.tasks.annotate(annotations)
        # Only now, so that a scheduler that lost the race for a check wastes no slot on it.
        paced = await _pace(store.sites, [each.dispatch for each in plans if each.dispatch], self._clock())
        if messages := [message for each in paced if (message := each.message)]:
            await self._bus.publish(messages)
        done = {each.state.key: each for each in plans}
        sent = {each.check.ticket.task_key: each for each in paced}

        def settle(state: TaskState) -> TaskState:
            return _settled(state, done[state.key], sent.get(state.key))

        settled = [state for state in map(settle, states) if state != done[state.key].state]
        saved = await store.states.save(settled, durable=False)
        lost = [state.key for state in settled if state.key not in saved]
        await change_states(store, lost, settle, create=False)


def _new_owners(states: dict[str, TaskState], plans: Sequence[Plan]) -> dict[str, str | None]:
    return {
        key: new.owner
        for each in plans
        if (key := each.state.key) in states
        and (old := states[key].listing_keys)
        and (new := each.state.listing_keys)
        and old.owner != new.owner
    }


def _plan_one(document: TaskDocument, task: Read, state: TaskState, context: PlanningContext) -> Plan:
    if isinstance(task, WatchTask):
        try:
            return plan(document, task, state, context)
        except Exception as error:  # Whatever one task does to the planner, the others go on.
            log.exception("a task cannot be planned", task=id_text(state.key))
            task = InvalidInputError(f"the task cannot be planned: {error!r}")
    if document.fields.get(ERROR) != str(task):
        log.warning("a task is invalid", task=id_text(state.key), cause=str(task))
    return plan_invalid(document, task, state, context.now)


def _settled(state: TaskState, done: Plan, sent: Dispatch | None) -> TaskState:
    """Record in the state that the plan's write and publish are done."""
    if done.annotation and state.written_time == done.state.written_time:
        state = state.write_time(state.written_time)
    if sent and state.pending == done.state.pending:
        state = state.published(sent.settled())
    return state


async def _pace(sites: RecordTable[Site], dispatches: Sequence[Dispatch], now: int) -> list[Dispatch]:
    """Move each dispatch to a slot of its own. A check on request needs none."""
    paced = [each for each in dispatches if each.pending.has_slot]
    waiting: dict[str, list[Dispatch]] = defaultdict(list)
    for each in sorted(dispatches, key=lambda each: (each.queue.priority != "high", each.pending.ready_at)):
        if not each.pending.has_slot:
            waiting[each.site].append(each)
    while waiting:
        known = await sites.load(waiting)
        before = {name: known.get(name) or Site(id=name) for name in waiting}
        reserved = {name: _reserve_slots(before[name], waiting[name], now) for name in waiting}
        changed = {name: site for name, (site, _) in reserved.items() if site != before[name]}
        saved = await sites.save(list(changed.values()), durable=False)
        for name, (_, slotted) in reserved.items():
            if name in saved or name not in changed:
                paced += slotted
                del waiting[name]
    return paced


def _reserve_slots(site: Site, dispatches: Sequence[Dispatch], now: int) -> tuple[Site, list[Dispatch]]:
    slotted = []
    for each in dispatches:
        wanted = max(each.pending.ready_at, site.held_until)
        site, slot = site.reserve(wanted, each.check.site_rate, now, each.patience)
        slotted.append(each.at_slot(slot, slot - wanted))
    return site, slotted
