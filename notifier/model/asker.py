"""Work through the rows that wait for the model: lease each, ask once, and write the answer into the row."""

import asyncio
from collections import Counter
from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from notifier.model.client import ModelClient
from notifier.model.prompt import ModelPrompt, ShownDiff
from pagebell_core.alerting.gates import with_reason, with_report
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import UnavailableError
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.model import ModelQuestion, ModelReport
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.blob_loading import load_text
from pagebell_core.store.commit import change_states
from pagebell_core.store.ports import Store
from pagebell_core.store.questions import amend_row, owning_task, waiting_questions
from pagebell_core.waiting import GRACE_SECONDS, finish_or_cancel

MAX_AT_ONCE = 8
MAX_PER_TASK = 2
"""A site counts as one task, so its pages cannot take all the turns."""
MAX_GIVEN_UP = 50
"""How many questions one step ends without asking."""
MAX_TRIES = 3
PATIENCE = 20
"""A question waits for its turn for at most so many of the model's time limits, or one while it is slow."""


class ModelAsker:
    """Runs beside the dispatcher, which never waits for it. Several may share one store."""

    def __init__(
        self, store: Store, settings: Settings, clock: Clock, task_keys: Collection[str] | None = None
    ) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._task_keys = task_keys
        self._client = ModelClient(store, settings, clock)
        self._running: dict[str, asyncio.Task[None]] = {}
        self._asking: Counter[str] = Counter()
        self._seen_at: dict[str, int] = {}

    async def run(self, role_loop: RoleLoop) -> None:
        try:
            await role_loop.poll(partial(self._step, role_loop), self._store.last_write)
            await finish_or_cancel(self._running.values(), GRACE_SECONDS / 2)
        finally:
            await finish_or_cancel(self._running.values(), seconds=0)

    async def _step(self, role_loop: RoleLoop) -> bool:
        """Start what has its turn. Return true after waiting for the end of a request."""
        self._running = {name: task for name, task in self._running.items() if not task.done()}
        questions, now = await waiting_questions(self._store, self._task_keys), self._clock()
        self._seen_at = {each.id: self._seen_at.get(each.id, now) for each in questions}
        patience = self._settings.model_timeout * (1 if self._client.is_slow else PATIENCE)
        for question in questions:
            if question.id in self._running or question.lease_until > now:
                continue
            has_turn = (
                self._asking.total() < MAX_AT_ONCE and self._asking[owning_task(question)] < MAX_PER_TASK
            )
            is_overdue = now - self._seen_at[question.id] > patience
            if has_turn or (is_overdue and len(self._running) < MAX_AT_ONCE + MAX_GIVEN_UP):
                self._asking[owning_task(question)] += has_turn
                self._running[question.id] = asyncio.create_task(self._serve(question, has_turn, role_loop))
        if self._running:
            role_loop.mark_busy()
            await asyncio.wait(self._running.values(), timeout=0.25, return_when=asyncio.FIRST_COMPLETED)
        return bool(self._running)

    async def _serve(self, question: ModelQuestion, has_turn: bool, role_loop: RoleLoop) -> None:
        """Hold the question's lease for as long as it is being answered."""
        answering = None
        try:
            held = await role_loop.retry_until_done(partial(self._lease, question, question.tries + 1))
            if held:
                answering = asyncio.create_task(self._answer(held, has_turn, role_loop))
            while held and answering:
                if (await asyncio.wait([answering], timeout=self._settings.lease / 3 / SECOND))[0]:
                    break
                held = await role_loop.retry_until_done(partial(self._lease, held, held.tries))
        finally:
            self._asking -= Counter({owning_task(question): int(has_turn)})
            await finish_or_cancel([answering] if answering else [], seconds=0)

    async def _lease(self, question: ModelQuestion, tries: int) -> ModelQuestion | None:
        leased = replace(question, tries=tries, lease_until=self._clock() + self._settings.lease)
        return (await self._store.questions.save([leased])).get(question.id)

    async def _answer(self, question: ModelQuestion, has_turn: bool, role_loop: RoleLoop) -> None:
        """Each step is repeated by itself while the store is away, so no answer is paid for twice."""
        store, name = self._store, (question.task_key, question.begin_time)
        report = await role_loop.retry_until_done(partial(self._report, question, has_turn))

        async def finish() -> None:
            if report and (row := await amend_row(store, *name, lambda row: with_report(row, report))):
                await change_states(store, [row.task_key], lambda state: with_reason(state, row), False)
            await store.questions.delete([question.id])

        if report or not role_loop.stopped:
            await role_loop.retry_until_done(finish)

    async def _report(self, question: ModelQuestion, has_turn: bool) -> ModelReport | None:
        """Return None if the row is gone or has its answer."""
        row = await self._store.history.at(question.task_key, question.begin_time)
        if row is None or row.model is None or not row.model.is_pending:
            return None
        if not has_turn:
            cause = "it was busy with other changes for too long"
        elif question.tries > MAX_TRIES:
            cause = "asking it was interrupted several times"
        else:
            try:
                if report := await self._ask(row, owning_task(question)):
                    return report
                cause = "the task or its texts have been removed"
            except UnavailableError:
                raise
            except Exception:  # A fault that repeats must not keep the alert waiting for ever.
                cause = "the request could not be made"
                log.error("the model cannot be asked", task=id_text(row.task_key), exc_info=True)
        return ModelReport(error=cause, unjudged=bool(row.model.about))

    async def _ask(self, row: HistoryRow, task_key: str) -> ModelReport | None:
        assert row.model
        document = (await self._store.tasks.load([task_key])).get(task_key)
        before, after = [
            await load_text(self._store.blobs, row.task_key, name) if name else ""
            for name in (row.model.before, row.model.after)
        ]
        if document is None or before is None or after is None:
            return None
        diff = await asyncio.to_thread(ShownDiff.of, before, after)
        return await self._client.ask(
            ModelPrompt(diff, row.model.about, row.model.wants_summary), document.owner
        )
