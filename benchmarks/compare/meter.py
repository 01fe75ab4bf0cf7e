"""CPU time and memory of processes, with all that they start."""

import contextlib
import os
import resource
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import psutil
from msgspec import Struct, field

SAMPLE_SECONDS = 0.25


class BenchmarkError(Exception):
    """A run did not do the work that its figure would claim."""


class Pass(Struct, frozen=True):
    """One check of every task."""

    checks: int
    cpu_seconds: float
    seconds: float
    peak_mb: float
    shares: Mapping[str, float] = field(default_factory=dict)
    """The CPU seconds by process, where there are several."""

    @property
    def cpu_ms(self) -> float:
        return 1000 * self.cpu_seconds / self.checks

    @property
    def rate(self) -> float:
        return self.checks / self.seconds


def cpu_seconds(roots: Iterable[int]) -> float:
    """Sum the CPU time. Children that have ended count through the parent that waited for them."""
    return sum(_of_each(roots, lambda process: sum(process.cpu_times()[:4])))


def megabytes(roots: Iterable[int]) -> float:
    """Sum the resident memory, with shared pages split among their processes."""
    return sum(_of_each(roots, lambda process: process.memory_full_info().pss)) / 1e6


def resident_megabytes(pid: int) -> float:
    return float(psutil.Process(pid).memory_info().rss / 1e6)


def _of_each(roots: Iterable[int], read: Callable[[psutil.Process], float]) -> Iterator[float]:
    for root in roots:
        with contextlib.suppress(psutil.Error):
            for process in [parent := psutil.Process(root), *parent.children(recursive=True)]:
                with contextlib.suppress(psutil.Error):
                    yield read(process)


@contextlib.contextmanager
def sampling(read: Callable[[], float], every: float = SAMPLE_SECONDS) -> Iterator[list[float]]:
    samples, done = [read()], threading.Event()

    def sample() -> None:
        while not done.wait(every):
            samples.append(read())

    (thread := threading.Thread(target=sample)).start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def run_once(
    command: Sequence[object], checks: int, folder: Path, variables: Mapping[str, str] = {}
) -> tuple[Pass, str]:
    """Measure a command that makes one pass and ends, and also return what it printed."""
    before, started = _reaped_cpu(), time.monotonic()
    with (
        started_process(command, folder, variables, "pass.log") as process,
        sampling(lambda: megabytes([process.pid])) as memory,
    ):
        code = process.wait()
    measured = Pass(checks, _reaped_cpu() - before, time.monotonic() - started, max(memory))
    output = (folder / "pass.log").read_text()
    if code:
        raise BenchmarkError(f"{command[0]} ended with {code}:\n{output[-2000:]}")
    return measured, output


def _reaped_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@contextlib.contextmanager
def started_process(
    command: Sequence[object], folder: Path, variables: Mapping[str, str], log: str
) -> Iterator[subprocess.Popen[bytes]]:
    unwanted = ("PAGEBELL_", "PYTHONDONTWRITEBYTECODE")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(unwanted) or name.lower().endswith("_proxy"))
    }
    with (folder / log).open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env={**inherited, **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def wait_until(condition: Callable[[], object], what: str, seconds: float = 900, every: float = 0.1) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise BenchmarkError(f"gave up waiting for {what}")
        time.sleep(every)


def sleep_until(instant: float) -> None:
    time.sleep(max(instant - time.time(), 0))
