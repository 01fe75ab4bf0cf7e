"""A fault trial: pages keep changing while faults are injected in turn, and then the alerts are audited."""

import asyncio
import contextlib
import random
import time
from collections import Counter

from pagebell_core.clock import NEVER
from pagebell_core.errors import UnavailableError
from tests.faults.audit import TROUBLE, audit
from tests.faults.pages import PERIOD

TIMEOUT_SECONDS = 120
POLL_SECONDS = 0.15


class TrialError(Exception):
    """Something that a fault had to bring about, or Pagebell had to recover from, did not happen."""


def require(condition, message):
    if not condition:
        raise TrialError(message)


class Trial:
    def __init__(self, env, seed):
        self.env = env
        self.rng = random.Random(seed)
        self.in_flight = []
        """For each fault, how many pages had a change on its way when it struck."""
        self._phase = "the start"

    async def run(self, faults, changes):
        """Inject the faults, with at least `changes` changes spread over them, and return the audit."""
        trouble = []
        try:
            await self._inject(faults, changes)
        except TrialError as error:
            trouble.append(f"{self._phase}: {error}")
        self._phase = "the end"
        try:
            await self._drain()
        except TrialError as error:
            trouble.append(f"{self._phase}: {error}")
        report = await self._audit()
        for case in trouble + self.env.supervisor.unexpected_exits:
            report.note(TROUBLE, case)
        return report

    async def until(self, condition, what):
        """Keeps the pages changing and the processes running meanwhile. The condition may be async."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            self.env.supervisor.restart_dead()
            with contextlib.suppress(UnavailableError):
                await self.env.site.advance(self.env.store.history)
                if asyncio.iscoroutine(value := condition()):
                    value = await value
                if value:
                    return value
            require(time.monotonic() < deadline, f"waited {TIMEOUT_SECONDS} s in vain for {what}")
            await asyncio.sleep(POLL_SECONDS)

    async def keep_running(self, seconds):
        """Let an outage last for some seconds. To wait for an outcome, use `until`."""
        end = time.monotonic() + seconds
        await self.until(lambda: time.monotonic() >= end, "time to pass")

    async def until_logged(self, phrase, since):
        await self.until(lambda: self.env.supervisor.logged(phrase) > since, f"a log line with {phrase!r}")

    async def recover(self):
        """Wait until every page is checked and alerted again, so that the next fault cannot hide a stall."""
        owed = self._owed()
        await self._until_checked_again()
        await self.until(lambda: not owed - self._arrived(), "the alerts of the changes so far")

    async def history(self, page):
        return await self.env.store.history.after(page.key, 0, NEVER)

    async def _inject(self, faults, changes):
        site = self.env.site
        await self.until(lambda: all(page.changes for page in site.pages), "the baselines")
        for number, (name, fault) in enumerate(faults):
            self._phase = name
            await self._until_changes(changes * number // len(faults))
            await self._until_busy_moment()
            await fault(self)
            await self.recover()
            print(f"{time.strftime('%X')} survived: {name} ({site.changes} changes so far)", flush=True)
        await self._until_changes(changes)
        await self.until(lambda: all(page.changes >= 3 for page in site.pages), "A→B→A→B on every page")

    async def _until_busy_moment(self):
        """Wait for a random moment in the half of the period when checks and alerts are under way."""
        await self.until(self.env.supervisor.started, "every process to run")
        moment = self.rng.randrange(PERIOD // 2)
        await asyncio.sleep((moment - self.env.controls.now()) % PERIOD / 1000)
        self.in_flight.append(await self.until(self._pages_in_flight, "a change in flight"))

    def _pages_in_flight(self):
        return len({name for name, _ in self._owed() - self._arrived()})

    async def _until_changes(self, count):
        site = self.env.site
        while (so_far := site.changes) < count:
            await self.until(lambda: site.changes > so_far, "another change")

    async def _drain(self):
        """Wait until nothing is unsent. An alert that is missing then is lost, so no time-out decides it."""
        site = self.env.site
        site.changing = False
        await self.until(lambda: all(map(site.is_recorded, site.pages)), "the last texts to be recorded")
        await self._until_checked_again()
        await self.until(self._nothing_unsent, "the outbox to empty")

    async def _until_checked_again(self):
        site = self.env.site
        last = dict(site.latest)
        await self.until(
            lambda: all(site.latest[name].sequence > row.sequence for name, row in last.items()),
            "one more check of every page",
        )

    async def _nothing_unsent(self):
        store, keys = self.env.store, [page.key for page in self.env.site.pages]
        if any(state.alerts for state in (await store.states.load(keys)).values()):
            return False
        entries = [entry for key in keys for entry in await store.outbox.of_task(key, unsent=True)]
        return not any(entry.status == "waiting" for entry in entries)

    def _owed(self):
        pages = self.env.site.pages
        return Counter({(page.name, target): page.changes for page in pages for target in page.targets})

    def _arrived(self):
        return Counter((alert.page, alert.target) for alert in set(self.env.receivers.arrivals()))

    async def _audit(self):
        pages = self.env.site.pages
        histories = {page.name: await self.history(page) for page in pages}
        report = audit(pages, self.env.receivers.arrivals(), histories)
        report.counts["faults"] = len(self.in_flight)
        report.counts["processes started"] = len(self.env.deployment.services)
        return report
