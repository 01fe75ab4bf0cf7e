"""From a fetched page to what a result says about it."""

from browser_worker.limits import MAX_RESULT_BYTES
from pagebell_core.compression import compress
from pagebell_core.copying import replace
from pagebell_core.errors import CheckError
from pagebell_core.models.check import Known, Page, Reading
from pagebell_core.models.history import clip
from pagebell_core.text.extract import EXTRACTOR, Extract


def reading_of(found: Extract, page: Page | None, known: Known | None) -> Reading:
    reading = Reading(text_hash=found.text_hash, length=len(found.text), extractor=EXTRACTOR)
    if known and (known.text_hash, known.extractor) == (reading.text_hash, EXTRACTOR):
        return reading
    text, packed_page = compress(found.text.encode()), page and compress(page.pack())
    if len(text) > MAX_RESULT_BYTES:
        raise CheckError("too_large", "the text is larger than 8 MiB compressed; use a narrower selector")
    return replace(
        reading,
        text=text,
        page=packed_page if packed_page and len(text) + len(packed_page) <= MAX_RESULT_BYTES else None,
        outer_html=found.outer_html and clip(found.outer_html),
    )
