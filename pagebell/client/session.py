"""Runs the store on a private event loop, so that the client works with or without the caller's own."""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

import structlog

from pagebell.adapters import open_store
from pagebell.operations.context import Context
from pagebell_core.errors import PagebellError
from pagebell_core.logs import configure_logs
from pagebell_core.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")


class StoreSession:
    def __init__(self, settings: Settings) -> None:
        if not structlog.is_configured():  # Left alone, it would write into the script's output.
            verbose = "log_level" in settings.model_fields_set
            configure_logs(settings.log_level if verbose else None, settings.log_format)
        self._loop = _Loop()
        try:
            self._context = Context(self._loop.run(open_store(settings)), settings)
        except BaseException:
            self._loop.stop()
            raise
        self._finalizer = weakref.finalize(self, self._loop.stop, self._context.store.close)
        # At exit no thread takes new work. Every write is on disk already.
        self._finalizer.atexit = False

    def run(
        self,
        call: Callable[Concatenate[Context, P], Coroutine[Any, Any, T]],
        *given: P.args,
        **named: P.kwargs,
    ) -> T:
        if not self._finalizer.alive:
            raise PagebellError("the client is closed; make a new one")
        return self._loop.run(call(self._context, *given, **named))

    def close(self) -> None:
        self._finalizer()


class _Loop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._last: Callable[[], Awaitable[None]] | None = None
        self._thread = threading.Thread(target=self._serve, name="pagebell", daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C.

    def stop(self, last: Callable[[], Awaitable[None]] | None = None) -> None:
        self._last = last
        self._loop.call_soon_threadsafe(self._loop.stop)
        if threading.current_thread() is not self._thread:  # The garbage collector may call from there.
            self._thread.join()

    def _serve(self) -> None:
        # Leaving a runner cancels what is still running, and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()
            if self._last is not None:
                self._loop.run_until_complete(self._last())
