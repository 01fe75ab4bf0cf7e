"""Reaching a task's page as someone who is logged in."""

import asyncio
import contextlib
import time

from browser_worker.access import Access
from browser_worker.browser.credentials import add_cookies
from browser_worker.browser.screenshot import with_screenshot
from browser_worker.browser.sessions import Sessions
from browser_worker.browser.settle import LOOK_SECONDS
from browser_worker.browser.steps import by_selector, first_match, run_steps, with_secrets
from browser_worker.browser.visit import Visit
from browser_worker.outgoing import web_url
from browser_worker.statuses import StatusError
from pagebell_core.clock import Clock, format_duration
from pagebell_core.errors import CheckError, Retry
from pagebell_core.ids import sha256
from pagebell_core.models.browser_rules import Login

_TURNED_AWAY = (401, 403)
# Some sites hide a page from strangers.
_MAYBE_TURNED_AWAY = (*_TURNED_AWAY, 404)


class Doorkeeper:
    """The login of one check. Its methods raise CheckError."""

    def __init__(self, login: Login, task_key: str, access: Access, sessions: Sessions, clock: Clock) -> None:
        self._url = web_url(access.url(login.url))
        self._steps = with_secrets(login.steps, access)
        self._marker = login.logged_in
        self._clock = clock
        self.session = sessions.of(
            task_key, sha256(repr((self._url, self._steps, self._marker, access.trusted)).encode())
        )

    async def enter(self, visit: Visit) -> None:
        """Open the task's page, logging in first unless the remembered session still works."""
        if self.session.state is None or not await self._is_let_in(visit, _MAYBE_TURNED_AWAY, patience=0):
            await self._log_in(visit)
            if not await self._is_let_in(visit, _TURNED_AWAY, visit.settle_seconds):
                self.session.state = None
                raise await self._logged_out(visit, "after the login; check its steps and password")
        self.session.note_success()

    async def leave(self, visit: Visit) -> None:
        """Make sure that the page that was read is no logged-out one, and keep the renewed cookies."""
        if not await self._shows_marker(visit, patience=0):
            self.session.state = None
            raise await self._logged_out(visit, "on the page that was read")
        await self._remember(visit)

    async def _log_in(self, visit: Visit) -> None:
        if (pause := self.session.next_try - self._clock()) > 0:
            message = f"the last login failed; to spare the account, the next is in {format_duration(pause)}"
            raise CheckError("logged_out", message)
        await visit.tab.context.clear_cookies()
        await add_cookies(visit.tab.context, visit.outgoing)
        if not await visit.open(self._url):
            raise CheckError("login", "the login's url holds no HTML")
        self.session.note_try(self._clock())
        try:
            await run_steps(visit, self._steps, "login step")
            await self._await_answer(visit)
        except CheckError as error:
            error.retry = Retry.INVALID
            raise
        # Kept at once, so that an outage of the page costs no second login.
        await self._remember(visit)

    async def _await_answer(self, visit: Visit) -> None:
        # Only the watched page tells whether the login worked, whatever status the form has led to.
        with contextlib.suppress(StatusError):
            await visit.rest()

    async def _is_let_in(self, visit: Visit, refusals: tuple[int, ...], patience: float) -> bool:
        try:
            if not await visit.open():
                return False
            await visit.rest()
            return await self._shows_marker(visit, patience)
        except StatusError as error:
            if error.status in refusals:
                return False
            raise

    async def _shows_marker(self, visit: Visit, patience: float) -> bool:
        deadline = time.monotonic() + patience
        async with visit.limit(patience):
            while await first_match(visit.tab, by_selector(self._marker)) is None:
                if time.monotonic() >= deadline:
                    return False
                await asyncio.sleep(LOOK_SECONDS)
        return True

    async def _remember(self, visit: Visit) -> None:
        async with visit.limit():
            self.session.keep(await visit.tab.context.storage_state())

    async def _logged_out(self, visit: Visit, when: str) -> CheckError:
        error = CheckError("logged_out", f"the page is logged out: {self._marker!r} is missing {when}")
        return await with_screenshot(error, visit.tab)
