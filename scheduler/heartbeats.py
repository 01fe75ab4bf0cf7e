"""Track the processes of the fleet. Workers have no store, so their heartbeats are stored here."""

from collections.abc import Sequence

from msgspec.structs import replace

from pagebell_core.bus.port import Delivery
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import InvalidInputError
from pagebell_core.logs import log
from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.store.ports import Heartbeats

FRESH_FOR = SECOND // 2
LONGEST_GAP = 30 * SECOND


class HeartbeatRegistry:
    def __init__(self, heartbeats: Heartbeats, clock: Clock) -> None:
        self.awake_since = clock()
        """Since when this scheduler has run without a gap, such as a laptop's sleep or a store outage."""
        self._last_read = clock()
        self._heartbeats = heartbeats
        self._clock = clock
        self._fleet: Fleet | None = None

    async def fleet(self) -> Fleet:
        now = self._clock()
        if self._fleet is None or abs(now - self._fleet.now) >= FRESH_FOR:
            self._fleet = Fleet(await self._heartbeats.all(), now)
            if now - self._last_read > LONGEST_GAP:
                self.awake_since = now
            self._last_read = now
        return self._fleet

    async def record(self, deliveries: Sequence[Delivery]) -> None:
        heartbeats = []
        for delivery in deliveries:
            await delivery.ack()
            try:
                heartbeats.append(replace(Heartbeat.unpack(delivery.body), at=self._clock()))
            except InvalidInputError as error:
                log.warning("a heartbeat was dropped", cause=str(error))
        if heartbeats:
            await self._heartbeats.put(heartbeats)
            self._fleet = None

    async def forget_silent(self) -> None:
        fleet = await self.fleet()
        if silent := [process for process in fleet.processes if not process.recent(fleet.now)]:
            await self._heartbeats.forget([process.id for process in silent])
            self._fleet = None
        for process in silent:
            if not process.leaving:
                log.warning("a process fell silent", role=process.role, host=process.host, pid=process.pid)
