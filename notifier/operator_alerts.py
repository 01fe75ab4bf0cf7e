"""Alert the operator to new dead letters, and to roles that are not running.

The previous alerts are read back from the outbox, so restarts and other notifiers repeat nothing.
"""

from pagebell_content.hashing import fingerprint
from pagebell_core.clock import MINUTE, Clock
from pagebell_core.records.alert import OPERATOR, Alert, Event, EventType
from pagebell_core.records.heartbeat import ROLES
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.settings import Settings
from pagebell_core.store.ports import Store
from pagebell_core.task.target import Target

QUIET = 15 * MINUTE
"""The least time between two messages about dead letters."""
_RECENT_ALERTS = 200


class OperatorAlerts:
    def __init__(self, store: Store, settings: Settings, clock: Clock) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._targets = [single for target in settings.operator for single in target.split()]
        self._silent_since: int | None = None

    async def poll(self) -> None:
        """Add an alert to the outbox if the fleet or the dead letters have changed since the last one."""
        now = self._clock()
        entries = await self._store.outbox.of_task(OPERATOR.key, limit=_RECENT_ALERTS * len(self._targets))
        previous = [entry.alert for entry in entries]
        own_dead = [entry.due_at for entry in entries if entry.status == "dead"]
        event = await self._fleet_event(previous, now)
        event = event or await self._dead_letter_event(previous, own_dead, now)
        if event is not None:
            position = previous[-1].position + 1 if previous else 0
            # Notifiers that see the same history make the same ids, and the outbox keeps one.
            check_id = f"operator-{fingerprint(event.type, previous[-1].id if previous else now // QUIET)}"
            await self._store.outbox.add(
                [_alert(check_id, position, event, target) for target in self._targets]
            )

    async def _fleet_event(self, previous: list[Alert], now: int) -> Event | None:
        fleet = Fleet(await self._store.heartbeats.all(), now)
        silent = [role for role in ROLES if not fleet.alive(role)]
        if "scheduler" in silent and "worker" in silent:
            silent.remove("worker")  # Workers report through a scheduler, so nothing is known of them.
        last = _last(previous, "fleet.silent", "fleet.recovered")
        reported = last is not None and last.type == "fleet.silent"
        self._silent_since = (self._silent_since or now) if silent else None
        if reported and not silent:
            return Event(type="fleet.recovered", at=now, reason="every role is running again")
        if reported or not silent or now - (self._silent_since or now) < 2 * self._settings.lease:
            return None
        return Event(type="fleet.silent", at=now, reason=f"no {' and no '.join(silent)} is running")

    async def _dead_letter_event(self, previous: list[Alert], own_dead: list[int], now: int) -> Event | None:
        last = _last(previous, "operator.dead_letters")
        if last is not None and now < last.at + QUIET:
            return None
        since = last.at + 1 if last else 0
        new = await self._store.dead_letters.count(since) + await self._store.outbox.count("dead", since)
        # The operator's own dead alerts do not count, since an alert about them would fail the same way.
        if (new := new - sum(at >= since for at in own_dead)) <= 0:
            return None
        reason = f"{new} new dead letter{'s' * (new > 1)}; review with `pagebell dead-letters list`"
        return Event(type="operator.dead_letters", at=now, reason=reason)


def _last(previous: list[Alert], *types: EventType) -> Event | None:
    return next((alert.event for alert in reversed(previous) if alert.event.type in types), None)


def _alert(check_id: str, position: int, event: Event, target: Target) -> Alert:
    return Alert(
        id=f"{check_id}-{target.key[:10]}",
        task=OPERATOR,
        check_id="",
        sequence=position,
        event=event,
        target=target,
        thread=f"operator-{target.key}",
        position=position,
    )
