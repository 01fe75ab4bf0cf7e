"""Carry the open rounds of sites through: visit the pages, judge their changes together, and report."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.health import FAILURES_BEFORE_ALERT, may_warn
from pagebell_core.alerting.readers import is_for_a_program
from pagebell_core.clock import Clock
from pagebell_core.errors import UnavailableError
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.records.alert import TASK_ROUTE, TaskLabel
from pagebell_core.records.site_state import OPEN_ROUNDS, limit_notice
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.blob_loading import blob_of
from pagebell_core.store.commit import change_states, copy_out
from pagebell_core.store.ports import Store
from pagebell_core.store.site_pages import stream_pages
from result_saver.sites.closing import RoundResult, close_round
from result_saver.sites.crawl import PlanPages, RoundCrawl
from result_saver.sites.lease import RoundLease, RoundLostError
from result_saver.sites.report import RoundTotals
from result_saver.sites.shared_edits import MAX_EDITS, EditCounter
from result_saver.sites.visits import warn_about_page

MAX_ROUNDS = 100
"""One saver carries so many rounds at a time. Further ones wait, or go to another saver."""
MAX_LISTED = 1000
PARKED_AT_ONCE = 25

SaveParked = Callable[[Sequence[str], Collection[str]], Awaitable[None]]
"""Judges the parked results of these pages, given the hashes of the edits that many pages share."""


class RoundKeeper:
    """Finds the open rounds that no saver holds, and runs each to its end."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        clock: Clock,
        role_loop: RoleLoop,
        save_parked: SaveParked,
        plan_pages: PlanPages | None = None,
    ) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._role_loop = role_loop
        self._save_parked = save_parked
        self._plan_pages = plan_pages
        self._running: set[str] = set()

    async def run(self, only: Collection[str] | None = None) -> None:
        """Run until the role stops. With `only`, the rounds of other sites are left alone."""
        async with asyncio.TaskGroup() as rounds:

            async def take_rounds() -> None:
                for key in (await self._free_rounds(only))[: MAX_ROUNDS - len(self._running)]:
                    self._running.add(key)
                    rounds.create_task(self._keep(key))

            await self._role_loop.poll(take_rounds, self._store.last_write)

    async def _free_rounds(self, only: Collection[str] | None) -> list[str]:
        if only is None:
            only = [
                each.task_key for each in await self._store.listings.in_facet(OPEN_ROUNDS, None, MAX_LISTED)
            ]
        keys = [key for key in only if key not in self._running]
        states = (await self._store.states.load(keys)).values() if keys else ()
        rounds = [(state.round.time, state.key, state.round.lease_until) for state in states if state.round]
        return [key for _, key, lease_until in sorted(rounds) if lease_until <= self._clock()]

    async def _keep(self, key: str) -> None:
        lease = RoundLease(self._store, self._settings, self._clock, self._role_loop, key)
        await self._role_loop.retry_until_done(partial(self._run_round, lease))
        with suppress(UnavailableError):
            await lease.release()
        self._running.remove(key)

    async def _run_round(self, lease: RoundLease) -> None:
        with suppress(RoundLostError):
            limit_reached = None
            while limit_reached is None:
                await lease.renew()
                crawl = RoundCrawl(
                    self._store, self._settings, self._clock, self._role_loop, lease, self._plan_pages
                )
                limit_reached = await crawl.run()
            audience = await Audience.of(self._store, [lease.task], self._settings.notify)
            shared_edits = await self._judge_pages(lease, audience)
            result = await self._add_up(lease, audience, limit_reached, shared_edits)
            await self._close(lease, replace(result, scope=crawl.scope), audience)

    async def _judge_pages(self, lease: RoundLease, audience: Audience) -> list[str]:
        """Save the parked changes and warn about failing pages. Return the shared edits, newest first."""
        counter, parked, failing, has_read, now = EditCounter(), [], [], False, self._clock()
        async for states in stream_pages(self._store.states, lease.key):
            for state in states:
                if (page := state.page) is None or page.visit.round != lease.round.time:
                    continue
                has_read |= page.visit.has_read
                if page.visit.outcome in ("same", "minor", "changed") and page.since < lease.round.started_at:
                    counter.add_page(page.visit.edits)
                parked += [state.key] * (page.visit.parked is not None)
                past = state.decision_state
                if (
                    page.presence == "present"
                    and past.failures >= FAILURES_BEFORE_ALERT
                    and may_warn(past, now)
                ):
                    failing.append(state.key)
            await lease.renew()
        # A page that could not be read for some rounds gets their edits late.
        edits = list(dict.fromkeys([*counter.shared(), *lease.site.shared_edits.split()]))[:MAX_EDITS]
        shared = set(edits)
        for start in range(0, len(parked), PARKED_AT_ONCE):
            await self._save_parked(parked[start : start + PARKED_AT_ONCE], shared)
            await lease.renew(is_on_course=True)

        def warned(state: TaskState) -> TaskState:
            return warn_about_page(state, lease.task, lease.round.check, audience, now)

        for start in range(0, len(failing) * has_read, PARKED_AT_ONCE):
            saved = await change_states(self._store, failing[start : start + PARKED_AT_ONCE], warned, False)
            await copy_out(self._store, list(saved.values()))
            await lease.renew()
        return edits

    async def _add_up(
        self, lease: RoundLease, audience: Audience, limit_reached: bool, shared_edits: list[str]
    ) -> RoundResult:
        people = [each for each in audience.targets(lease.task) if not is_for_a_program(each)]
        routes = {each.when.route if each.when else TASK_ROUTE for each in people}
        totals = RoundTotals(TaskLabel.of(lease.task), lease.round.time, lease.site.told, routes)
        async for states in stream_pages(self._store.states, lease.key):
            for state in states:
                totals.add(state)
            await lease.renew()
        notes = (limit_notice(lease.scope.limit),) * limit_reached
        # A limit that the first round reaches is in its verdict. Later, it is news even without a change.
        is_news = limit_reached and not lease.site.limit_reached and lease.site.alerts_about(lease.scope)
        reports = {}
        for route, writer in totals.reports.items():
            if writer.counts or is_news:
                reports[route] = await writer.write(self._store.blobs, notes)
                await lease.renew()
        return RoundResult(
            scope=lease.scope,
            totals=totals,
            limit_reached=limit_reached,
            shared_edits=" ".join(shared_edits),
            reports=reports,
        )

    async def _close(self, lease: RoundLease, result: RoundResult, audience: Audience) -> None:
        baseline = lease.state.decision_state.baseline
        text = blob_of(lease.key, result.totals.text.encode(), baseline.text_hash if baseline else None)
        row_text = blob_of(lease.key, result.totals.row_text.encode(), text.hash)
        others = [
            lease.task.definition.pack(),
            *(each.to_json().encode() for each in result.reports.values()),
        ]
        await self._store.blobs.put(
            [text, row_text, *(blob_of(lease.key, each) for each in others)], self._clock()
        )
        saved: dict[str, TaskState] = {}
        while not saved:
            await lease.renew()
            closed = close_round(lease.state, lease.task, result, audience, self._clock())
            saved = await self._store.states.save([closed])
        await self._store.states.save(await copy_out(self._store, list(saved.values())), durable=False)
        row = closed.rows[-1]
        log.info(row.verdict, task=id_text(lease.key), check=row.id, reason=row.reason)
