"""Run a function in child processes whose time and memory the operating system bounds.

Requests and answers are bytes, so each user picks an encoding that fits its trust in the child. This module
is also the child's program.
"""

import asyncio
import contextlib
import os
import pkgutil
import resource
import signal
import struct
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable

_LENGTH = struct.Struct("!Q")
_ORPHAN_SECONDS = 5
"""A child ends itself this long after its time limit, in case its parent has been killed."""


class ProcessCrashedError(Exception):
    """The child process ended without an answer."""


def child_environment() -> dict[str, str]:
    """Return the environment without the `PAGEBELL_` variables, which hold passwords and secrets."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PAGEBELL_")}


class ProcessPool:
    """Runs `handler`, a function at the top of its module, in up to `size` processes, started on demand.

    A call may take `seconds` by the clock and, unless it is 0, `cpu_seconds` of processor time, which a busy
    machine does not use up. A process serves another call only after a request under `reuse_below` bytes.
    """

    def __init__(
        self,
        handler: Callable[[bytes], bytes],
        *,
        size: int,
        seconds: float,
        max_memory_bytes: int,
        cpu_seconds: float = 0,
        reuse_below: int = 0,
    ) -> None:
        name = f"{handler.__module__}:{handler.__name__}"
        self._arguments = (name, str(seconds), str(cpu_seconds), str(max_memory_bytes))
        self._seconds = seconds
        self._reuse_below = reuse_below
        self._slots = asyncio.Semaphore(size)
        self._idle: list[Process] = []

    async def call(self, encode_request: Callable[[], bytes]) -> bytes:
        """Return the handler's answer. The request is encoded late, so that waiting calls hold no copy of it.

        Raises TimeoutError, ProcessCrashedError, or OSError where no process starts.
        """
        async with self._slots:
            request = encode_request()
            process, reusable = await self._take_process(), False
            try:
                async with asyncio.timeout(self._seconds):
                    answer = await _exchange(process, request)
                reusable = len(request) < self._reuse_below
            finally:
                if reusable:
                    self._idle.append(process)
                else:
                    await _kill(process)
        return answer

    async def close(self) -> None:
        """End the idle processes. Call it once no call is running: a cancelled call ends its own."""
        while self._idle:
            await _kill(self._idle.pop())

    async def _take_process(self) -> Process:
        while self._idle:
            if (process := self._idle.pop()).returncode is None:
                return process
            await _kill(process)
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__, *self._arguments),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=child_environment() | {"PYTHONPATH": os.pathsep.join(sys.path)},
            # Ctrl-C is for the parent, which first finishes its running work.
            start_new_session=True,
        )


async def _exchange(process: Process, request: bytes) -> bytes:
    assert process.stdin and process.stdout
    try:
        process.stdin.write(_LENGTH.pack(len(request)) + request)
        await process.stdin.drain()
        [length] = _LENGTH.unpack(await process.stdout.readexactly(_LENGTH.size))
        return await process.stdout.readexactly(length)
    except (EOFError, ConnectionError):
        raise TimeoutError if await process.wait() == -signal.SIGPROF else ProcessCrashedError from None


async def _kill(process: Process) -> None:
    assert process.stdin and process.stdout
    with contextlib.suppress(ProcessLookupError):
        process.kill()
    process.stdin.close()
    # A process counts as ended only once its pipes are empty.
    while await process.stdout.read(256 * 1024):
        continue
    await process.wait()


def _serve(handler_name: str, seconds: float, cpu_seconds: float, max_memory_bytes: int) -> None:
    """Answer one request after another, until the input ends."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    # What a library prints must not end up among the answers.
    os.dup2(2, 1)
    for limit, most in ((resource.RLIMIT_AS, max_memory_bytes), (resource.RLIMIT_CORE, 0)):
        with contextlib.suppress(ValueError, OSError):  # macOS refuses a limit on address space.
            resource.setrlimit(limit, (most, most))
    handler = pkgutil.resolve_name(handler_name)
    while header := requests.read(_LENGTH.size):
        request = requests.read(*_LENGTH.unpack(header))
        # The signal of either timer ends the process.
        signal.alarm(int(seconds) + _ORPHAN_SECONDS)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        answer = handler(request)
        signal.setitimer(signal.ITIMER_PROF, 0)
        answers.write(_LENGTH.pack(len(answer)) + answer)
        answers.flush()
        signal.alarm(0)


if __name__ == "__main__":
    _serve(sys.argv[1], float(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4]))
