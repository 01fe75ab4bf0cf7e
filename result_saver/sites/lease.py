"""Hold a site's open round, so that one saver at a time carries it on."""

import secrets

from msgspec.structs import replace

from pagebell_content.discovery.scope import SiteScope
from pagebell_core.clock import SECOND, Clock
from pagebell_core.records.site_state import Round, SiteState
from pagebell_core.records.site_transitions import abandon_round, with_round
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.commit import copy_out
from pagebell_core.store.ports import Store
from pagebell_core.store.task_loading import Read, read_tasks
from pagebell_core.task.model import WatchTask

LONGEST_LEASE = 10 * SECOND
"""Every step of a round is a conditional write that can be repeated, so losing a lease only wastes work."""


class RoundLostError(Exception):
    """The round has ended or is another saver's, or this saver is stopping."""


class RoundLease:
    """After `renew`, this has the site's state and task as they are stored."""

    state: TaskState
    task: WatchTask
    site: SiteState
    round: Round
    scope: SiteScope

    def __init__(self, store: Store, settings: Settings, clock: Clock, role_loop: RoleLoop, key: str) -> None:
        self.key = key
        self._store = store
        self._zone = settings.timezone
        self._length = min(settings.lease, LONGEST_LEASE)
        self._clock = clock
        self._role_loop = role_loop
        self._holder = secrets.token_hex(8)
        self._taken = False

    async def renew(self, progress: tuple[int, int] | None = None, is_on_course: bool = False) -> None:
        """Take or extend the lease, and record the pages checked and found. Raises RoundLostError.

        A round becomes overdue if it neither makes progress nor `is_on_course`.
        """
        while not await self._try_renewing(progress, is_on_course):
            pass
        self._taken = True

    async def release(self) -> None:
        """Let another saver carry on at once."""
        state = (await self._store.states.load([self.key])).get(self.key)
        if state and state.round and state.round.holder == self._holder:
            await self._store.states.save([with_round(state, replace(state.round, lease_until=0))], False)

    async def _try_renewing(self, progress: tuple[int, int] | None, is_on_course: bool) -> bool:
        store, now = self._store, self._clock()
        state = (await store.states.load([self.key])).get(self.key)
        if self._role_loop.stopped or not (state and state.site and state.round) or state.restoring:
            raise RoundLostError
        round_ = state.round
        if round_.holder != self._holder and (self._taken or round_.lease_until > now):
            raise RoundLostError
        documents = await store.tasks.load([self.key])
        task = (await read_tasks(store, documents.values(), self._zone)).get(self.key)
        if reason := _why_abandoned(task, round_):
            await copy_out(
                store, list((await store.states.save([abandon_round(state, reason, now)])).values())
            )
            raise RoundLostError
        assert isinstance(task, WatchTask)
        assert task.site
        checked, found = progress or (round_.checked, round_.found)
        has_moved = is_on_course or (checked, found) != (round_.checked, round_.found)
        if round_.lease_until - now < self._length // 2 or (
            has_moved and now >= round_.progressed_at + SECOND
        ):
            round_ = replace(round_, holder=self._holder, lease_until=now + self._length)
            if has_moved:
                round_ = replace(round_, checked=checked, found=found, progressed_at=now)
            if not (saved := await store.states.save([with_round(state, round_)], durable=False)):
                return False
            state = saved[self.key]
        assert state.site
        self.state, self.site, self.round, self.task = state, state.site, round_, task
        self.scope = task.site.scope(task.page_url, round_.moved)
        return True


def _why_abandoned(task: Read | None, round_: Round) -> str | None:
    if task is None:
        return "the task is deleted"
    if not isinstance(task, WatchTask):
        return "the task is invalid"
    if task.site is None or task.page_url != round_.url:
        return "the task was edited before this check finished"
    return "the task is paused" if task.paused and not round_.check.manual else None
