"""One run: pages keep changing while faults strike one after another, and then comes the audit."""

import asyncio
import contextlib
import random
import time
from collections import Counter

from pagebell_core.clock import NEVER
from pagebell_core.errors import UnavailableError
from tests.faults.audit import TROUBLE, audit
from tests.faults.world import PERIOD

PATIENCE_SECONDS = 120
TURN_SECONDS = 0.15


class TroubleError(Exception):
    """Something that a fault had to bring about, or Pagebell had to recover from, did not happen."""


def require(condition, complaint):
    if not condition:
        raise TroubleError(complaint)


class Trial:
    def __init__(self, stage, seed):
        self.stage = stage
        self.dice = random.Random(seed)
        self.in_flight = []
        """For each fault, how many pages had a change on its way when it struck."""
        self._doing = "the start"

    async def run(self, faults, changes):
        """`changes` is the least number, and is spread over the faults."""
        trouble = []
        try:
            await self._endure(faults, changes)
        except TroubleError as error:
            trouble.append(f"{self._doing}: {error}")
        self._doing = "the end"
        try:
            await self._come_to_rest()
        except TroubleError as error:
            trouble.append(f"{self._doing}: {error}")
        report = await self._audit()
        for case in trouble + self.stage.crew.accidents:
            report.note(TROUBLE, case)
        return report

    async def until(self, condition, what):
        """Keeps the pages moving and the processes running meanwhile. The condition may be async."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            self.stage.crew.revive()
            with contextlib.suppress(UnavailableError):
                await self.stage.world.turn(self.stage.store.history)
                if asyncio.iscoroutine(value := condition()):
                    value = await value
                if value:
                    return value
            require(time.monotonic() < deadline, f"waited {PATIENCE_SECONDS} s in vain for {what}")
            await asyncio.sleep(TURN_SECONDS)

    async def carry_on(self, seconds):
        """For the length of an outage, and never to wait for an outcome."""
        end = time.monotonic() + seconds
        await self.until(lambda: time.monotonic() >= end, "time to pass")

    async def until_logged(self, phrase, since):
        await self.until(lambda: self.stage.crew.logged(phrase) > since, f"a log line with {phrase!r}")

    async def recover(self):
        """Every page must get going again, so that a later fault cannot clear what this one has jammed."""
        owed = self._owed()
        await self._until_checked_again()
        await self.until(lambda: not owed - self._arrived(), "the alerts of the changes so far")

    async def history(self, page):
        return await self.stage.store.history.after(page.key, 0, NEVER)

    async def _endure(self, faults, changes):
        world = self.stage.world
        await self.until(lambda: all(page.changes for page in world.pages), "the baselines")
        for number, (name, fault) in enumerate(faults):
            self._doing = name
            await self._until_changes(changes * number // len(faults))
            await self._take_aim()
            await fault(self)
            await self.recover()
            print(f"{time.strftime('%X')} survived: {name} ({world.changes} changes so far)", flush=True)
        await self._until_changes(changes)
        await self.until(lambda: all(page.changes >= 3 for page in world.pages), "A→B→A→B on every page")

    async def _take_aim(self):
        """A random moment in the half of the period when checks, results and alerts are under way."""
        await self.until(self.stage.crew.started, "every process to run")
        moment = self.dice.randrange(PERIOD // 2)
        await asyncio.sleep((moment - self.stage.controls.now()) % PERIOD / 1000)
        self.in_flight.append(await self.until(self._pages_in_flight, "a change in flight"))

    def _pages_in_flight(self):
        return len({name for name, _ in self._owed() - self._arrived()})

    async def _until_changes(self, count):
        world = self.stage.world
        while (so_far := world.changes) < count:
            await self.until(lambda: world.changes > so_far, "another change")

    async def _come_to_rest(self):
        """Once nothing is unsent, an alert that has not arrived never will: no time-out decides a loss."""
        world = self.stage.world
        world.moving = False
        await self.until(lambda: all(map(world.is_recorded, world.pages)), "the last texts to be recorded")
        await self._until_checked_again()
        await self.until(self._nothing_unsent, "the outbox to empty")

    async def _until_checked_again(self):
        world = self.stage.world
        last = dict(world.latest)
        await self.until(
            lambda: all(world.latest[name].sequence > row.sequence for name, row in last.items()),
            "one more check of every page",
        )

    async def _nothing_unsent(self):
        store, keys = self.stage.store, [page.key for page in self.stage.world.pages]
        if any(state.alerts for state in (await store.states.load(keys)).values()):
            return False
        entries = [entry for key in keys for entry in await store.outbox.of_task(key, unsent=True)]
        return not any(entry.status == "waiting" for entry in entries)

    def _owed(self):
        pages = self.stage.world.pages
        return Counter({(page.name, target): page.changes for page in pages for target in page.targets})

    def _arrived(self):
        return Counter((alert.page, alert.target) for alert in set(self.stage.receivers.arrivals()))

    async def _audit(self):
        pages = self.stage.world.pages
        histories = {page.name: await self.history(page) for page in pages}
        report = audit(pages, self.stage.receivers.arrivals(), histories)
        report.counts["faults"] = len(self.in_flight)
        report.counts["processes started"] = len(self.stage.deployment.services)
        return report
