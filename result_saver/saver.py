"""Commit results: blobs first, then one conditional write of each state, then rows and alerts."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pagebell_core.alerting.audience import Audience
from pagebell_core.clock import Clock
from pagebell_core.errors import InvalidInputError, UnavailableError, describe
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.records.check import Failure, PendingCheck, Result, Success
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.site import Site, hold_asked, site_of
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.settings import Settings
from pagebell_core.store.commit import copy_out
from pagebell_core.store.ports import Blob, Store
from pagebell_core.store.task_loading import read_tasks
from pagebell_core.task.definition import Definition
from pagebell_core.task.model import WatchTask
from result_saver.conclude import (
    answered_check,
    blobs_for,
    conclude,
    confirm,
    defer,
    retry,
    supersede,
    why_superseded,
)
from result_saver.decide import Decision, Evidence, decide
from result_saver.evidence import gather_evidence
from result_saver.repairs import with_repair
from result_saver.rule_evidence import gather_rule_evidence
from result_saver.substitutes import ACCEPTED, substitute_failure, with_doubts

REPAIR_SECONDS = 5
HEAVY_TEXT = 100_000
"""Texts of this many characters are compared on a thread, so that heartbeats go on."""
MAX_STATE_BYTES = 15_000_000
"""A document stops at 16 MB."""
_LOG_LEVELS = {"unchanged": "debug", "failed": "warning"}


class _Commit(Struct, frozen=True):
    state: TaskState
    blobs: Sequence[Blob] = ()


class Saver:
    def __init__(self, store: Store, settings: Settings, clock: Clock) -> None:
        self._store = store
        self._settings = settings
        self.clock = clock
        self._pool = ExtractionPool(processes=1)
        self._repair_pool = ExtractionPool(processes=1, seconds=REPAIR_SECONDS)
        self.caught_up_at = 0
        """The last time that no result was waiting. Any result that arrives was finished after it."""

    async def save(self, results: Sequence[Result]) -> dict[int, str]:
        """Save the results, and return by position why any could not be used. A repeat changes nothing."""
        refused: dict[int, str] = {}
        remaining = dict(enumerate(results))
        while remaining:
            # One result for each task, and the first to arrive.
            turn = {result.ticket.task_key: position for position, result in reversed(remaining.items())}
            done, errors = await self._save_once({key: remaining[position] for key, position in turn.items()})
            refused |= {turn[key]: error for key, error in errors.items()}
            for key in done:
                del remaining[turn[key]]
        return refused

    async def aclose(self) -> None:
        await self._pool.close()
        await self._repair_pool.close()

    async def _save_once(self, results: dict[str, Result]) -> tuple[set[str], dict[str, str]]:
        """Return the tasks that were dealt with, and the errors among them. The others lost a race."""
        states = await self._store.states.load(results)
        checks = {
            key: pending for key, state in states.items() if (pending := answered_check(state, results[key]))
        }
        documents = await self._store.tasks.load(checks)
        tasks = await read_tasks(self._store, documents.values(), self._settings.timezone)
        valid = [task for task in tasks.values() if isinstance(task, WatchTask)]
        audience = await Audience.load(self._store.users, valid, self._settings.notify)
        commits, errors = [], {}
        for key, pending in checks.items():
            try:
                commits.append(
                    await self._judge(states[key], pending, tasks.get(key), results[key], audience)
                )
            except UnavailableError:
                raise
            except Exception as error:  # One unsound result must not hold up its batch.
                errors[key] = describe(error)
        await self._store.blobs.put([blob for commit in commits for blob in commit.blobs], self.clock())
        saved = await self._store.states.save([commit.state for commit in commits])
        # A result that answers no pending check may be the repeat of one whose saver died after its commit.
        await self._copy_out(
            [*saved.values(), *(state for key, state in states.items() if key not in checks)]
        )
        for commit in commits:
            if commit.state.key in saved:
                _log_rows(commit.state)
        return {key for key in results if key not in checks or key in saved or key in errors}, errors

    async def _judge(
        self,
        state: TaskState,
        pending: PendingCheck,
        task: WatchTask | InvalidInputError | None,
        result: Result,
        audience: Audience,
    ) -> _Commit:
        now, outcome, evidence = self.clock(), result.outcome, None
        if reason := why_superseded(task, pending):
            return _Commit(supersede(state, pending, result, reason, now))
        assert isinstance(task, WatchTask)
        if later := defer(state, pending, result, now):
            return _Commit(later)
        if wait := hold_asked(task.definition, outcome):
            await self._hold_site(site_of(task.page_url), wait)
        blobs, remembered = self._store.blobs, state.decision_state
        substitute = await substitute_failure(
            blobs, self._pool, task.key, task.definition, remembered.baseline, outcome
        )
        refused = substitute.kind if substitute and isinstance(outcome, Success) else None
        is_accepted = refused is not None and refused == remembered.accepted
        if substitute and not is_accepted:
            if result.ticket.attempt != pending.attempt:  # This try has been counted already.
                return _Commit(state)
            outcome = substitute
        if not isinstance(outcome, Failure):
            evidence = await self._gather(task, remembered, outcome)
        elif again := retry(state, pending, task, outcome, self._settings.retry_delay, now):
            log.info(
                "a check will be tried again", task=id_text(task.key), check=pending.id, cause=outcome.message
            )
            return _Commit(again)
        else:
            failure = await with_repair(
                blobs, self._repair_pool, task.key, task.definition, remembered, outcome
            )
            result = replace(result, outcome=failure)
        refused = outcome.kind if isinstance(outcome, Failure) and outcome.kind == "cut_off" else refused
        remembered = replace(remembered, refused=None if is_accepted else refused, accepted=None)
        decision = await self._decide(task.definition, remembered, result, evidence, now)
        if is_accepted and decision.failure is None:
            decision = replace(decision, clauses=(*decision.clauses, ACCEPTED))
        if second := confirm(state, pending, task, decision, now):
            return _Commit(second)
        # The worker's clock may be off, so ours bounds what it says.
        started_at = min(max(result.started_at, self.caught_up_at - result.duration), now)
        result = replace(result, started_at=started_at)
        concluded = conclude(state, pending, task, result, decision, evidence, audience, now)
        _require_storable(concluded)
        return _Commit(concluded, blobs_for(task, result, decision, evidence))

    async def _gather(self, task: WatchTask, state: DecisionState, success: Success) -> Evidence | None:
        blobs, definition = self._store.blobs, task.definition
        evidence = await gather_evidence(blobs, self._pool, task.key, definition, state.baseline, success)
        if evidence is None or not definition.rules:
            return evidence
        return replace(
            evidence, rules=await gather_rule_evidence(blobs, task.key, definition, state, success)
        )

    async def _decide(
        self,
        definition: Definition,
        state: DecisionState,
        result: Result,
        evidence: Evidence | None,
        now: int,
    ) -> Decision:
        if evidence is None:
            return decide(definition, state, result, evidence, now)
        if definition.rules or len(evidence.text) + len(evidence.before) > HEAVY_TEXT:
            decision = await asyncio.to_thread(decide, definition, state, result, evidence, now)
        else:
            decision = decide(definition, state, result, evidence, now)
        return await with_doubts(self._pool, definition, result.outcome, decision)

    async def _hold_site(self, name: str, wait: int) -> None:
        """Hold back the scheduled checks of all the site's tasks."""
        sites, saved = self._store.sites, False
        while not saved:
            site = (await sites.load([name])).get(name) or Site(id=name)
            saved = bool(await sites.save([site.held(wait, self.clock())], durable=False))

    async def _copy_out(self, states: Sequence[TaskState]) -> None:
        uncopied = [state for state in states if state.rows or state.alerts]
        await self._store.states.save(await copy_out(self._store, uncopied), durable=False)


def _require_storable(state: TaskState) -> None:
    """Refuse a state that is too large, for which the store would refuse the whole batch for ever."""
    if (state.alerts or state.held) and len(state.to_json().encode()) > MAX_STATE_BYTES:
        raise InvalidInputError("the check's alerts are too large to store; give the task fewer targets")


def _log_rows(state: TaskState) -> None:
    for row in state.rows:
        write = getattr(log, _LOG_LEVELS.get(row.verdict, "info"))
        write(row.verdict, task=id_text(row.task_key), check=row.id, engine=row.engine, reason=row.reason)
