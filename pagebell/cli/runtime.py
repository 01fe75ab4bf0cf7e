"""Runs a command's coroutine in the event loop, with the settings loaded and the store open."""

import contextlib
import functools
import inspect
import io
import resource
import sys
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Concatenate, TypeVar

import uvloop

from pagebell.operations.context import Context, open_context
from pagebell_core.logs import configure_logs
from pagebell_core.settings import Settings, load_settings

OPEN_FILES = 10_240
"""The most that macOS grants."""
SOME_FAILED = 2
T = TypeVar("T")


def with_settings(work: Callable[[Settings], Coroutine[Any, Any, T]], service: bool = False) -> T:
    """Load the settings and run the work. Only a service logs without PAGEBELL_LOG_LEVEL being set."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A question mark for each character that the locale lacks.
    _allow_open_files()
    settings = load_settings()
    verbose = service or "log_level" in settings.model_fields_set
    configure_logs(settings.log_level if verbose else None, settings.log_format)
    return uvloop.run(work(settings))


def with_context(work: Callable[[Context], Awaitable[T]]) -> T:
    async def in_context(settings: Settings) -> T:
        async with open_context(settings) as context:
            return await work(context)

    return with_settings(in_context)


def store_command(command: Callable[Concatenate[Context, ...], Awaitable[T]]) -> Callable[..., T]:
    """Turn a coroutine into a command that opens the store and passes the context as the first argument."""

    @functools.wraps(command)
    def run(*arguments: Any, **options: Any) -> T:
        return with_context(lambda context: command(context, *arguments, **options))

    _, *parameters = inspect.signature(command).parameters.values()
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def _allow_open_files() -> None:
    """Raise the limit on open files to suit many checks at once."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # Each check holds a connection, which then stays open for the site's next one.
    if soft != resource.RLIM_INFINITY and soft < OPEN_FILES:
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
