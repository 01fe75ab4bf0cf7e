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
_WITHOUT_MEANING = re.compile(rb"(?=.*[a-zA-SU-Y])[\w+/%-]+")


def has_other_inputs(rendering: Rendering, reads: Sequence[FrameReads], document: SplitDocument) -> bool:
    """Tell whether scripts have met the clock, chance, a failed request, or a part that is not compared."""
    if any(frame.values or frame.takes_all_headers or frame.reads_comments for frame in reads):
        return True
    if any(each.problem for each in rendering.resources):
        return True
    scripts = scripts_of(rendering.document) if document.tokens else b""
    return any(each in scripts or not _WITHOUT_MEANING.fullmatch(each) for each in document.tokens)
