"""Extract text so that a slow page delays no other: it goes to a child process that can be killed.

The pool remembers what each piece of work cost the last time, and keeps processes free of the slow ones.
"""

import asyncio
import contextlib
import pickle
import signal
import time
from collections.abc import Callable
from typing import TypeVar, cast

from msgspec.structs import replace

from pagebell_content.cost import HEAVY_PAGE_BYTES, is_heavy
from pagebell_content.extract import ExtractedText, extract
from pagebell_content.formats.static_page import is_static
from pagebell_content.limits import attempt_within
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page, PageVersion
from pagebell_core.errors import CheckError, Retry, describe
from pagebell_core.records.check import Failure
from pagebell_core.runtime.process_pool import ProcessCrashedError, ProcessPool
from pagebell_core.task.definition import Definition

T = TypeVar("T")

READ_SECONDS = 30
IN_PLACE_SECONDS = 0.1
"""The CPU time that a read may take in the event loop."""
QUICK_SECONDS = 0.5
"""The CPU time that a call may take in a reserved process."""
PROCESSES = 3
RESERVED_PROCESSES = 2
"""These serve only while the others are busy. Work of unknown cost takes one of them at most."""
MAX_REMEMBERED = 10_000
MAX_MEMORY_BYTES = 4 * 1024**3
RETIRE_AFTER_BYTES = 4 * 1024 * 1024
"""A process is ended after a request this large, because it keeps the memory that its largest page took."""


class ExtractionPool:
    """Runs extraction in place or in a child process. No process starts before the first heavy page."""

    def __init__(self, processes: int = PROCESSES, seconds: float = READ_SECONDS) -> None:
        self._seconds = seconds
        self._costs: dict[int, float] = {}
        self._unreserved = asyncio.Semaphore(processes)
        self._unknown = asyncio.Lock()
        self._pool = ProcessPool(
            _run_call,
            size=processes + RESERVED_PROCESSES,
            seconds=seconds,
            max_memory_bytes=MAX_MEMORY_BYTES,
            reuse_below=RETIRE_AFTER_BYTES,
        )

    async def extract(self, page: Page, definition: Definition) -> ExtractedText:
        """Extract the page's text, or raise CheckError."""
        return await self.run(extract, page, definition)

    async def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Call a module's pure function in place, or in a process if it is slow. Raises CheckError.

        The pages and the definition among the arguments tell whether it could be stopped in place.
        """
        options = next((each for each in arguments if isinstance(each, ExtractOptions)), ExtractOptions())
        is_stoppable = not any(is_heavy(page, options) for page in _pages_among(arguments))
        return await self._run(function, arguments, is_stoppable)

    async def is_static(self, page: Page) -> bool:
        """Tell whether no script can change the page's text. Raises CheckError."""
        return await self.scan(is_static, page)

    async def scan(self, function: Callable[..., T], page: Page, *arguments: object) -> T:
        """Call a function whose time grows only with the page's size. Raises CheckError."""
        if len(page.body) > HEAVY_PAGE_BYTES:
            return await self.call(function, page, *arguments)
        return function(page, *arguments)

    async def analyse(self, function: Callable[..., T], definition: Definition, *versions: PageVersion) -> T:
        """Call a function of the focus package on versions of a page. Raises CheckError."""
        arguments = (*versions, definition, definition.corrections)
        every_selector = replace(
            definition, remove=definition.remove + definition.matters + definition.furniture
        )
        is_stoppable = not any(is_heavy(version.page, every_selector) for version in versions)
        return await self._run(function, arguments, is_stoppable)

    async def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Run a module's function in a child process. Every failure there is raised as CheckError."""
        try:
            answer = await self._call_in_turn(function, arguments)
        except TimeoutError:
            message = f"reading the page takes more than {self._seconds:g} seconds; try a simpler selector"
            raise CheckError("too_complex", message) from None
        except ProcessCrashedError:
            raise CheckError("too_complex", "reading the page crashed the parser", Retry.TRANSIENT) from None
        except OSError as error:
            raise CheckError("internal", f"no reader starts: {describe(error)}", Retry.SYSTEM) from None
        if isinstance(answer, Failure):
            raise CheckError(answer.kind, answer.message, answer.retry)
        return cast(T, answer)

    async def close(self) -> None:
        """End the idle processes. Call it once no page is being read: a cancelled read ends its own."""
        await self._pool.close()

    async def _run(self, function: Callable[..., T], arguments: tuple[object, ...], is_stoppable: bool) -> T:
        if is_stoppable and self._costs.get(key := _key_of(function, *arguments), 0) <= IN_PLACE_SECONDS:
            # A parse empties the CPU's caches. Yielding around it lets the waiting checks parse in one run,
            # and do the rest of their work in another.
            await asyncio.sleep(0)
            started = time.thread_time()
            try:
                found = attempt_within(IN_PLACE_SECONDS, lambda: [function(*arguments)])
            finally:
                if (cost := time.thread_time() - started) > IN_PLACE_SECONDS:
                    self._remember(key, cost)
            await asyncio.sleep(0)
            if found:
                return found[0]
        return await self.call(function, *arguments)

    async def _call_in_turn(self, function: Callable[..., object], arguments: tuple[object, ...]) -> object:
        """Try a reserved process if the others are busy, unless this work is known to be slow."""
        key = _key_of(function, *arguments)

        async def run(cpu_seconds: float) -> object:
            try:
                packed = await self._pool.call(lambda: pickle.dumps((function, arguments, cpu_seconds)))
            except (TimeoutError, ProcessCrashedError):
                self._remember(key, self._seconds)
                raise
            answer, cost = pickle.loads(packed)
            self._remember(key, cost)
            return answer

        if self._unreserved.locked() and self._costs.get(key, 0) < QUICK_SECONDS:
            async with contextlib.nullcontext() if key in self._costs else self._unknown:
                if self._unreserved.locked():
                    with contextlib.suppress(TimeoutError):
                        return await run(QUICK_SECONDS)
        async with self._unreserved:
            return await run(0)

    def _remember(self, key: int, cost: float) -> None:
        self._costs.pop(key, None)
        self._costs[key] = cost
        if len(self._costs) > MAX_REMEMBERED:
            del self._costs[next(iter(self._costs))]


def _pages_among(arguments: tuple[object, ...]) -> list[Page]:
    pages = (each.page if isinstance(each, PageVersion) else each for each in arguments)
    return [each for each in pages if isinstance(each, Page)]


def _key_of(function: Callable[..., object], *arguments: object) -> int:
    """Identify a piece of work across checks, by its function, its pages' addresses and its definition."""
    urls = (page.url for page in _pages_among(arguments))
    return hash((function, *urls, *(each.pack() for each in arguments if isinstance(each, Definition))))


def _run_call(request: bytes) -> bytes:
    """Run one pickled call in the child process. The answer is its result or a Failure, and its CPU time."""
    function, arguments, cpu_seconds = pickle.loads(request)
    # The timer's signal ends the process, which the pool reports as a timeout.
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    started = time.process_time()
    try:
        answer = function(*arguments)
    except CheckError as error:
        answer = Failure(kind=error.kind, message=str(error), retry=error.retry)
    except (MemoryError, RecursionError):
        answer = Failure(kind="too_complex", message="reading the page takes too much memory")
    except Exception as error:
        answer = Failure(kind="internal", message=f"the reader failed: {describe(error)}", retry=Retry.SYSTEM)
    return pickle.dumps((answer, time.process_time() - started))
