"""The dashboard and the API: called in this process, served on loopback, and shown in Chromium."""

from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from tempfile import TemporaryDirectory

import httpx
import pytest
import pytest_asyncio
from msgspec.structs import replace
from playwright.async_api import async_playwright
from selectolax.lexbor import LexborHTMLParser

from browser_worker.browser.chromium import BrowserLauncher
from pagebell.operations.accounts.passwords import hash_password
from pagebell.operations.accounts.tokens import new_secret, start_session
from pagebell.operations.accounts.users import actor_of
from pagebell.operations.context import Context
from pagebell.operations.preview.pool import close_previews
from pagebell.run_lock import run_lock
from pagebell.service.listener import address_of, bind, serving
from pagebell.service.process import RoleOptions, run_store_role, run_worker
from pagebell.web.access import SESSION_COOKIE, csrf_token
from pagebell.web.app import create_app
from pagebell.web.backend import Backend
from pagebell_core.bus.memory import MemoryBus
from pagebell_core.ids import Oid, key_of
from pagebell_core.records.heartbeat import ROLES
from pagebell_core.records.user import User
from pagebell_core.settings import Settings
from tests.support.bench import Bench, working
from tests.support.waiting import eventually

PASSWORD = "correct horse battery"
_HASHES = []
_ROUTES = []
QUICK = {"site_rate": 0, "web_rate": 0, "browser": "none", "listen": "127.0.0.1:0"}


class Visitor(httpx.AsyncClient):
    """An HTTP client that keeps cookies, follows no redirect, and sends the CSRF token by itself."""

    def __init__(self, **options):
        super().__init__(event_hooks={"request": [self._add_csrf_token]}, **options)
        self.sends_csrf = True

    @property
    def session(self):
        return next((cookie.value for cookie in self.cookies.jar if SESSION_COOKIE in cookie.name), None)

    def hold(self, secret):
        self.cookies.set(SESSION_COOKIE, secret, self.base_url.host)

    async def show_in(self, page):
        """Logs the browser in as this visitor."""
        await page.context.add_cookies(
            [{"name": SESSION_COOKIE, "value": self.session, "url": str(self.base_url)}]
        )

    async def _add_csrf_token(self, request):
        if self.sends_csrf and self.session and request.method != "GET":
            request.headers.setdefault("X-CSRF-Token", csrf_token(self.session))


def fields_of(response):
    """The hidden fields of a page's first form."""
    form = LexborHTMLParser(response.text).css_first("main form")
    return {field.attributes["name"]: field.attributes["value"] for field in form.css("[type=hidden]")}


class Web:
    """The application with no role running. `bench` steps checks by hand, under the same fake clock."""

    def __init__(self, stack, context, bus, address="http://127.0.0.1:8470"):
        self._stack = stack
        self.context, self.store, self.bus, self.address = context, context.store, bus, address
        self.app = create_app(Backend(context, bus))
        # FastAPI prepares each route at its first request, which takes longer than most tests.
        _ROUTES[:] = _ROUTES or self.app.routes
        self.app.routes[:] = _ROUTES
        self.client = self.visitor()
        """Not logged in, which is the operator while there is no account."""
        stack.push_async_callback(close_previews)

    def url(self, path="/"):
        return self.address + path

    def visitor(self, peer="127.0.0.1"):
        visitor = Visitor(transport=httpx.ASGITransport(self.app, client=(peer, 1)), base_url=self.address)
        self._stack.push_async_callback(visitor.aclose)
        visitor.hold(new_secret())
        return visitor

    async def as_member(self, email="ann@example.com", role="member"):
        """A visitor who is logged in to a new account, whose password is PASSWORD."""
        if not _HASHES:
            _HASHES.append(await hash_password(PASSWORD))
        user = User(key=key_of(Oid.new()), email=email, role=role, password_hash=_HASHES[0])
        await self.store.users.save(user)
        visitor = self.visitor()
        visitor.hold(await start_session(self.context, user))
        visitor.user, visitor.user_key = user, user.key
        visitor.context = replace(self.context, actor=actor_of(user))
        return visitor

    async def as_admin(self, email="root@example.com"):
        return await self.as_member(email, "admin")


@asynccontextmanager
async def open_web(store, **settings):
    bench = Bench(store, **QUICK | settings)
    async with AsyncExitStack() as stack:
        web = Web(stack, bench.context, bench.bus)
        web.bench, web.clock = bench, bench.clock
        yield web


@asynccontextmanager
async def open_live(store, roles=ROLES, **settings):
    """A `Web` that also listens on loopback, on the real clock, with the roles running."""
    async with AsyncExitStack() as stack:
        home = {"home": stack.enter_context(TemporaryDirectory())}
        context, bus = Context(store, Settings(**QUICK | home | settings)), MemoryBus()
        if "scheduler" in roles:  # The lock is how everyone else knows that a service runs.
            stack.enter_context(run_lock(context.settings))
        listener = stack.enter_context(bind(context.settings))
        live = Web(stack, context, bus, f"http://{address_of(listener)}")
        for role in reversed(roles):
            run = partial(run_store_role, role, context, bus, RoleOptions())
            if role == "worker":
                run = partial(run_worker, bus, context.settings, RoleOptions(), context.clock)
            await stack.enter_async_context(working(run))
        await stack.enter_async_context(serving(live.app, listener, context.settings))

        async def all_beat():
            return {member.role for member in await store.heartbeats.all()} >= set(roles)

        if "scheduler" in roles:  # It is the one that records a worker's heartbeat.
            await eventually(all_beat)
        yield live


@asynccontextmanager
async def open_page(chromium, address, **options):
    """Open a page that shares no cookies or storage with another.

    `page.problems` lists console errors and breaches of the CSP; a test that expects one takes it out.
    """
    async with await chromium.new_context(base_url=address, **options) as context:
        page = await context.new_page()
        page.set_default_timeout(20_000)
        page.problems = []
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("console", lambda message: _is_problem(message) and page.problems.append(message.text))
        yield page


def _is_problem(message):
    # Chromium reports a refused form or a missing page as an error too, but the page is right to answer so.
    refusal = "responded with a status of 4" in message.text and "/static/" not in message.location["url"]
    return message.type == "error" and not refusal


@pytest.fixture
def web_settings(tmp_path):
    """A module that needs other settings overrides this fixture."""
    return {"home": tmp_path / "home"}


@pytest.fixture
async def web(store, web_settings):
    async with open_web(store, **web_settings) as opened:
        yield opened


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def chromium(browser_path):
    """One browser for each pytest worker. It ties the fixtures and tests that use it to one event loop."""
    async with (
        async_playwright() as playwright,
        await BrowserLauncher(browser_path, images=True).launch(playwright) as browser,
    ):
        yield browser


@pytest_asyncio.fixture(loop_scope="session")
async def live(open_store, web_settings):
    store = await open_store()
    try:
        async with open_live(store, **web_settings) as opened:
            yield opened
    finally:
        await store.close()


@pytest_asyncio.fixture(loop_scope="session")
async def page(chromium, live):
    async with open_page(chromium, live.address) as opened:
        yield opened
    assert opened.problems == []


sqlite_only = pytest.mark.parametrize("open_store", ["sqlite"], indirect=True)
"""Runs a test on one store only, where its subject is not the store."""
