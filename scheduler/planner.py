"""Commits plans and carries them out, a batch at a time."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from pagebell_core.bus.port import Bus
from pagebell_core.clock import Clock
from pagebell_core.documents import ERROR, TaskDocument
from pagebell_core.errors import InvalidInputError
from pagebell_core.fleet import Fleet
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.models.state import TaskState
from pagebell_core.models.task import read_task
from pagebell_core.settings import Settings
from pagebell_core.store.commit import change_states, copy_out
from pagebell_core.store.ports import Store
from scheduler.lanes import Marks
from scheduler.plan import Outlook, Plan, plan, plan_deleted, plan_invalid


class Planner:
    def __init__(
        self, store: Store, bus: Bus, settings: Settings, clock: Clock, name: str | None = None
    ) -> None:
        self.name = name
        self._store = store
        self._bus = bus
        self._settings = settings
        self._clock = clock
        self._marks = Marks(store.states, bus)

    async def plan(self, keys: Collection[str], horizon: int, fleet: Fleet) -> list[Plan]:
        """Returns the plans that were carried out. A task that another process got to first is left to it."""
        mark = await self._marks.current()
        # States before documents: a state that says `nextExecuteTime` was written then comes with
        # a document that shows it, and our own write is never taken for a foreign one.
        states = await self._store.states.load(keys)
        documents = await self._store.tasks.load(keys)
        now = self._clock()
        outlook = Outlook(
            now=now,
            horizon=max(horizon, now),
            scheduler=self.name,
            mark=mark,
            lease=self._settings.lease,
            fleet=fleet,
        )
        plans = [
            self._plan_one(documents.get(key), states.get(key) or TaskState.new(key), outlook)
            for key in keys
            if key in states or key in documents
        ]
        unchanged = {each.state.key: each.state for each in plans if each.state == states.get(each.state.key)}
        held = unchanged | await self._store.states.save(
            [p.state for p in plans if p.state.key not in unchanged]
        )
        committed = [replace(each, state=held[each.state.key]) for each in plans if each.state.key in held]
        await self._carry_out(committed)
        return committed

    def _plan_one(self, document: TaskDocument | None, state: TaskState, outlook: Outlook) -> Plan:
        if document is None:
            return plan_deleted(state, outlook.now)
        task = read_task(document, self._settings.timezone)
        if not isinstance(task, InvalidInputError):
            try:
                return plan(document, task, state, outlook)
            except Exception as error:  # Whatever one task does to the planner, the others go on.
                log.exception("a task cannot be planned", task=id_text(state.key))
                task = InvalidInputError(f"the task cannot be planned: {error!r}")
        if document.fields.get(ERROR) != str(task):
            log.warning("a task is invalid", task=id_text(state.key), cause=str(task))
        return plan_invalid(document, task, state, outlook.now)

    async def _carry_out(self, plans: Sequence[Plan]) -> None:
        states = await copy_out(self._store, [each.state for each in plans])
        if annotations := [each.annotation for each in plans if each.annotation]:
            await self._store.tasks.annotate(annotations)
        if messages := [each.message for each in plans if each.message]:
            await self._bus.publish(messages)
        done = {each.state.key: each for each in plans}
        settled = [_settled(state, done[state.key]) for state in states]
        settled = [state for state in settled if state != done[state.key].state]
        saved = await self._store.states.save(settled, durable=False)
        overtaken = [state.key for state in settled if state.key not in saved]
        await change_states(
            self._store, overtaken, lambda state: _settled(state, done[state.key]), create=False
        )


def _settled(state: TaskState, done: Plan) -> TaskState:
    """The state, with what `done` has carried out marked as such."""
    if done.annotation and state.shown == done.state.shown:
        state = replace(state, shown_before=None)
    if done.message and state.pending and state.pending == done.state.pending:
        state = replace(state, pending=replace(state.pending, confirm_by=None))
    return state
