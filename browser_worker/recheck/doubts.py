"""Tell whether a rendered text may depend on anything but the answers that a later check compares.

Such a page is still rendered whenever the scheduler has time to spare, so a needless doubt costs little.
"""

import re
from collections.abc import Sequence

from browser_worker.page_reads import FrameReads
from browser_worker.recheck.tokens import SplitDocument
from browser_worker.resources import Rendering
from pagebell_content.formats.page_scripts import scripts_of

# A time is made of digits, and the parts of a signed token are joined by dots.
_RANDOM = re.compile(rb"(?=.*[a-zA-SU-Y])[\w+/%-]+")
_TOKEN_ATTRIBUTE = rb"""(?:nonce|content|value)=["']?"""


def has_other_inputs(rendering: Rendering, reads: Sequence[FrameReads], document: SplitDocument) -> bool:
    """Tell whether scripts have met the clock, chance, a failed request, or a part that is not compared."""
    if any(frame.values or frame.takes_all_headers or frame.reads_comments for frame in reads):
        return True
    # A frame that has been removed no longer tells what its scripts have read.
    frames = sum(each.kind == "frame" for each in rendering.resources)
    if frames >= len(reads) or any(each.problem for each in rendering.resources):
        return True
    scripts = scripts_of(rendering.document)
    return b"<!--" in scripts or not all(
        _is_harmless(each, rendering.document, scripts) for each in document.tokens
    )


def _is_harmless(token: bytes, document: bytes, scripts: bytes) -> bool:
    """Tell whether a token looks random, and stands only where a nonce or a form's token does."""
    places = len(re.findall(_TOKEN_ATTRIBUTE + re.escape(token), document))
    return 0 < places == document.count(token) and token not in scripts and bool(_RANDOM.fullmatch(token))
