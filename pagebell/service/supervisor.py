"""`worker --processes N`: keeps N worker processes running, and replaces those that die."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Sequence

from pagebell.service.process import RoleOptions, stopped_by_signals
from pagebell_core.logs import log
from pagebell_core.runtime.role_loop import RoleLoop
from pagebell_core.settings import Settings
from pagebell_core.waiting import OUTAGE_PAUSE_SECONDS

# -P keeps a folder named `scheduler` or `notifier` in the working directory from being imported.
PAGEBELL = (sys.executable, "-P", "-m", "pagebell")


async def supervise(settings: Settings, options: RoleOptions, processes: int) -> int:
    """Run the workers and return the exit code. A drain divides its items, and replaces no worker."""
    loop = stopped_by_signals()
    processes = min(processes, options.max_items or processes)
    workers = [
        _supervise_one(_arguments(options, n, processes), _environment(settings, n), options.draining, loop)
        for n in range(processes)
    ]
    codes = await asyncio.gather(*workers)
    return 1 if set(codes) - {0, 2} else max(codes)


def _arguments(options: RoleOptions, number: int, processes: int) -> list[str]:
    flags = {
        "name": options.name,
        "concurrency": options.concurrency,
        "tabs": options.tabs,
        "batch": options.batch,
        "max-items": options.max_items and len(range(number, options.max_items, processes)),
        "max-seconds": options.max_seconds,
    }
    given = [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
    return ["worker", "--supervised", *given]


def _environment(settings: Settings, number: int) -> dict[str, str]:
    """Give each process the next port for its own metrics."""
    if "listen" not in settings.model_fields_set:
        return dict(os.environ)
    host, _, port = settings.listen.rpartition(":")
    return {**os.environ, "PAGEBELL_LISTEN": f"{host}:{int(port) and int(port) + number}"}


async def _supervise_one(
    arguments: Sequence[str], environment: dict[str, str], once: bool, loop: RoleLoop
) -> int:
    while not loop.stopped:
        child = await asyncio.create_subprocess_exec(
            *PAGEBELL, *arguments, env=environment, stdin=asyncio.subprocess.PIPE
        )
        assert child.stdin is not None
        ending, stopping = asyncio.create_task(child.wait()), asyncio.create_task(loop.wait())
        await asyncio.wait([ending, stopping], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        child.stdin.close()
        code = await ending
        if once:
            return code
        if not loop.stopped:
            log.warning("a worker process ended and is replaced", pid=child.pid, code=code)
            await loop.pause(OUTAGE_PAUSE_SECONDS)
    return 0


def stop_with_supervisor() -> None:
    """Stop this process when its standard input closes, as it does even when the supervisor is killed."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def restart_process() -> None:
    """Replace this process with a fresh one of the same id, so that no service manager notices."""
    os.execv(sys.executable, sys.orig_argv)
