"""The locks that let only one process serve a store without a broker. Each is freed when its process dies."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from pagebell_content.hashing import fingerprint
from pagebell_core.errors import PagebellError
from pagebell_core.settings import Settings

WAIT_SECONDS = 1
"""How long to wait for the lock, since a command that tests it holds it for an instant."""


@contextmanager
def run_lock(settings: Settings) -> Iterator[None]:
    with _lock(settings, "run", WAIT_SECONDS) as is_held:
        if not is_held:
            raise PagebellError(
                f"`pagebell run` is already running on {settings.home}; stop it, or set another PAGEBELL_HOME"
            )
        yield


def cron_lock(settings: Settings, selection: object) -> AbstractContextManager[bool]:
    """Keep other runs off this selection of tasks. Yields False if an earlier run still has it."""
    return _lock(settings, f"due-{fingerprint(selection)}", 0)


def is_locked(settings: Settings) -> bool:
    with _lock(settings, "run", 0.05) as is_held:
        return not is_held


@contextmanager
def _lock(settings: Settings, purpose: str, seconds: float) -> Iterator[bool]:
    """Try for so long to get the lock, and yield whether this process holds it."""
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    name = f"{purpose}-{fingerprint(settings.store)}.lock" if settings.store else f"{purpose}.lock"
    deadline = time.monotonic() + seconds
    with (settings.home / name).open("ab") as file:
        while not (is_held := _try_lock(file.fileno())) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield is_held


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
