"""Faults of Pagebell's own processes and their clocks."""

import contextlib
import os
import signal
from pathlib import Path

from pagebell_core.clock import HOUR, MINUTE, SECOND
from pagebell_core.runtime.role_loop import POLL_SECONDS, QUIET_POLLS
from tests.faults.supervisor import RoleProcess
from tests.faults.trial import require

SKEWS = {"ahead": 10 * MINUTE, "behind": -10 * MINUTE}


async def kill(role, trial):
    """Kill one process of the role, or all of them."""
    processes = trial.env.supervisor.of(role)
    trial.env.supervisor.kill(trial.rng.sample(processes, trial.rng.randint(1, len(processes))))


async def crash_after(point, trial):
    controls = trial.env.controls
    controls.arm(point)
    await trial.until(lambda: not controls.armed(point), "the crash point to be hit")


async def kill_chromium(trial):
    """Kill Chromium just after a fetch, while it waits for the page to settle."""
    pages = [page for page in trial.env.site.pages if page.engine == "browser"]
    before = sum(len(page.fetches) for page in pages)
    await trial.until(lambda: sum(len(page.fetches) for page in pages) > before, "the browser to fetch")
    killed = 0
    for process in trial.env.supervisor.of("worker", "run"):
        for pid, name in _descendants(process.pid, _processes()):
            if "chrom" in name or "headless" in name:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                    killed += 1
    require(killed, "no worker had a Chromium to kill")


def _processes():
    """List the id, parent and name of each process."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            name, _, rest = (folder / "stat").read_text(errors="replace").rpartition(")")
            found.append((int(folder.name), int(rest.split()[1]), name))
    return found


def _descendants(ancestor, processes):
    for pid, parent, name in processes:
        if parent == ancestor:
            yield pid, name
            yield from _descendants(pid, processes)


async def skew_workers(trial):
    """Replace the workers by two with wrong clocks, which stay through the faults that follow."""
    supervisor = trial.env.supervisor
    since = trial.env.controls.now()
    supervisor.remove_role("worker")
    supervisor.processes += [RoleProcess("worker", ("--name", name), skew) for name, skew in SKEWS.items()]

    async def both_found_changes():
        rows = [row for page in trial.env.site.pages for row in await trial.history(page)]
        return set(SKEWS) <= {r.pptr_id for r in rows if r.verdict == "changed" and r.begin_time > since}

    await trial.until(both_found_changes, "a change from each of the workers")


async def go_an_hour_without_workers(trial):
    """Stop all workers for an hour. The wrong clocks of the new ones must cause no second catch-up check."""
    env = trial.env
    env.supervisor.remove_role("worker")
    for _ in range(6):  # In steps, so that schedulers and reapers get many chances to pile up checks.
        await trial.keep_running(0.3)
        env.controls.advance_clocks(HOUR // 6)
    back = env.controls.now()
    name = f"back-{back}"
    # Real time does not jump: the savers would have lived through its last minutes. They take two quiet
    # waits to note that their queue is empty, which is what bounds the word of a worker's clock.
    await trial.keep_running(3 * QUIET_POLLS * POLL_SECONDS)
    env.supervisor.processes += [RoleProcess("worker", ("--name", name), skew) for skew in SKEWS.values()]
    await trial.until(
        lambda: all(row.begin_time > back for row in env.site.latest.values()), "checks on time again"
    )
    for page in env.site.pages:
        rows = [row for row in await trial.history(page) if row.pptr_id == name]
        # That bound is some seconds early, so a time at the very end of the hour may get its own check.
        late = [(back - row.begin_time) // SECOND for row in rows if row.begin_time < back - MINUTE]
        require(len(late) == 1, f"{page.name} had catch-up checks that were {late} seconds late")
