"""Visit each page of a site once in a round, and the new ones that its sitemaps and links lead to.

Only a window of pages is with the scheduler at a time, so that a large site neither books its host's slots
for hours nor fills the queues. What is kept in memory is read from the pages' states again after a crash.
"""

from collections import deque
from collections.abc import Awaitable, Callable, Collection, Sequence

from msgspec import Struct

from pagebell_core.clock import DAY, MINUTE, SECOND, Clock
from pagebell_core.erasing import erase
from pagebell_core.page_keys import page_key
from pagebell_core.records.compression import decompress
from pagebell_core.records.site import site_of
from pagebell_core.records.site_state import PageState, PageVisit
from pagebell_core.records.site_transitions import end_visit, exclude_page, start_visit
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.store.blob_loading import load_text
from pagebell_core.store.commit import change_states
from pagebell_core.store.ports import Store
from pagebell_core.store.site_pages import PAGES_AT_ONCE, stream_pages
from result_saver.sites.frontier import Frontier
from result_saver.sites.lease import RoundLease

WINDOW_SECONDS = 15
MIN_WINDOW = 8
MAX_WINDOW = 400
FIRST_WINDOW = 30
BACKLOG = 3 * SECOND
"""Beyond its first size, the window holds only as many pages as the roles have finished in this time. So a
check of another task waits about that long behind them, however slow the pages are to fetch or to judge."""
PAGES_A_SECOND = 400
"""About as many as the roles can check where no rate limits them."""
SHORTEST_PAUSE = 0.05
LONGEST_PAUSE = 1.0
LONGEST_RETRY = 5 * MINUTE
"""How long one failing page may keep its round open."""
REMEMBER_UNREAD = DAY
"""For so long a duplicate is not fetched again, and a broken link that nothing leads to is kept."""
MAX_LINK_BYTES = 8 * 1024 * 1024

PlanPages = Callable[[Sequence[TaskState]], Awaitable[None]]
"""Stands in for the scheduler where none runs. It is given the pages whose visit is open."""


class _StoredPages(Struct):
    """The addresses of a site's stored pages, by what a round has to do about them."""

    present: list[str] = []
    unvisited: set[str] = set()
    """Those of `present` that this round has not started."""
    candidates: list[str] = []
    """Other addresses that hold a place in this round."""
    absent: list[str] = []
    links: list[tuple[str, str | None]] = []
    """The key and the links' hash of each finished visit."""


class RoundCrawl:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        clock: Clock,
        role_loop: RoleLoop,
        lease: RoundLease,
        plan_pages: PlanPages | None,
    ) -> None:
        self.scope = lease.scope
        self._store = store
        self._clock = clock
        self._role_loop = role_loop
        self._lease = lease
        self._plan_pages = plan_pages
        self._keep_changed = settings.keep_changed
        self._rate = rate = settings.rate_for(site_of(lease.task.page_url))
        self._widest = min(max(int(rate * WINDOW_SECONDS), MIN_WINDOW), MAX_WINDOW) if rate else MAX_WINDOW
        self._finish_times: deque[int] = deque(maxlen=MAX_WINDOW)
        self._frontier = Frontier(self.scope, (), ())
        self._unvisited: deque[str] = deque()
        self._open: set[str] = set()
        self._doubted: list[str] = []
        self._quiet: set[str] = set()
        """The keys of the pages that this round has read for the first time, although they are not new."""
        self._behind_quiet: set[str] = set()
        """The addresses that only those pages have led to, which are no news either."""
        self._checked = 0
        self._has_read = False
        self._over_limit = False

    async def run(self) -> bool | None:
        """Return whether the limit is reached, or None if an edit of the scope calls for another crawl."""
        await self._load()
        if not await self._visit_all():
            return None
        if self._has_read:  # Otherwise the whole site is down, and no page is taken to be gone.
            self._unvisited += self._doubted
            if not await self._visit_all():
                return None
        return self._frontier.is_cut_short() or self._over_limit

    async def _load(self) -> None:
        """Find out from the stored pages how far the round has come, and offer what the sitemaps list."""
        store, stored = self._store, _StoredPages()
        async for states in stream_pages(store.states, self._lease.key):
            for state in await self._drop_unwanted(states):
                self._sort(state, stored)
            await self._lease.renew()
        watched = await self._within_limit(stored.present)
        self._unvisited += (url for url in watched if url in stored.unvisited)
        self._frontier = Frontier(self.scope, [*watched, *stored.candidates], stored.absent)
        listed = await load_text(store.blobs, self._lease.key, self._lease.round.listed_hash) or ""
        self._frontier.offer(listed.split(), listed=True)
        self._unvisited += self._frontier.admit()
        for start in range(0, len(stored.links), PAGES_AT_ONCE):
            await self._follow(stored.links[start : start + PAGES_AT_ONCE])
            await self._lease.renew()

    async def _drop_unwanted(self, states: Sequence[TaskState]) -> list[TaskState]:
        """Exclude the pages outside the scope and return the others.

        An address that was never read is erased once nothing leads to it, and a former page once its history
        has expired.
        """
        now, inside, excluded, erased = self._clock(), [], [], []
        forgotten_before = min(now - REMEMBER_UNREAD, self._lease.site.told)
        for state in states:
            page = _page(state)
            is_inside = self.scope.admits(page.url)
            is_former = page.presence in ("excluded", "removed")
            is_forgotten = not is_inside or page.visit.round < forgotten_before
            has_expired = is_former and page.since < now - self._keep_changed
            if has_expired if state.decision_state.baseline else is_forgotten:
                erased.append(state.key)
            elif is_inside:
                inside.append(state)
            elif not is_former:
                excluded.append(state.key)
        await self._exclude(excluded)
        await erase(self._store, erased, now)
        return inside

    def _sort(self, state: TaskState, stored: _StoredPages) -> None:
        page = _page(state)
        is_visited = page.visit.round == self._lease.round.time
        is_known_duplicate = page.presence == "duplicate" and page.since > self._clock() - REMEMBER_UNREAD
        if page.presence == "present":
            stored.present.append(page.url)
            stored.unvisited.update([] if is_visited else [page.url])
        elif is_visited or is_known_duplicate:
            (stored.absent if page.visit.outcome == "absent" else stored.candidates).append(page.url)
        if is_visited and page.is_open:
            self._open.add(state.key)
        elif is_visited or is_known_duplicate:
            stored.links.append((state.key, page.links_hash))
            self._count(state.key, page)

    async def _within_limit(self, urls: list[str]) -> list[str]:
        """Return the pages nearest to the site's address, and exclude those beyond a lowered limit."""
        urls.sort(key=lambda url: (url.rstrip("/").count("/"), len(url), url))
        beyond = [page_key(self._lease.key, url) for url in urls[self.scope.limit :]]
        self._over_limit = bool(beyond)
        for start in range(0, len(beyond), PAGES_AT_ONCE):
            await self._exclude(beyond[start : start + PAGES_AT_ONCE])
            await self._lease.renew()
        return urls[: self.scope.limit]

    async def _exclude(self, keys: Collection[str]) -> None:
        await change_states(self._store, keys, lambda state: exclude_page(state, self._clock()), create=False)

    async def _visit_all(self) -> bool:
        """Keep the window full until every page is visited. Return false if the scope has been edited."""
        is_held, pause = False, 0.0
        while self._unvisited or self._open:
            checked = self._checked
            await self._lease.renew((checked, checked + len(self._open) + len(self._unvisited)), is_held)
            if self._lease.scope != self.scope:
                return False
            room = min(self._window() - len(self._open), len(self._unvisited))
            await self._start([self._unvisited.popleft() for _ in range(room)])
            # A look at the window costs as much as it is wide, so it is taken when much of it may be done.
            emptied = len(self._open) / min(self._rate or PAGES_A_SECOND, PAGES_A_SECOND)
            await self._role_loop.pause(pause := min(max(pause, emptied / 4, SHORTEST_PAUSE), LONGEST_PAUSE))
            is_held = await self._collect()
            pause = pause * 1.25 if self._checked == checked else 0
        return True

    def _window(self) -> int:
        since = self._clock() - BACKLOG
        return min(max(sum(time > since for time in self._finish_times), FIRST_WINDOW), self._widest)

    async def _start(self, urls: Sequence[str]) -> None:
        lease, now = self._lease, self._clock()
        manual = lease.round.check.manual
        visit = PageVisit(
            round=lease.round.time,
            scope=self.scope,
            manual=manual,
            silent=not lease.site.alerts_about(self.scope),
            retry_until=0 if manual else min(lease.state.next_time or now, now + LONGEST_RETRY),
        )
        pages = {page_key(lease.key, url): url for url in urls}

        def start(state: TaskState) -> TaskState:
            url = pages[state.key]
            quiet = url in self._behind_quiet or lease.site.may_have_missed(url)
            return start_visit(state, url, visit, quiet, lease.site.told, now)

        await change_states(self._store, pages, start)
        self._open.update(pages)

    async def _collect(self) -> bool:
        """Take the finished visits out of the window, and follow their links.

        Return whether all the others wait for their time, as after a Retry-After. A command does not wait.
        """
        states = await self._store.states.load(self._open)
        pages = [(state, state.page) for state in states.values() if state.page]
        finished = [(state.key, page) for state, page in pages if not page.is_open]
        waiting = [state for state, page in pages if page.is_open]
        self._open = {state.key for state in waiting}
        self._finish_times += [self._clock()] * len(finished)
        for key, page in finished:
            self._count(key, page)
            if page.visit.outcome == "absent":
                self._frontier.release(page.url)
        await self._follow([(key, page.links_hash) for key, page in finished])
        if idle := [each for each in waiting if each.pending is None and each.next_time is None]:
            await self._store.states.save([_restarted(each, self._clock()) for each in idle])
        if self._plan_pages:
            await self._plan_pages(waiting)
            return False
        return all((each.next_check_at or 0) > self._clock() for each in waiting)

    async def _follow(self, links: Sequence[tuple[str, str | None]]) -> None:
        names = [(key, name) for key, name in links if name]
        for blob in await self._store.blobs.load(names, MAX_LINK_BYTES) if names else ():
            self._frontier.offer(decompress(blob.data).decode().split())
            self._unvisited += (admitted := self._frontier.admit())
            self._behind_quiet.update(admitted if blob.task_key in self._quiet else ())
        self._unvisited += self._frontier.admit()

    def _count(self, key: str, page: PageState) -> None:
        if page.visit.outcome == "same" and page.since >= self._lease.round.started_at:
            self._quiet.add(key)
        self._checked += 1
        self._has_read |= page.visit.has_read
        if page.visit.outcome == "doubted":
            self._doubted.append(page.url)


def _restarted(state: TaskState, now: int) -> TaskState:
    """Check a page again whose check an edit has superseded. One that cannot be planned has failed."""
    return end_visit(state, "failed") if state.halt == "invalid" else state.reschedule(now)


def _page(state: TaskState) -> PageState:
    assert state.page
    return state.page
