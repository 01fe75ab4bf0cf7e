"""Structured logs on standard error, with credentials masked."""

import contextlib
import logging
import sys

from pagebell_core.masking import mask_urls

# Where it finds rich, structlog loads 4 MB of it, for a style of traceback that is never used here.
_rich = sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
try:
    import structlog
    from structlog.typing import EventDict, FilteringBoundLogger, Processor
finally:
    if not _rich:
        del sys.modules["rich"]

log: FilteringBoundLogger = structlog.get_logger()


class _Logger:
    def _write(self, line: str) -> None:
        # A full disk or a closed pipe must not end a process that could go on.
        with contextlib.suppress(OSError, ValueError):
            print(line, file=sys.stderr, flush=True)

    debug = info = warning = error = critical = _write


def configure_logs(level: str, style: str) -> None:
    renderer: Processor = (
        structlog.processors.JSONRenderer()
        if style == "json"
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), sort_keys=False, exception_formatter=structlog.dev.plain_traceback
        )
    )
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(
                fmt="iso" if style == "json" else "%Y-%m-%d %H:%M:%S", utc=style == "json"
            ),
            structlog.processors.format_exc_info,
            _mask,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda: _Logger(),
    )
    # The drivers log every lost connection with a traceback; the adapters report it in one line.
    for library in ("aiormq", "aio_pika", "pymongo"):
        logging.getLogger(library).setLevel(logging.CRITICAL)


def _mask(_logger: object, _level: str, event: EventDict) -> EventDict:
    return {name: mask_urls(value) if isinstance(value, str) else value for name, value in event.items()}
