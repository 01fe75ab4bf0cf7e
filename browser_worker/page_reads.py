"""Describe what a page's scripts have learnt from anywhere but the bodies of their requests."""

from collections.abc import Iterable
from importlib.resources import files

import msgspec

WATCH_READS = files(__package__).joinpath("page_reads.js").read_text(encoding="utf-8")
"""This script must run in each frame before the page's own."""
REPORT_READS = "window.__pagebellReads"


class ReadValue(msgspec.Struct, frozen=True):
    """A time or a random value that a script has got."""

    value: str
    script: str | None = None
    """The address of the script, or of its document. It is empty for one that cannot write to the page."""
    sent: bool = False
    """It went into a request, as a cache buster does."""


class FrameReads(msgspec.Struct, frozen=True, rename="camel"):
    began: float
    """When the frame was opened, in milliseconds by the browser's clock."""
    channel: bool
    """It has opened a WebSocket or an event stream, or started a worker."""
    values: list[ReadValue]
    asked: list[str]
    """The addresses that it gave to `fetch` and XHR."""
    unread: list[str]
    """Those of them whose answers it has not looked at."""
    headers: list[str]
    """The names of the headers that it has looked up. `set-cookie` stands for `document.cookie`."""
    cookies: list[str]
    """What it last found there, as `name=value`, apart from the cookies that scripts have set."""
    takes_all_headers: bool = False
    """It has taken an answer's headers at once, as jQuery and axios do."""
    reads_comments: bool = False
    reads_clock: bool = False
    calendar_millis: float | None = None
    """For how long the hour or the day that it has looked up lasts."""
    next_date_millis: float | None = None
    """How far ahead the nearest date lies that it has built or parsed."""


def frame_reads(reports: Iterable[object]) -> list[FrameReads] | None:
    """Read what `REPORT_READS` gave in each frame, or return None if a frame gave something else."""
    try:
        return msgspec.convert(list(reports), list[FrameReads])
    except msgspec.ValidationError:
        return None
