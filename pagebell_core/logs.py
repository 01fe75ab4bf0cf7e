"""Write structured logs to standard error, with credentials masked."""

import contextlib
import importlib
import logging
import sys
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from pagebell_core.masking import mask_urls

if TYPE_CHECKING:
    from structlog.typing import EventDict, FilteringBoundLogger, Processor

_LEVELS = {name.lower(): number for name, number in logging.getLevelNamesMapping().items()}


class _Log:
    """Imports structlog at the first message, which most commands never log."""

    min_level = logging.NOTSET
    """Messages below this level are dropped before a logger is bound."""

    def __getattr__(self, level: str) -> object:
        enabled = _LEVELS.get(level, logging.ERROR) >= self.min_level
        return getattr(_structlog().get_logger(), level) if enabled else _discard


log = cast("FilteringBoundLogger", _Log())


def _discard(*_: object, **__: object) -> None:
    return None


@cache
def _structlog() -> Any:
    # Where Rich can be imported, structlog loads it and Pygments for tracebacks that we keep plain.
    hidden = "rich" not in sys.modules
    if hidden:
        sys.modules["rich"] = cast(Any, None)
    try:
        return importlib.import_module("structlog")
    finally:
        if hidden:
            del sys.modules["rich"]


class _Logger:
    def _write(self, line: str) -> None:
        # A full disk or a closed pipe must not end a process that could go on.
        with contextlib.suppress(OSError, ValueError):
            print(line, file=sys.stderr, flush=True)

    debug = info = warning = error = critical = _write


def configure_logs(level: str | None, style: str) -> None:
    """Set the level and the style, `text` or `json`. With no level, nothing is logged."""
    # The drivers log every lost connection with a traceback; the adapters report it in one line.
    for library in ("aiormq", "aio_pika", "pymongo"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    _Log.min_level = logging.CRITICAL + 1 if level is None else _LEVELS[level.lower()]
    if level is None:
        return
    structlog, is_json = _structlog(), style == "json"
    renderer: Processor = (
        structlog.processors.JSONRenderer()
        if is_json
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), sort_keys=False, exception_formatter=structlog.dev.plain_traceback
        )
    )
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso" if is_json else "%Y-%m-%d %H:%M:%S", utc=is_json),
            structlog.processors.format_exc_info,
            _mask,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda: _Logger(),
    )


def _mask(_logger: object, _level: str, event: "EventDict") -> "EventDict":
    return {name: mask_urls(value) if isinstance(value, str) else value for name, value in event.items()}
