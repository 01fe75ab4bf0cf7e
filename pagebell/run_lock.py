"""The locks that let only one process serve a store without a broker. Each is freed when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from pagebell_content.hashing import fingerprint
from pagebell_core.errors import PagebellError
from pagebell_core.settings import Settings

WAIT_SECONDS = 1
"""How long to wait for the lock, since a command that tests it holds it for an instant."""


@contextmanager
def run_lock(settings: Settings) -> Iterator[None]:
    try:
        held = _lock(settings).acquire(timeout=WAIT_SECONDS)
    except Timeout:
        raise PagebellError(
            f"`pagebell run` is already running on {settings.home}; stop it, or set another PAGEBELL_HOME"
        ) from None
    with held:
        yield


@contextmanager
def cron_lock(settings: Settings, selection: object) -> Iterator[bool]:
    """Keep other runs off this selection of tasks. Yields False if an earlier run still has it."""
    lock = _lock(settings, f"due-{fingerprint(selection)}")
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        yield False
    else:
        with held:
            yield True


def is_locked(settings: Settings) -> bool:
    try:
        with _lock(settings).acquire(timeout=0.05, poll_interval=0.01):
            return False
    except Timeout:
        return True


def _lock(settings: Settings, purpose: str = "run") -> FileLock:
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    name = f"{purpose}-{fingerprint(settings.store)}.lock" if settings.store else f"{purpose}.lock"
    return FileLock(settings.home / name)
