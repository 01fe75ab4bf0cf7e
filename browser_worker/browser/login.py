"""Log in before a task's page is opened, and remember the session for its next check."""

import asyncio
import contextlib
import time
from collections import OrderedDict

from msgspec import Struct
from playwright.async_api import StorageState

from browser_worker.browser.interceptor import add_cookies
from browser_worker.browser.screenshot import with_screenshot
from browser_worker.browser.snapshot import POLL_SECONDS
from browser_worker.browser.steps import by_selector, first_match, run_steps, with_secrets
from browser_worker.browser.tab import BrowserTab
from browser_worker.network.access import NetworkAccess
from browser_worker.network.request import web_url
from browser_worker.network.statuses import StatusError
from pagebell_content.hashing import sha256
from pagebell_core.clock import HOUR, MINUTE, Clock, format_duration
from pagebell_core.errors import CheckError, Retry
from pagebell_core.task.browser import Login

MAX_SESSIONS = 500
MAX_STATE_LENGTH = 128 * 1024
FIRST_PAUSE = MINUTE
LONGEST_PAUSE = 6 * HOUR


class LoginSession(Struct):
    login: str
    """A fingerprint of the login with its secrets, so that a corrected password is tried at once."""
    state: StorageState | None = None
    tries: int = 0
    """The number of logins since the last one that worked."""
    next_try: int = 0

    __repr__ = object.__repr__  # The fields may hold secrets.

    def record_attempt(self, now: int) -> None:
        """Count a login before it is tried, so that even a crash counts: sites lock accounts after a few."""
        self.next_try = now + min(FIRST_PAUSE << min(self.tries, 16), LONGEST_PAUSE)
        self.tries += 1
        self.state = None

    def keep(self, state: StorageState) -> None:
        """Keep the cookies and local storage, or only the cookies if the site stores a lot."""
        candidates: list[StorageState] = [state, {"cookies": state["cookies"], "origins": []}]
        self.state = next((each for each in candidates if len(repr(each)) <= MAX_STATE_LENGTH), None)


class LoginSessionCache:
    """Remembers each task's login session, in memory only."""

    def __init__(self) -> None:
        self._by_task: OrderedDict[str, LoginSession] = OrderedDict()

    def of(self, task_key: str, login: str) -> LoginSession:
        session = self._by_task.pop(task_key, None)
        if session is None or session.login != login:
            session = LoginSession(login)
        self._by_task[task_key] = session
        if len(self._by_task) > MAX_SESSIONS:
            self._by_task.popitem(last=False)
        return session


_DENIED = (401, 403)
# Some sites hide a page from strangers.
_MAYBE_DENIED = (*_DENIED, 404)


class LoginFlow:
    """Logs one check in. Its methods raise CheckError."""

    def __init__(
        self, login: Login, task_key: str, access: NetworkAccess, sessions: LoginSessionCache, clock: Clock
    ) -> None:
        self._url = web_url(access.url(login.url))
        self._steps = with_secrets(login.steps, access)
        self._marker = login.logged_in
        self._clock = clock
        self.session = sessions.of(
            task_key, sha256(repr((self._url, self._steps, self._marker, access.trusted)).encode())
        )

    async def open_page(self, tab: BrowserTab) -> None:
        """Open the task's page, logging in first unless the remembered session still works."""
        if self.session.state is None or not await self._is_logged_in(tab, _MAYBE_DENIED, wait_seconds=0):
            await self._log_in(tab)
            if not await self._is_logged_in(tab, _DENIED, tab.settle_seconds):
                raise await self._logged_out(tab, "after the login; check its steps and password")
        self.session.tries = self.session.next_try = 0

    async def confirm(self, tab: BrowserTab) -> None:
        """Make sure that the page that was read was still logged in, and keep the renewed cookies."""
        if not await self._shows_marker(tab, wait_seconds=0):
            raise await self._logged_out(tab, "on the page that was read")
        await self._save_session(tab)

    async def _log_in(self, tab: BrowserTab) -> None:
        if (pause := self.session.next_try - self._clock()) > 0:
            message = f"the last login failed; to spare the account, the next is in {format_duration(pause)}"
            raise CheckError("logged_out", message)
        await tab.page.context.clear_cookies()
        await add_cookies(tab.page.context, tab.outgoing)
        if not await tab.open(self._url):
            raise CheckError("login", "the login's url holds no HTML")
        self.session.record_attempt(self._clock())
        try:
            await run_steps(tab, self._steps, "login step")
            # Only the watched page tells whether the login worked, whatever status the form has led to.
            with contextlib.suppress(StatusError):
                await tab.wait_until_idle()
        except CheckError as error:
            error.retry = Retry.INVALID
            raise
        # Kept at once, so that an outage of the page costs no second login.
        await self._save_session(tab)

    async def _is_logged_in(
        self, tab: BrowserTab, denied_statuses: tuple[int, ...], wait_seconds: float
    ) -> bool:
        try:
            if not await tab.open():
                return False
            await tab.wait_until_idle()
            return await self._shows_marker(tab, wait_seconds)
        except StatusError as error:
            if error.status in denied_statuses:
                return False
            raise

    async def _shows_marker(self, tab: BrowserTab, wait_seconds: float) -> bool:
        deadline = time.monotonic() + wait_seconds
        async with tab.limit(wait_seconds):
            while await first_match(tab.page, by_selector(self._marker)) is None:
                if time.monotonic() >= deadline:
                    return False
                await asyncio.sleep(POLL_SECONDS)
        return True

    async def _save_session(self, tab: BrowserTab) -> None:
        async with tab.limit():
            self.session.keep(await tab.page.context.storage_state())

    async def _logged_out(self, tab: BrowserTab, when: str) -> CheckError:
        self.session.state = None
        error = CheckError("logged_out", f"the page is logged out: {self._marker!r} is missing {when}")
        return await with_screenshot(error, tab.page)
