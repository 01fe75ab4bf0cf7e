"""Build a check's outcome, and the hash by which the next check recognises its body."""

import xxhash
from msgspec import Struct
from msgspec.structs import replace

from browser_worker.network.limits import MAX_RESULT_BYTES
from pagebell_content.extract import EXTRACTOR, ExtractedText
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.records.check import KnownText, Success, Validators
from pagebell_core.records.compression import compress
from pagebell_core.records.history import clip


class HttpOutcome(Struct, frozen=True):
    """The result of fetching a page by plain HTTP."""

    outcome: Success | CheckError
    static: bool | None = None
    """Whether no script can change the page's text, or None if no page arrived."""
    new_scripts: bool = False
    """Whether the page has scripts other than those that the browser last ran."""

    def unwrap(self) -> Success:
        """Return the success, or raise the error."""
        if isinstance(self.outcome, CheckError):
            raise self.outcome
        return self.outcome


def success_of(extracted: ExtractedText, page: Page | None, baseline: KnownText | None) -> Success:
    """Build a check's outcome, which carries the text and the page only if the text is not the baseline's."""
    success = Success(text_hash=extracted.text_hash, length=len(extracted.text), extractor=EXTRACTOR)
    if baseline and (baseline.text_hash, baseline.extractor) == (success.text_hash, EXTRACTOR):
        return success
    text, packed_page = compress(extracted.text.encode()), page and compress(page.pack())
    if len(text) > MAX_RESULT_BYTES:
        raise CheckError("too_large", "the text is larger than 8 MiB compressed; use a narrower selector")
    return replace(
        success,
        text=text,
        page=packed_page if packed_page and len(text) + len(packed_page) <= MAX_RESULT_BYTES else None,
        outer_html=extracted.outer_html and clip(extracted.outer_html),
    )


# This suffix of `body_hash` tells an unchanged static page from one that is due to be rendered again.
_STATIC = "/static"


def hash_of(page: Page) -> str:
    """Hash everything that a text depends on: the same bytes read differently under another charset or URL.

    It need not resist forgery: a site that wants to hide a change can simply not serve it.
    """
    digest = xxhash.xxh3_128(repr((page.status, page.content_type, page.url)).encode())
    digest.update(page.body)
    for each in page.following:
        digest.update(hash_of(each).encode())
    return digest.hexdigest()


def with_static_flag(validators: Validators, static: bool) -> Validators:
    return replace(validators, body_hash=validators.body_hash + _STATIC) if static else validators


def was_static(validators: Validators | None) -> bool:
    return validators is not None and validators.body_hash.endswith(_STATIC)
