"""Find checks that the bus has lost, and hand them back to the planner.

Age proves nothing, because a long queue looks just like a lost message. The reaper acts on evidence:
the bus has lost its data, no worker can take the queue, or the queue has drained past the check.
"""

from collections.abc import Sequence

from pagebell_core.bus.port import Bus, is_empty
from pagebell_core.bus.topics import RESULTS
from pagebell_core.clock import NEVER, SECOND
from pagebell_core.logs import log
from pagebell_core.records.check import PendingCheck
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.store.ports import States
from scheduler.published_queues import PublishedQueue

BATCH = 1000
QUEUE_SLACK = SECOND
"""How far the order in a queue may differ from the order of `ready_at`."""


class Reaper:
    def __init__(self, states: States, bus: Bus, lease: int) -> None:
        self._states = states
        self._bus = bus
        # A check in a worker's hands shows in its next heartbeat, and those come every third of a lease.
        self._grace = lease * 2 // 3
        self._missing_since: dict[PendingCheck, int] = {}

    async def reap(self, fleet: Fleet) -> bool:
        """Release the lost checks, and return whether more is left to do at once."""
        missing: list[TaskState] = []
        await self._clear_stranded(fleet)
        more, queues = False, await self._states.published_queues()
        # While results wait to be saved, any of them may be the one that is missed.
        saving = bool(queues) and not await is_empty(self._bus, RESULTS)
        for published in map(PublishedQueue.parse, queues):
            if not await self._bus.has_epoch(published.broker_epoch):
                more |= await self._release_queue(published, "the bus has lost its data")
            elif published.topic in fleet.stranded():
                more |= await self._release_queue(published, "no worker has a browser")
            elif not saving:
                missing += await self._missing(published, fleet)
        if not saving:
            await self._release_lost(missing, fleet)
        return more

    async def _clear_stranded(self, fleet: Fleet) -> None:
        """Empty the queues that no worker serves, or a browser that came later would run stale copies."""
        for topic in fleet.stranded():
            if not await is_empty(self._bus, topic):
                await self._bus.purge(topic)

    async def _release_lost(self, missing: Sequence[TaskState], fleet: Fleet) -> None:
        old = self._missing_since
        self._missing_since = since = {s.pending: old.get(s.pending, fleet.now) for s in missing if s.pending}
        lost = [s for s in missing if s.pending and fleet.now - since[s.pending] >= self._grace]
        if lost and await is_empty(self._bus, RESULTS):
            await self._release(lost, "their queue has drained past them")

    async def _missing(self, published: PublishedQueue, fleet: Fleet) -> list[TaskState]:
        """Find the checks that should have left the queue, and that no live worker or saver holds."""
        workers = fleet.alive("worker")
        held = {check_id for each in (*workers, *fleet.alive("saver")) for check_id in each.holding}
        if await self._bus.depth(published.topic, published.priority) == 0:
            drained_to = fleet.now
        else:
            queue = published.topic.queue(published.priority)
            drained_to = max((worker.reached.get(queue, 0) for worker in workers), default=0)
        passed = await self._states.waiting_in(str(published), drained_to - QUEUE_SLACK, len(held) + BATCH)
        return [state for state in passed if state.pending and state.pending.id not in held]

    async def _release_queue(self, published: PublishedQueue, evidence: str) -> bool:
        states = await self._states.waiting_in(str(published), NEVER, BATCH)
        await self._release(states, evidence)
        return len(states) == BATCH

    async def _release(self, states: Sequence[TaskState], evidence: str) -> None:
        if released := await self._states.save([state.unpublished() for state in states]):
            log.info("checks will be published again", count=len(released), because=evidence)
