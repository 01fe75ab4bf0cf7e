"""Judge for how long the same answers give the same text, where scripts use the clock or chance.

Nearly every library does both, and shows neither. So only the page's own code is taken at its word, while a
library is judged by the text and by the dates at hand.
"""

import re
import time
from collections.abc import Iterable, Sequence

from browser_worker.page_reads import FrameReads
from browser_worker.resources import Rendering, is_inert
from pagebell_content.formats.page_scripts import scripts_of
from pagebell_core.clock import DAY, SECOND

LIBRARY_BYTES = 32 * 1024
"""A script file of this size is taken for a library, or for a bundle that holds one."""

_FIGURE = re.compile(rb"\d[\d.,]*+")
_EPOCH = re.compile(rb"(?<![\d.])\d{10}(?=(?:\d{3})?(?!\d))")


def lifetime_of(rendering: Rendering, reads: Sequence[FrameReads]) -> int:
    """Return the milliseconds after which the clock may alter the text, which is a day at most."""
    scripts = [each for each in rendering.resources if each.kind == "script" and each.body]
    libraries = {each.url for each in scripts if len(each.body or b"") >= LIBRARY_BYTES or is_inert(each)}
    values = (value for frame in reads for value in frame.values)
    if any(each.script and each.script not in libraries and not each.sent for each in values):
        return 0
    ends = [DAY, *(frame.calendar_millis or DAY for frame in reads)]
    if any(frame.reads_clock for frame in reads):
        data = [scripts_of(rendering.document), rendering.served_text.encode(errors="replace")]
        data += [
            each.body
            for each in rendering.resources
            if each.body and (each.kind != "script" or len(each.body) < LIBRARY_BYTES)
        ]
        year = b"%d" % time.gmtime(reads[0].began / SECOND).tm_year
        if _has_computed_figures(rendering.text, [year, *data]):
            return 0
        ahead = (int(found) * SECOND - reads[0].began for body in data for found in _EPOCH.findall(body))
        ends += [max(each, 0) for each in ahead if each > -SECOND]
        ends += [frame.next_date_millis or DAY for frame in reads]
    return int(min(ends))


def _has_computed_figures(text: str, data: Iterable[bytes]) -> bool:
    """Tell whether the text has a figure that no data holds in any format, as in "5 minutes ago"."""
    figures = {_digits(each) for each in _FIGURE.findall(text.encode(errors="replace"))}
    for body in data:
        for figure in set(_FIGURE.findall(body)) if figures else ():
            figures -= {_digits(figure), *map(_digits, figure.split(b","))}
    return bool(figures)


def _digits(figure: bytes) -> bytes:
    return figure.translate(None, b".,").strip(b"0")
