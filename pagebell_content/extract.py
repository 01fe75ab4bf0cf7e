"""Turn a page into its text. This does no I/O, and a text never depends on the time."""

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.errors import CheckError, InvalidInputError, Retry
from pagebell_content.filters import apply_filters
from pagebell_content.formats.readers import read_content, sniff
from pagebell_content.formats.request import ReadRequest, SelectedContent
from pagebell_content.hashing import sha256
from pagebell_content.normalise import normalise, normalise_indented
from pagebell_content.options import ExtractOptions
from pagebell_content.page import MISSING, Page
from pagebell_content.pagination.joining import join_pages, without_pager

__all__ = ["EXTRACTOR", "MISSING", "ExtractedText", "extract", "normalise"]

EXTRACTOR = 4
"""Raise this whenever a page may give another text than before, so that the upgrade alerts nobody."""


class ExtractedText(Struct, frozen=True):
    text: str
    outer_html: str | None = None
    notes: tuple[str, ...] = ()
    """What the user should know about the text."""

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
        return replace(_canonical(page, request, options), outer_html=markup)
    contents = [read_content(each, replace(request, url=each.url)) for each in _pages(page, options)]
    tidy, texts = normalise_indented if contents[0].indented else normalise, []
    for content in contents:
        _require_matches(content, request, options.allow_missing)
        if found := [text for text in content.texts if text is not None]:
            texts.append(tidy("\n".join(found)))
    if not texts:
        return ExtractedText(MISSING)
    if not any(texts) and all(selector.is_whole_page for selector in request.selectors):
        raise _blank("the page has no text")
    text = join_pages(texts) if texts[1:] and sniff(page).name == "html" else "\n".join(texts)
    return ExtractedText(apply_filters(text, options, tidy), contents[0].markup)


def _pages(page: Page, options: ExtractOptions) -> list[Page]:
    if not options.next_page:
        return [page]
    addresses = {each.url for each in page.pages}
    return [without_pager(each, addresses) for each in page.pages[: options.max_pages]]


def _canonical(page: Page, request: ReadRequest, options: ExtractOptions) -> ExtractedText:
    """Return the text of a price or a list. Their readers are imported late, as few processes need them."""
    if options.price:
        from pagebell_content.price.text import price_text

        return ExtractedText(price_text(page, request, options, options.price))
    from pagebell_content.items.text import item_text, list_items

    try:
        items = list_items(page, options)
    except CheckError as error:
        if error.kind == "no_match" and options.allow_missing:
            return ExtractedText(MISSING)
        raise
    found = {name for item in items for name, _ in item.fields}
    notes = [
        f"no item has the field {name}" for name, _ in options.item_fields if items and name not in found
    ]
    return ExtractedText(item_text(items, options), notes=tuple(notes))


def _require_matches(content: SelectedContent, request: ReadRequest, allow_missing: bool) -> None:
    if None in content.texts and not allow_missing:
        raise request.selectors[content.texts.index(None)].no_match()
    if content.blank and not any(content.texts):
        raise _blank("the page has no text")


def _blank(message: str) -> CheckError:
    return CheckError("blank", message, Retry.TRANSIENT)
