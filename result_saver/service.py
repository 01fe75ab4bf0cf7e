"""Run the saver role: take results from the bus, and acknowledge each once it is on disk."""

import asyncio
import contextlib
from collections.abc import Sequence
from functools import partial

from pagebell_core.bus.port import Bus, Delivery, is_empty
from pagebell_core.bus.topics import DEAD, RESULTS
from pagebell_core.clock import Clock
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.logs import log
from pagebell_core.records.check import Result
from pagebell_core.records.dead_letter import DeadLetter
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.ports import RecordTable, Store
from pagebell_core.waiting import finish_or_cancel
from result_saver.dead_letters import collect
from result_saver.saver import LateSave, Saver
from result_saver.sites.rounds import RoundKeeper

DEAD_AT_ONCE = 10
MIN_GRACE_SECONDS = 0.5
GATHER_SECONDS = 0.1
"""How long a batch waits to fill, since a sync to disk costs the same for one result or many."""


async def run_saver(store: Store, bus: Bus, settings: Settings, clock: Clock, role_loop: RoleLoop) -> None:
    saver = Saver(store, settings, clock)
    async with asyncio.TaskGroup() as loops:
        loops.create_task(keep_dead_letters(store.dead_letters, saver, bus, clock, role_loop))
        loops.create_task(RoundKeeper(store, settings, clock, role_loop, saver.save_parked).run())
        await save_results(saver, bus, role_loop)


async def save_results(saver: Saver, bus: Bus, role_loop: RoleLoop) -> None:
    async with contextlib.aclosing(saver), bus.subscribe({RESULTS: role_loop.batch}) as inbox:
        empty_at = 0
        settling: set[asyncio.Task[None]] = set()
        try:
            while not role_loop.stopped:
                if not (capacity := role_loop.capacity(len(settling))):
                    await role_loop.pause(GATHER_SECONDS)
                elif deliveries := await role_loop.take(inbox, capacity):
                    await _save_batch(saver, deliveries, role_loop, settling)
                    await inbox.fill(role_loop.capacity(), GATHER_SECONDS)
                    empty_at = 0
                elif not settling:
                    role_loop.mark_idle()
                    # Counted one quiet wait later, since an empty queue may just have handed us its backlog.
                    saver.caught_up_at = max(saver.caught_up_at, empty_at)
                    empty_at = await _when_empty(bus, saver.clock)
            last = await inbox.take(role_loop.capacity(len(settling)), 0)
            await _save_batch(saver, last, role_loop, settling)
            await finish_or_cancel(settling, max(role_loop.grace_seconds, MIN_GRACE_SECONDS))
        finally:
            await finish_or_cancel(settling, seconds=0)


async def _when_empty(bus: Bus, clock: Clock) -> int:
    now = clock()
    with contextlib.suppress(UnavailableError, TimeoutError):
        async with asyncio.timeout(2):
            return now if await is_empty(bus, RESULTS) else 0
    return 0


async def keep_dead_letters(
    table: RecordTable[DeadLetter], saver: Saver, bus: Bus, clock: Clock, role_loop: RoleLoop
) -> None:
    async with bus.subscribe({DEAD: DEAD_AT_ONCE}) as inbox:
        while not role_loop.stopped:
            await role_loop.retry_until_done(
                partial(collect, await role_loop.take(inbox, DEAD_AT_ONCE), table, saver, clock)
            )


async def _save_batch(
    saver: Saver,
    deliveries: Sequence[Delivery],
    role_loop: RoleLoop,
    settling: set[asyncio.Task[None]] | None = None,
) -> None:
    """Save and settle the deliveries. With `settling`, a slow one is left to a task that is added there."""
    readable: list[tuple[Delivery, Result]] = []
    for delivery in deliveries:
        try:
            readable.append((delivery, Result.unpack(delivery.body)))
        except InvalidInputError as error:
            await _reject(delivery, str(error), role_loop)
    results = [result for _, result in readable]
    late: dict[int, LateSave] = {}
    refused = await role_loop.retry_until_done(
        lambda: saver.save(results, None if settling is None else late)
    )
    if refused is None:
        return  # The role stopped during an outage, and the bus takes the results back.
    for position, (delivery, result) in enumerate(readable):
        if settling is not None and position in late:
            settle = _settle_late(saver, delivery, result.ticket.check_id, late[position], role_loop)
            settling.add(task := asyncio.create_task(settle))
            task.add_done_callback(settling.discard)
        else:
            await (_reject(delivery, refused[position], role_loop) if position in refused else delivery.ack())
    role_loop.count("done", len(readable) - len(refused) - len(late))


async def _settle_late(
    saver: Saver, delivery: Delivery, check_id: str, saving: LateSave, role_loop: RoleLoop
) -> None:
    # Otherwise the reaper takes the check for lost, and has its page fetched again.
    role_loop.holding.append(check_id)
    try:
        if await saving:
            await delivery.ack()
            role_loop.count("done")
        else:
            await _save_batch(saver, [delivery], role_loop)
    finally:
        role_loop.holding.remove(check_id)


async def _reject(delivery: Delivery, reason: str, role_loop: RoleLoop) -> None:
    role_loop.count("failed")
    log.error("a result cannot be used", cause=reason)
    await delivery.reject(reason)
