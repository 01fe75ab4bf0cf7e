"""Use a page's fingerprint in place of parsing it, and take a new one where that is likely to pay."""

import contextlib

from msgspec.structs import replace

from pagebell_content.fingerprint import (
    PageFingerprint,
    can_have_fingerprint,
    has_fingerprint,
    take_fingerprint,
)
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.records.check import Check
from pagebell_core.runtime.extraction_pool import ExtractionPool

FREE_MISSES = 2
RETAKE_EVERY = 10
"""Taking a fingerprint costs as much as reading the page, so one that keeps missing is taken this seldom."""


async def matching_fingerprint(
    pool: ExtractionPool, check: Check, page: Page, stored: PageFingerprint | None
) -> PageFingerprint | None:
    """Return the fingerprint to keep if the page is sure to give the known text. Raises CheckError."""
    if stored is None or not stored.gaps or check.known is None:
        return None
    matches = await pool.scan(has_fingerprint, page, check.definition, check.known.text_hash, stored)
    return replace(stored, misses=0) if matches else None


async def next_fingerprint(
    pool: ExtractionPool, check: Check, page: Page, stored: PageFingerprint | None, text_hash: str
) -> PageFingerprint | None:
    """Return the fingerprint to keep after a page had to be read, and gave the text with this hash."""
    definition = check.definition
    is_html = 200 <= page.status < 300 and "html" in page.content_type.lower()
    if not is_html or definition.keep_pages or definition.has_effects or not can_have_fingerprint(definition):
        return None
    misses, taken = stored.misses + 1 if stored else 0, PageFingerprint()
    if misses <= FREE_MISSES or misses % RETAKE_EVERY == 0:
        with contextlib.suppress(CheckError):
            taken = await pool.run(take_fingerprint, page, definition, text_hash)
    return replace(taken, misses=misses)
