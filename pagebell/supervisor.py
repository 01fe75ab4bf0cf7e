"""`worker --processes N`: keeps N worker processes running, and replaces those that die."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Sequence

from pagebell_core.logs import log
from pagebell_core.shift import OUTAGE_PAUSE_SECONDS, Shift


async def supervise(arguments: Sequence[str], processes: int) -> None:
    shift = Shift()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, shift.stop)
    await asyncio.gather(*(_keep_one(arguments, shift) for _ in range(processes)))


async def _keep_one(arguments: Sequence[str], shift: Shift) -> None:
    while not shift.over:
        # -P keeps a folder named `scheduler` or `notifier` in the working directory from being imported.
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "pagebell", *arguments, "--supervised", stdin=asyncio.subprocess.PIPE
        )
        assert child.stdin is not None
        waits = [asyncio.ensure_future(child.wait()), asyncio.ensure_future(shift.wait())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        waits[1].cancel()
        child.stdin.close()
        code = await waits[0]
        if not shift.over:
            log.warning("a worker process ended and is replaced", pid=child.pid, code=code)
            await shift.pause(OUTAGE_PAUSE_SECONDS)


def stop_with_supervisor() -> None:
    """Stop this process when its standard input closes, as it does even when the supervisor is killed."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
