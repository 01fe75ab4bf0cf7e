"""Launch a worker's Chromium on first use, and replace it once it has died, frozen or grown too large."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Coroutine
from typing import TypeVar

import psutil
from msgspec import Struct
from playwright.async_api import Browser, BrowserContext, Playwright, StorageState, async_playwright
from playwright.async_api import Error as PlaywrightError

from pagebell_core.clock import SECOND
from pagebell_core.errors import CheckError, Retry
from pagebell_core.logs import log
from pagebell_core.runtime.process_pool import child_environment
from pagebell_core.version import VERSION
from pagebell_core.waiting import finish_or_cancel

MIB = 1024 * 1024


class BrowserProcesses:
    """Watches and kills one browser's processes: Playwright's driver, Chromium and Chromium's helpers.

    psutil detects a reused process id, so no unrelated process is killed.
    """

    def __init__(self, browser_id: int) -> None:
        self._browser = psutil.Process(browser_id)
        # A launcher script may stand between the two.
        self._driver = next(
            (parent for parent in self._browser.parents() if parent.ppid() == os.getpid()), self._browser
        )

    @property
    def alive(self) -> bool:
        try:
            return all(
                each.is_running() and each.status() != psutil.STATUS_ZOMBIE
                for each in (self._driver, self._browser)
            )
        except psutil.Error:
            return False

    def memory(self) -> dict[psutil.Process, int]:
        """Measure each process in MiB, without the program's code, which all of them share."""
        sizes = {}
        for process in _tree(self._driver):
            with contextlib.suppress(psutil.Error):
                usage = process.memory_info()
                sizes[process] = (usage.rss - getattr(usage, "shared", 0)) // MIB
        return sizes

    def kill_browser(self) -> None:
        kill(*_tree(self._browser), *_tree(self._driver)[1:])

    def kill_all(self) -> None:
        kill(*_tree(self._browser), *_tree(self._driver))


def kill(*processes: psutil.Process) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _tree(root: psutil.Process) -> list[psutil.Process]:
    try:
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []


START_SECONDS = 60
"""Every check that needs the browser waits for its start, and Playwright's own limit is three minutes."""

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-pings",
    # The page takes over the frame of the blank one before it. This replaces Playwright's list of features,
    # so the one that its screenshots use is repeated.
    "--enable-features=RenderDocument:level/subframe,CDPScreenshotNewSurface",
    # Each check has a SOCKS proxy, which looks names up. Whatever bypasses it finds no address.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # The headless shell and the full browser spell this differently.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
]
# Frames below the fold have text too. This replaces Playwright's settings, so its mouse is repeated.
_SETTINGS = (
    "--blink-settings=lazyLoadEnabled=false,"
    "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
)


class BrowserLauncher:
    """Starts Chromium with flags under which it reaches nothing on its own."""

    def __init__(self, path: str, images: bool) -> None:
        self._flags = [*_FLAGS, f"{_SETTINGS},imagesEnabled={str(images).lower()}"]
        self._path = path
        self._sandbox = os.geteuid() != 0

    async def launch(self, playwright: Playwright) -> Browser:
        """Start a browser, without Chromium's sandbox if the machine forbids that. Raises CheckError."""
        try:
            return await playwright.chromium.launch(
                executable_path=self._path,
                args=self._flags,
                timeout=START_SECONDS * SECOND,
                chromium_sandbox=self._sandbox,
                # The worker's environment holds its secrets, and the browser runs strangers' code.
                env={**child_environment()},
                # The worker closes it, after the running checks.
                handle_sigint=False,
                handle_sigterm=False,
            )
        except PlaywrightError as error:
            if not (self._sandbox and "sandbox" in error.message.lower().replace("--no-sandbox", "")):
                message = f"the browser {self._path} does not start: {error.message.splitlines()[0]}"
                raise CheckError("browser", message, Retry.SYSTEM) from error
        log.warning("Chromium's sandbox does not work on this machine, so pages run without it")
        self._sandbox = False
        return await self.launch(playwright)


T = TypeVar("T")

MAX_MEMORY = 2048
"""The default limit for all processes of a browser together, in MiB."""
RUNAWAY_MEMORY = 2048
"""A process past this many MiB, and past the browser's limit, is killed without waiting for its check."""
WATCH_SECONDS = 1.0
EXIT_SECONDS = 2
CLOSE_SECONDS = 10
ANSWER_SECONDS = 30
"""A browser that opens no context in this time is frozen, and is replaced."""


class _Instance(Struct, eq=False):
    playwright: Playwright
    browser: Browser
    processes: BrowserProcesses
    checks: int = 0
    """How many contexts are open."""
    idle: set[BrowserContext] = set()
    """Those of them that wait for a check."""
    memory_share: float = 0
    is_measured: bool = True
    """Whether no check has ended since `memory_share` was measured."""
    retired: bool = False
    """Whether the browser takes no more checks, and is stopped once its running ones end."""

    @property
    def busy(self) -> bool:
        return self.checks > len(self.idle)

    @property
    def alive(self) -> bool:
        # Playwright calls a browser connected after its driver has died.
        return self.browser.is_connected() and self.processes.alive


class Chromium:
    def __init__(self, path: str, images: bool, max_memory: int) -> None:
        self._launcher = BrowserLauncher(path, images)
        self._max_memory = max_memory
        self._current: _Instance | None = None
        self._instances: set[_Instance] = set()
        self._background: set[asyncio.Task[object]] = set()
        self._starting = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def context(
        self, proxy: str, verify_tls: bool, state: StorageState | None
    ) -> AsyncIterator[BrowserContext]:
        """Provide a new browser context, with its own cookies, storage, cache and renderer process."""
        instance = await self._running()
        instance.checks += 1
        # Playwright abandons a call that is cancelled, and the context would stay in the browser for good.
        opening = self._in_background(_new_context(instance, proxy, verify_tls, state))
        try:
            yield await asyncio.shield(opening)
        except Exception as error:  # A dead driver raises plain Exception.
            if instance.alive and "reading from the driver" not in str(error):
                raise
            instance.retired = True
            raise CheckError("browser", "the browser ended during the check", Retry.TRANSIENT) from error
        finally:
            closing = self._in_background(_end_check(instance, opening))
            if opening.done():
                await asyncio.shield(closing)

    @property
    def memory_share(self) -> float:
        """The share of its memory that the browser uses, which is all of it if it takes no more checks."""
        return self._current.memory_share if self._current and not self._current.retired else 1

    def pause(self, context: BrowserContext) -> None:
        """Note that a context has no check, so that a browser which is replaced does not wait for it."""
        for instance in self._instances:
            if instance.browser is context.browser:
                instance.idle.add(context)
                instance.is_measured = False

    def resume(self, context: BrowserContext) -> bool:
        """Give a paused context a check. Returns False if its browser takes no more."""
        instance = self._current
        if not (instance and context in instance.idle and not instance.retired and instance.alive):
            return False
        instance.idle.remove(context)
        return True

    async def close(self) -> None:
        self._current = None
        await finish_or_cancel(self._background, seconds=0)

    def _in_background(self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        """Start work that may outlive the check that asks for it, but is cancelled by `close`."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def _running(self) -> _Instance:
        async with self._starting:
            if self._current is None or self._current.retired or not self._current.alive:
                self._current = await self._start()
                self._in_background(self._supervise(self._current))
            return self._current

    async def _start(self) -> _Instance:
        playwright = await _start_driver()
        try:
            browser = await self._launcher.launch(playwright)
            session = await browser.new_browser_cdp_session()
            listed = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
            processes = BrowserProcesses(next(each["id"] for each in listed if each["type"] == "browser"))
        except BaseException:
            await playwright.stop()
            raise
        return _Instance(playwright, browser, processes)

    async def _supervise(self, instance: _Instance) -> None:
        """Watch a browser for as long as it has work, then stop it."""
        self._instances.add(instance)
        try:
            while instance.busy or (instance.alive and not instance.retired):
                await asyncio.sleep(WATCH_SECONDS)
                if instance.busy or not instance.is_measured:
                    self._enforce_memory_limit(instance)
        finally:
            instance.retired = True
            self._instances.remove(instance)
            # `close` may cancel this at any moment, and must not leave half a browser behind.
            stopping = asyncio.create_task(_stop(instance))
            try:
                await asyncio.shield(stopping)
            finally:
                await stopping

    def _enforce_memory_limit(self, instance: _Instance) -> None:
        sizes = instance.processes.memory()
        if (total := sum(sizes.values())) > self._max_memory and not instance.retired:
            log.info("the browser has outgrown its memory, and is replaced", mib=total)
            instance.retired = True
        room = min(self._max_memory, total + psutil.virtual_memory().available // MIB)
        instance.memory_share, instance.is_measured = total / max(room, 1), True
        kill(*(process for process, size in sizes.items() if size > max(self._max_memory, RUNAWAY_MEMORY)))


async def _start_driver() -> Playwright:
    """Start Playwright's driver. It can be stopped only once it runs, so a cancellation waits for that."""
    starting = asyncio.create_task(async_playwright().start())
    try:
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        with contextlib.suppress(Exception):
            async with asyncio.timeout(CLOSE_SECONDS):
                await (await starting).stop()
        raise


async def _new_context(
    instance: _Instance, proxy: str, verify_tls: bool, state: StorageState | None
) -> BrowserContext:
    version = instance.browser.version
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            return await instance.browser.new_context(
                user_agent=(
                    f"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version} Pagebell/{VERSION}"
                ),
                # Without this rule Chromium goes straight to loopback and link-local addresses.
                proxy={"server": proxy, "bypass": "<-loopback>"},
                ignore_https_errors=not verify_tls,
                storage_state=state,
                accept_downloads=False,
                service_workers="block",
            )
    except TimeoutError:
        instance.retired = True
        raise CheckError("browser", "the browser does not answer", Retry.SYSTEM) from None


async def _end_check(instance: _Instance, opening: asyncio.Task[BrowserContext]) -> None:
    try:
        with contextlib.suppress(Exception):  # A context that did not open has failed its check already.
            await _close_context(instance, await opening)
    finally:
        instance.checks -= 1
        instance.is_measured = False


async def _close_context(instance: _Instance, context: BrowserContext) -> None:
    instance.idle.discard(context)
    if instance.alive:
        try:
            await asyncio.wait_for(context.close(), CLOSE_SECONDS)
        except Exception:
            instance.retired = True


async def _stop(instance: _Instance) -> None:
    # A browser that exits by itself collects its children, and the driver removes its temporary folders.
    if instance.alive:
        with contextlib.suppress(Exception):
            await asyncio.wait_for(instance.browser.close(), EXIT_SECONDS)
    instance.processes.kill_browser()
    with contextlib.suppress(Exception):
        await asyncio.wait_for(instance.playwright.stop(), CLOSE_SECONDS)
    instance.processes.kill_all()
