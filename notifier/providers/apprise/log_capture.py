"""Apprise tells why it failed only in its log, next to tokens. So that log ends here."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MAX_COMPLAINTS = 3

_NETWORK_CAUSE = re.compile(r"(?<=\d\] )[A-Z][a-z ]+|(?:Read )?timed out|certificate verify failed")
_heard: ContextVar[list[str]] = ContextVar("complaints")


class _Listener(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        heard = _heard.get(None)
        if heard is None or len(heard) >= MAX_COMPLAINTS:
            return
        if record.levelno >= logging.WARNING:
            heard.append(record.getMessage().rstrip("."))
        elif str(record.msg).startswith("Socket Exception"):
            heard.extend(_NETWORK_CAUSE.findall(record.getMessage())[:1])


@contextmanager
def listening() -> Iterator[list[str]]:
    """What Apprise complains of in this thread."""
    heard: list[str] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


_logger = logging.getLogger("apprise")
_logger.addHandler(_Listener())
_logger.setLevel(logging.DEBUG)
_logger.propagate = False
