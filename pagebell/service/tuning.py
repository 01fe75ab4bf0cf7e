"""Settings of the interpreter and the operating system that suit a service."""

import contextlib
import gc
import resource

YOUNG_OBJECTS = 10_000
"""Checks in hand keep thousands alive, which the collector would walk again and again at its usual 700."""
OPEN_FILES = 10_240
"""The most that macOS grants."""


def tune_process() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # Each check holds a connection, which then stays open for the site's next one.
    if soft != resource.RLIM_INFINITY and soft < OPEN_FILES:
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
