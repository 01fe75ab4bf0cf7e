"""Read the text of a Word file, by way of the HTML that mammoth makes of it."""

import re
from collections.abc import Iterator

import mammoth
from lxml import etree

from pagebell_content.errors import CheckError
from pagebell_content.formats.html import fragment_text
from pagebell_content.formats.office import BY_HASH, packed, reporting_damage, xml_parts
from pagebell_content.formats.request import ReadRequest
from pagebell_content.limits import MAX_WORD_MIB, MAX_WORD_PARAGRAPHS, SizeBudget

_PARAGRAPH = re.compile(rb"<w:p[ />]")
_MARGIN = re.compile(r"word/(?:header|footer)\d*\.xml")
_EDGE_OF_CELL = re.compile(r"(<t[dh][^<>]*>)<p>|</p>(?=</t[dh]>)")


def word_text(body: bytes, request: ReadRequest) -> str:
    """Return the body with its notes, and then the headers and footers."""
    with reporting_damage("Word file"):
        if not (parts := xml_parts(body, "Word file", "word/", MAX_WORD_MIB)):
            return ""
        if sum(len(_PARAGRAPH.findall(part)) for part in parts.values()) > MAX_WORD_PARAGRAPHS:
            message = f"the Word file has more than {MAX_WORD_PARAGRAPHS:,} paragraphs; {BY_HASH}"
            raise CheckError("too_large", message)
        markup = mammoth.convert_to_html(
            packed(parts),
            convert_image=mammoth.images.img_element(lambda _: {}),
            include_embedded_style_map=False,
            external_file_access=False,
        ).value
        margins = [line for name in sorted(parts) if _MARGIN.fullmatch(name) for line in _lines(parts[name])]
    # Each cell holds paragraphs, which would break its row into lines.
    text = fragment_text(_EDGE_OF_CELL.sub(r"\1", markup), request)
    return SizeBudget().take("\n".join([text, *dict.fromkeys(margins)])) if text.strip() else ""


def _lines(part: bytes) -> Iterator[str]:
    for paragraph in etree.fromstring(part).iter("{*}p"):
        pieces = paragraph.xpath("(* | */*)/*[local-name() = 't' or local-name() = 'tab']")
        yield "".join(each.text or " " for each in pieces)  # type: ignore[union-attr]
