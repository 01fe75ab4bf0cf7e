"""Keep the history bounded. The baseline, and whatever an unsent alert needs, is never removed."""

from collections.abc import Sequence
from contextlib import aclosing
from itertools import islice

from msgspec.structs import replace

from pagebell_core.clock import DAY, HOUR, SECOND, Clock
from pagebell_core.records.confirmations import Confirmations, UnchangedCheck
from pagebell_core.records.history import Verdict
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.commit import blobs_in_use, change_states
from pagebell_core.store.ports import BlobReferences, Store

ROWS_AT_ONCE = 2000
LETTERS_AT_ONCE = 10
"""The batch is small, because a dead letter may hold megabytes."""
TASKS_A_SECOND = 200
MAX_GAPS = 1000
"""A task keeps a period of confirmations for each text that it may keep, and this many more."""
BLOB_GRACE = HOUR
"""A blob is stored before the commit that refers to it, so a young one may only look unused."""


class Retention:
    def __init__(self, store: Store, settings: Settings, clock: Clock) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._shortest_age = min(settings.keep_unchanged, settings.keep_failed, settings.keep_changed)
        self._trim_all_at = 0

    @property
    def period(self) -> float:
        """Seconds between passes."""
        return min(HOUR, self._shortest_age) / SECOND

    async def expire_rows(self) -> bool:
        """Delete what expires by age alone, which no unsent alert does. Returns whether more is left."""
        settings, now = self._settings, self._clock()
        ages: dict[Verdict, int] = {"superseded": settings.keep_unchanged, "failed": settings.keep_failed}
        await self._store.outbox.delete_finished(max(now - max(settings.keep_failed, 2 * HOUR), 0))
        await self._expire_dead_letters(now - max(settings.keep_failed, settings.keep_changed))
        delete = self._store.history.delete_finished
        counts = [await delete(verdict, max(now - age, 0), ROWS_AT_ONCE) for verdict, age in ages.items()]
        return ROWS_AT_ONCE in [*counts, await self._expire_unchanged(max(now - settings.keep_unchanged, 0))]

    async def _expire_unchanged(self, before: int) -> int:
        """Delete the oldest unchanged checks once their tasks' confirmations have counted them."""
        expired = await self._store.unchanged_checks.finished(before, ROWS_AT_ONCE)
        by_task: dict[str, list[UnchangedCheck]] = {}
        for check in sorted(expired, key=lambda each: each.begin_time):
            by_task.setdefault(check.task_key, []).append(check)
        while by_task:  # A task stays in it when another process has written its record first.
            keys = list(islice(by_task, TASKS_A_SECOND))
            stored = await self._store.confirmations.load(keys)
            counted = [
                await self._count(stored.get(key) or Confirmations(id=key), by_task[key]) for key in keys
            ]
            for key in await self._store.confirmations.save(counted):
                del by_task[key]
        await self._store.unchanged_checks.delete(expired)
        return len(expired)

    async def _count(self, record: Confirmations, checks: Sequence[UnchangedCheck]) -> Confirmations:
        # Where the checks' numbers follow each other, no other check can have brought a new text.
        first, last = (record.sequence + 1 if record.periods else checks[0].sequence), checks[-1]
        times: Sequence[int] = ()
        if [each.sequence for each in checks] != list(range(first, first + len(checks))):
            times = await self._store.unchanged_checks.text_times(
                record.id, record.last_time, last.begin_time
            )
        counted = record.counting(checks, times)
        return replace(counted, periods=counted.periods[-(2 * self._settings.max_changes + MAX_GAPS) :])

    async def run_once(self) -> None:
        """Make one whole pass without pauses, for a store that no scheduler serves."""
        while await self.expire_rows():
            pass
        await self.trim_tasks(None)

    async def _expire_dead_letters(self, before: int) -> None:
        """Delete old dead checks and results, whose tasks have long been checked again."""
        table = self._store.dead_letters
        async with aclosing(table.stream(LETTERS_AT_ONCE)) as batches:
            async for letters in batches:
                if not (old := [letter.id for letter in letters if letter.at < before]):
                    return
                await table.delete(old)

    async def trim_tasks(self, role_loop: RoleLoop | None) -> None:
        """Delete each task's old changes and unused blobs, at a gentle pace if it is part of a role.

        That costs three queries, so a task within the limit on changes is trimmed only once a day.
        """
        began = self._clock()
        is_daily = began >= self._trim_all_at
        skip_up_to = 1 if is_daily else self._settings.max_changes
        async with aclosing(self._store.states.stream(TASKS_A_SECOND)) as batches:
            async for states in batches:
                await self._notice_deletions(states)
                for state in states:
                    if state.stored > skip_up_to or state.halt == "deleted":
                        await self._trim(state)
                if role_loop:
                    await role_loop.pause(len(states) / TASKS_A_SECOND)
                    if role_loop.stopped:
                        return
        if is_daily:
            self._trim_all_at = began + min(DAY, self._shortest_age)

    async def _notice_deletions(self, states: Sequence[TaskState]) -> None:
        """Flag deleted tasks that were paused, ended or invalid: they are never due, so no poll would."""
        idle = [s.key for s in states if s.next_time is None and s.halt != "deleted" and not s.restoring]
        gone = set(idle) - set(await self._store.tasks.load(idle)) if idle else ()
        await change_states(self._store, gone, TaskState.after_edit, create=False)

    async def _trim(self, state: TaskState) -> None:
        if state.rows or state.alerts:
            return
        store, now = self._store, self._clock()
        references = await store.history.blob_references(state.key)
        baseline = state.decision_state.baseline
        expired = _expired(
            references, now - self._settings.keep_changed, self._settings.max_changes, bool(baseline)
        )
        if expired:
            await store.history.delete(state.key, expired)
        needed = {name for row in references if row.begin_time not in expired for name in row.hashes}
        needed |= await blobs_in_use(store, state)
        await store.blobs.delete_except(state.key, needed, now - BLOB_GRACE)
        if state.halt == "deleted" and not needed and state.last_time < now - 2 * BLOB_GRACE:
            await store.confirmations.delete([state.key])
            await store.states.delete(state.key)


def _expired(references: Sequence[BlobReferences], before: int, count: int, has_baseline: bool) -> set[int]:
    """Return the times of the texts past the age or the count. The newest is the baseline's, and stays.

    Minor changes are counted by themselves, so that a restless footer cannot push out the real ones.
    """
    texts = [row for row in references if row.verdict in ("baseline", "changed")]
    old = [row for row in (texts[:-1] if has_baseline else texts) if row.finish_time < before]
    minor, others = ([row for row in texts if row.minor == wanted] for wanted in (True, False))
    return {row.begin_time for row in [*minor[:-count], *others[:-count], *old]}
