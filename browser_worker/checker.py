"""Run one check, and pack its outcome into a result."""

import time
import traceback

from browser_worker.check_run import CheckRun
from browser_worker.engines import Engines
from browser_worker.network.access import NetworkAccess
from browser_worker.network.memory import PageMemory
from browser_worker.strategies import read
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import CheckError, Retry, describe
from pagebell_core.logs import log
from pagebell_core.records.check import Check, Failure, Result, Success
from pagebell_core.settings import Settings


class CheckRunner:
    def __init__(
        self,
        browser_path: str | None,
        tabs: int,
        clock: Clock,
        settings: Settings | None = None,
        *,
        policy: AddressPolicy | None = None,
    ) -> None:
        """`policy`, if given, replaces the address policy of the settings."""
        self.tabs = tabs if browser_path else 0
        settings = settings or Settings()
        self._policy = policy or AddressPolicy.of(settings)
        self._engines = Engines(browser_path, tabs, clock, self._policy, settings.max_memory)
        self._memory = PageMemory()
        self._clock = clock

    async def run(self, check: Check, worker: str) -> Result:
        """Run a check. This never raises: any failure is in the result."""
        started_at, started = self._clock(), time.monotonic()
        access = NetworkAccess(check.trusted, self._policy, self._memory)
        run = CheckRun(check, access, self._engines)
        try:
            outcome = await outcome_of(run, access)
        finally:
            access.memory.release()
        return Result(
            ticket=check.ticket,
            outcome=outcome,
            worker=worker,
            engine=run.engine,
            started_at=started_at,
            duration=round((time.monotonic() - started) * SECOND),
        )

    async def close(self) -> None:
        await self._engines.close()


async def outcome_of(run: CheckRun, access: NetworkAccess) -> Success | Failure:
    try:
        await run.check_robots()
        return await read(run)
    except CheckError as error:
        _drop_frames(error)
        return _failure(error, access)
    except Exception as error:
        trace = access.scrub(traceback.format_exc())
        log.error("a check broke", check=run.check.ticket.check_id, exception=trace)
        _drop_frames(error)
        return _failure(CheckError("internal", f"the worker failed: {describe(error)}", Retry.SYSTEM), access)


def _drop_frames(error: BaseException | None) -> None:
    """Drop an error's tracebacks. They form cycles with their frames, which would keep the page in memory."""
    while error:
        error.__traceback__, error = None, error.__context__


def _failure(error: CheckError, access: NetworkAccess) -> Failure:
    # Before the message is cut to length, which could leave half of a secret.
    clean = CheckError(error.kind, access.scrub(str(error)), error.retry, error.retry_after)
    clean.screenshot, clean.page = error.screenshot, error.page
    return Failure.of(clean)
