"""Reads pages without holding up the event loop: ordinary ones at once, others where they can be killed."""

import asyncio
import contextlib
import os
import pickle
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from typing import TypeVar, cast

from pagebell_content.cost import HEAVY_PAGE_BYTES, is_heavy
from pagebell_content.extract import ExtractedText, extract
from pagebell_content.formats.static_page import is_static
from pagebell_content.page import Page
from pagebell_core.errors import CheckError, Retry, describe
from pagebell_core.records.check import Failure
from pagebell_core.runtime.extraction_process import LENGTH, framed
from pagebell_core.task.definition import Definition

__all__ = ["HEAVY_PAGE_BYTES", "ExtractionPool"]

T = TypeVar("T")

READ_SECONDS = 30
PROCESSES = 4
RETIRE_AFTER_BYTES = 4 * 1024 * 1024
"""A process keeps the memory that its largest page took."""


class ExtractionPool:
    """Starts no process before the first heavy page."""

    def __init__(self, processes: int = PROCESSES, seconds: float = READ_SECONDS) -> None:
        self._seconds = seconds
        self._turns = asyncio.Semaphore(processes)
        self._idle: list[Process] = []

    async def extract(self, page: Page, definition: Definition) -> ExtractedText:
        """Raises CheckError."""
        if is_heavy(page, definition):
            return await self.call(extract, page, definition)
        # A parse empties the CPU's caches. Yielding around it lets the waiting checks parse in one run,
        # and do the rest of their work in another.
        await asyncio.sleep(0)
        found = extract(page, definition)
        await asyncio.sleep(0)
        return found

    async def is_static(self, page: Page) -> bool:
        """Raises CheckError."""
        return await self.call(is_static, page) if len(page.body) > HEAVY_PAGE_BYTES else is_static(page)

    async def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Run a module's function in another process. Raises CheckError, whatever happens there."""
        async with self._turns:
            process, fit = await self._process(), False
            try:
                call = framed((self._seconds, function, arguments))
                answer = await self._exchange(process, call)
                fit = len(call) < RETIRE_AFTER_BYTES
            finally:
                if fit:
                    self._idle.append(process)
                else:
                    await self._end(process)
        if isinstance(answer, Failure):
            raise CheckError(answer.kind, answer.message, answer.retry)
        return cast(T, answer)

    async def close(self) -> None:
        """Call it once no page is being read: a read that is cancelled ends its own process."""
        while self._idle:
            await self._end(self._idle.pop())

    async def _exchange(self, process: Process, call: bytes) -> object:
        assert process.stdin and process.stdout
        try:
            async with asyncio.timeout(self._seconds):
                process.stdin.write(call)
                await process.stdin.drain()
                [length] = LENGTH.unpack(await process.stdout.readexactly(LENGTH.size))
                return pickle.loads(await process.stdout.readexactly(length))
        except TimeoutError:
            message = f"reading the page takes more than {self._seconds:g} seconds; try a simpler selector"
            raise CheckError("too_complex", message) from None
        except (EOFError, ConnectionError):
            raise CheckError("too_complex", "reading the page crashed the parser", Retry.TRANSIENT) from None

    async def _process(self) -> Process:
        while self._idle:
            if (process := self._idle.pop()).returncode is None:
                return process
            await self._end(process)
        # It parses strangers' bytes, so it gets none of our passwords.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PAGEBELL_")}
        try:
            return await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "pagebell_core.runtime.extraction_process"),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
                # Ctrl-C is for the parent, which first finishes the checks in hand.
                start_new_session=True,
            )
        except OSError as error:
            raise CheckError("internal", f"no reader starts: {describe(error)}", Retry.SYSTEM) from None

    async def _end(self, process: Process) -> None:
        assert process.stdin and process.stdout
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        process.stdin.close()
        # A process counts as ended only once its pipes have run dry.
        while await process.stdout.read(HEAVY_PAGE_BYTES):
            continue
        await process.wait()
