"""Turn a page into its text. This does no I/O, and a text never depends on the time."""

from msgspec import Struct

from pagebell_content.errors import CheckError, InvalidInputError, Retry
from pagebell_content.filters import apply_filters
from pagebell_content.formats.readers import read_content
from pagebell_content.formats.request import ReadRequest, SelectedContent
from pagebell_content.hashing import sha256
from pagebell_content.normalise import normalise, normalise_indented
from pagebell_content.options import ExtractOptions
from pagebell_content.page import MISSING, Page

__all__ = ["EXTRACTOR", "MISSING", "ExtractedText", "extract", "normalise"]

EXTRACTOR = 4
"""Raise this whenever a page may give another text than before, so that the upgrade alerts nobody."""


class ExtractedText(Struct, frozen=True):
    text: str
    outer_html: str | None = None

    @property
    def text_hash(self) -> str:
        return sha256(self.text.encode())


def extract(page: Page, options: ExtractOptions) -> ExtractedText:
    """Return the text that the options watch. Raise CheckError, and nothing else, if there is none."""
    if not 200 <= page.status < 300:
        # Error pages carry request ids and times. The status is the content.
        return ExtractedText(f"HTTP status {page.status}")
    if not page.body or page.body.isspace():
        raise _blank("the page is empty")
    try:
        return _read(page, options)
    except CheckError as error:
        # A chart or a photo is enough to watch, but an empty answer is not.
        if error.kind == "blank" and options.allows_blank and b"<body></body>" not in page.body:
            return ExtractedText("")
        raise
    except InvalidInputError as error:
        raise CheckError("bad_selector", str(error)) from None
    except MemoryError:
        raise CheckError("too_large", "the page needs more memory than the worker has") from None


def _read(page: Page, options: ExtractOptions) -> ExtractedText:
    request = ReadRequest.of(options, page.url)
    if options.kind != "text":
        markup = read_content(page, request).markup if request.keep_markup and request.selectors else None
        return ExtractedText(_canonical(page, request, options), markup)
    content = read_content(page, request)
    _require_matches(content, request, options.allow_missing)
    found = [text for text in content.texts if text is not None]
    if not found:
        return ExtractedText(MISSING)
    tidy = normalise_indented if content.indented else normalise
    text = tidy("\n".join(found))
    if not text and all(selector.is_whole_page for selector in request.selectors):
        raise _blank("the page has no text")
    return ExtractedText(apply_filters(text, options, tidy), content.markup)


def _canonical(page: Page, request: ReadRequest, options: ExtractOptions) -> str:
    """Return the text of a price or a list. Their readers are imported late, as few processes need them."""
    if options.price:
        from pagebell_content.price.text import price_text

        return price_text(page, request, options, options.price)
    from pagebell_content.items.text import item_text

    try:
        return item_text(page, request, options, options.items or "")
    except CheckError as error:
        if error.kind == "no_match" and options.allow_missing:
            return MISSING
        raise


def _require_matches(content: SelectedContent, request: ReadRequest, allow_missing: bool) -> None:
    if None in content.texts and not allow_missing:
        raise request.selectors[content.texts.index(None)].no_match()
    if content.blank and not any(content.texts):
        raise _blank("the page has no text")


def _blank(message: str) -> CheckError:
    return CheckError("blank", message, Retry.TRANSIENT)
