"""Structured logs on standard error, with credentials masked."""

import logging
import sys

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

from pagebell_core.masking import mask_urls

log: FilteringBoundLogger = structlog.get_logger()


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
        logger_factory=lambda: structlog.WriteLogger(sys.stderr),
    )
    # The drivers log every lost connection with a traceback; the adapters report it in one line.
    for library in ("aiormq", "aio_pika", "pymongo"):
        logging.getLogger(library).setLevel(logging.CRITICAL)


def _mask(_logger: object, _level: str, event: EventDict) -> EventDict:
    return {name: mask_urls(value) if isinstance(value, str) else value for name, value in event.items()}
