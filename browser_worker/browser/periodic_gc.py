"""Playwright's objects form cycles, which keep the rendered page in memory.

Python starts a full collection by the number of objects and not by their size, so that would take a
thousand renders.
"""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS_BETWEEN = 30
"""Of rendering, summed over the tabs. Large pages take longer, so this bounds the bytes too."""


class PeriodicGc:
    def __init__(self) -> None:
        self._seconds = 0.0

    @contextmanager
    def of_render(self) -> Iterator[None]:
        if self._seconds >= SECONDS_BETWEEN:
            self._seconds = 0
            gc.collect()
        began = time.monotonic()
        try:
            yield
        finally:
            self._seconds += time.monotonic() - began
