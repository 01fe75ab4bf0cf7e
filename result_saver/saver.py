"""Commit results: blobs first, then one conditional write of each state, then rows and alerts."""

import asyncio
from collections.abc import Callable, Collection, Coroutine, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.holds import may_hold
from pagebell_core.clock import Clock
from pagebell_core.erasing import note_leftovers
from pagebell_core.errors import InvalidInputError, UnavailableError, describe
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.records.check import Failure, PendingCheck, Result, Success
from pagebell_core.records.site import Site, hold_asked, site_of
from pagebell_core.records.state import TaskState
from pagebell_core.settings import Settings
from pagebell_core.store.blob_loading import load_bytes
from pagebell_core.store.commit import copy_out
from pagebell_core.store.ports import Blob, Store
from pagebell_core.store.task_loading import Read, read_tasks
from pagebell_core.task.model import WatchTask
from pagebell_core.waiting import finish_or_cancel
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
from result_saver.decide import Decision, Evidence
from result_saver.judging import ResultJudge
from result_saver.sites.visits import (
    conclude_absent,
    conclude_visit,
    is_worth_parking,
    note_links,
    open_round,
    park,
    remembered_for_visit,
    unpark,
    why_absent,
)
from result_saver.substitutes import ACCEPTED

PATIENCE_SECONDS = 0.1
"""How long a batch waits for the judging of one result, which then goes on by itself."""
MAX_LATE = 32
"""How many slow results are judged at once, each with its pages in memory. More take turns."""
MAX_STATE_BYTES = 15_000_000
"""A document stops at 16 MB."""
_LOG_LEVELS = {"unchanged": "debug", "failed": "warning"}


LateSave = asyncio.Task[bool]
"""Saves a result that its batch did not wait for. If it gives False, the result must be saved again."""


class _Commit(Struct, frozen=True):
    state: TaskState
    blobs: Sequence[Blob] = ()


_Judging = Callable[[], Coroutine[None, None, _Commit]]


class _Answer(Struct, frozen=True):
    """A result, and the pending check that it answers."""

    state: TaskState
    pending: PendingCheck
    result: Result
    shared_edits: Collection[str] | None = None
    """For a result that a site's round had put aside, the hashes of the edits that its pages share."""

    @property
    def in_round(self) -> bool:
        """Whether the check is the visit of a site's page."""
        return self.shared_edits is not None or (self.state.page is not None and self.state.page.is_open)


class Saver:
    def __init__(self, store: Store, settings: Settings, clock: Clock) -> None:
        self._store = store
        self._settings = settings
        self.clock = clock
        self._result_judge = ResultJudge(store)
        self._late: set[LateSave] = set()
        self._overflow = asyncio.Lock()
        self.caught_up_at = 0
        """The last time that no result was waiting. Any result that arrives was finished after it."""

    async def save(
        self, results: Sequence[Result], late: dict[int, LateSave] | None = None
    ) -> dict[int, str]:
        """Save the results, and return by position why any could not be used. A repeat changes nothing.

        With `late`, those that are slow to judge are not waited for, but entered there by position.
        """
        refused: dict[int, str] = {}
        remaining = {position: each for position, each in enumerate(results) if position not in (late or ())}
        while remaining:
            # One result for each task, and the first to arrive.
            turn = {result.ticket.task_key: position for position, result in reversed(remaining.items())}
            slow: dict[str, LateSave] = {}
            try:
                batch = {key: remaining[position] for key, position in turn.items()}
                done, errors = await self._save_once(batch, None if late is None else slow)
            finally:
                if late is not None:
                    late |= {turn[key]: saving for key, saving in slow.items()}
            self._result_judge.forget(done)
            refused |= {turn[key]: error for key, error in errors.items()}
            for key in done | slow.keys():
                del remaining[turn[key]]
        return refused

    async def aclose(self) -> None:
        await finish_or_cancel(self._late, seconds=0)
        await self._result_judge.aclose()

    async def save_parked(self, keys: Sequence[str], shared_edits: Collection[str]) -> None:
        """Judge the results that a site's round has put aside, given the edits that its pages share."""
        remaining = set(keys)
        while remaining:
            states = await self._store.states.load(remaining)
            answers, unusable = [], []
            for state in states.values():
                if not (state.page and (parked := state.page.visit.parked)):
                    continue
                packed = await load_bytes(self._store.blobs, state.key, parked.result_hash)
                # A check on request may have found the change meanwhile.
                if packed and state.sequence == parked.check.sequence:
                    check = parked.resumed(self.clock())
                    answers.append(_Answer(state.claim(check), check, Result.unpack(packed), shared_edits))
                else:
                    unusable.append(unpark(state, "same"))
            saved, errors = await self._commit(answers)
            for key, error in errors.items():
                log.error("a result cannot be used", task=id_text(key), cause=error)
                unusable.append(unpark(states[key], "failed"))
            await self._store.states.save(unusable)
            await self._copy_out(list(saved.values()))
            remaining = {each.state.key for each in answers} - saved.keys() - errors.keys()
        self._result_judge.forget(keys)

    async def _save_once(
        self, results: dict[str, Result], late: dict[str, LateSave] | None
    ) -> tuple[set[str], dict[str, str]]:
        """Return the tasks that were dealt with, and the errors among them. The others lost a race."""
        states = await self._store.states.load(results)
        answers = {
            key: _Answer(state, pending, results[key])
            for key, state in states.items()
            if (pending := answered_check(state, results[key]))
        }
        saved, errors = await self._commit(answers.values(), late)
        # A result that answers no pending check may be the repeat of one whose saver died after its commit.
        await self._copy_out(
            [*saved.values(), *(state for key, state in states.items() if key not in answers)]
        )
        return {key for key in results if key not in answers or key in saved or key in errors}, errors

    async def _commit(
        self, answers: Collection[_Answer], late: dict[str, LateSave] | None = None
    ) -> tuple[dict[str, TaskState], dict[str, str]]:
        """Judge the answers and write their states. Return those written, and why any could not be judged."""
        documents = await self._store.tasks.load([each.state.key for each in answers])
        tasks = await read_tasks(self._store, documents.values(), self._settings.timezone)
        valid = [task for task in tasks.values() if isinstance(task, WatchTask)]
        audience = await Audience.of(self._store, valid, self._settings.notify)
        await self._result_judge.preload(
            (each.state.key, each.state.decision_state.baseline, each.result.outcome) for each in answers
        )
        commits, errors = [], {}
        for answer in answers:
            key, outcome = answer.state.key, answer.result.outcome
            has_content = outcome.page or (isinstance(outcome, Success) and outcome.text)
            judge = partial(self._answer, answer, tasks.get(key), audience)
            try:
                if late is None or not has_content:
                    commits.append(await judge())
                elif isinstance(judged := await self._unless_slow(key, judge), _Commit):
                    commits.append(judged)
                else:
                    late[key] = judged
            except UnavailableError:
                raise
            except Exception as error:  # One unsound result must not hold up its batch.
                errors[key] = describe(error)
        return await self._write(commits), errors

    async def _unless_slow(self, key: str, judge: _Judging) -> _Commit | LateSave:
        """Return the commit if it is ready soon, and otherwise the task that will write it."""
        running = asyncio.create_task(judge())
        try:
            await asyncio.wait([running], timeout=PATIENCE_SECONDS)
        except asyncio.CancelledError:
            await finish_or_cancel([running], seconds=0)
            raise
        if running.done():
            return running.result()
        if len(self._late) >= MAX_LATE:
            await finish_or_cancel([running], seconds=0)
            self._result_judge.forget([key])
            running = asyncio.create_task(self._judge_in_turn(judge))
        self._late.add(saving := asyncio.create_task(self._write_late(running)))
        saving.add_done_callback(self._late.discard)
        return saving

    async def _judge_in_turn(self, judge: _Judging) -> _Commit:
        async with self._overflow:
            return await judge()

    async def _write_late(self, judging: asyncio.Task[_Commit]) -> bool:
        try:
            saved = await self._write([await judging])
            self._result_judge.forget(saved)
            await self._copy_out(list(saved.values()))
        except Exception:  # Saving it again meets the error where it is reported or waited out.
            return False
        return bool(saved)

    async def _write(self, commits: Sequence[_Commit]) -> dict[str, TaskState]:
        await self._store.blobs.put([blob for commit in commits for blob in commit.blobs], self.clock())
        saved = await self._store.states.save([commit.state for commit in commits])
        lost = [commit.state.key for commit in commits if commit.blobs and commit.state.key not in saved]
        await note_leftovers(self._store, lost, self.clock())
        for commit in commits:
            if commit.state.key in saved:
                _log_rows(commit.state)
        return saved

    async def _answer(self, answer: _Answer, task: Read | None, audience: Audience) -> _Commit:
        """Deal with a result that has no text to judge, and pass any other on."""
        state, pending, result, now = answer.state, answer.pending, answer.result, self.clock()
        if reason := why_superseded(task, state, pending):
            superseded = supersede(state, pending, result, reason, now)
            return _Commit(superseded if answer.shared_edits is None else unpark(superseded, "same"))
        assert isinstance(task, WatchTask)
        task = audience.with_channel_rules(task)
        if task.site and isinstance(result.outcome, Success):
            return _Commit(*open_round(state, pending, task, result, now))
        if answer.shared_edits is None and (later := defer(state, pending, result, now)):
            return _Commit(later)
        if wait := hold_asked(task.definition, result.outcome):
            await self._hold_site(site_of(task.page_url), wait)
        state, links = note_links(state, result.found)
        commit = await self._judge(replace(answer, state=state), task, audience, now)
        return _Commit(commit.state, [*commit.blobs, *links]) if links else commit

    async def _judge(self, answer: _Answer, task: WatchTask, audience: Audience, now: int) -> _Commit:
        state, pending, result = answer.state, answer.pending, answer.result
        remembered, outcome = state.decision_state, result.outcome
        substitute = await self._result_judge.find_substitute(task, remembered.baseline, outcome)
        refused = substitute.kind if substitute and isinstance(outcome, Success) else None
        is_accepted = refused is not None and refused == remembered.accepted
        if substitute and not is_accepted:
            if result.ticket.attempt != pending.attempt:  # This try has been counted already.
                return _Commit(state)
            outcome = substitute
        if answer.in_round and (why := why_absent(result, outcome)):
            return _Commit(conclude_absent(state, pending, task, result, why, audience, now))
        if not isinstance(outcome, Failure):
            remembered = remembered_for_visit(state) if answer.in_round else remembered
        elif again := retry(state, pending, task, outcome, self._settings.retry_delay, now):
            log.info(
                "a check will be tried again", task=id_text(task.key), check=pending.id, cause=outcome.message
            )
            return _Commit(again)
        refused = outcome.kind if isinstance(outcome, Failure) and outcome.kind == "cut_off" else refused
        remembered = replace(remembered, refused=None if is_accepted else refused, accepted=None)
        result = replace(result, outcome=outcome)
        holds = bool(outcome.page) and may_hold(state, task, audience.targets(task), now)
        judged = await self._result_judge.judge(task, remembered, result, answer.shared_edits, holds, now)
        decision, answer = judged.decision, replace(answer, result=judged.result)
        if is_accepted and decision.failure is None:
            decision = replace(decision, clauses=(*decision.clauses, ACCEPTED))
        return self._conclude(answer, task, decision, judged.evidence, audience, judged.at)

    def _conclude(
        self,
        answer: _Answer,
        task: WatchTask,
        decision: Decision,
        evidence: Evidence | None,
        audience: Audience,
        now: int,
    ) -> _Commit:
        state, pending, result = answer.state, answer.pending, answer.result
        if answer.shared_edits is None:
            if second := confirm(state, pending, task, decision, now):
                return _Commit(second)
            if answer.in_round and evidence and is_worth_parking(task.definition, decision, evidence):
                return _Commit(*park(state, pending, result, evidence, now))
        # The worker's clock may be off, so ours bounds what it says.
        started_at = min(max(result.started_at, self.caught_up_at - result.duration), now)
        result = replace(result, started_at=started_at)
        end = conclude_visit if answer.in_round else conclude
        concluded = end(state, pending, task, result, decision, evidence, audience, now)
        _require_storable(concluded)
        return _Commit(concluded, blobs_for(task, result, decision, evidence, state.decision_state.baseline))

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
