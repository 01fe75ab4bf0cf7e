"""Recognise a page whose bytes are new and whose text is not, without parsing it.

A gap is the inside of a comment, script, style sheet or attribute value that the text does not depend on.
That is proved once, by parsing the page with a marker in each gap and finding every marker where no reader
looks. A fingerprint says where the gaps are, and has the hash of all the rest. No gap can hold its own end,
so every page that differs only in its gaps gives the same tree around them, and the same text.

A reader that starts to look at one of these places needs a rule here, and a trap in this module's tests.
"""

import re
from collections.abc import Iterator
from itertools import islice

import msgspec
import xxhash

from pagebell_content.errors import CheckError
from pagebell_content.formats.decoding import is_utf8
from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.html_labels import is_wordless
from pagebell_content.formats.html_limits import FORMATTING
from pagebell_content.formats.html_styles import striking_sheets
from pagebell_content.formats.html_writer import IMAGE_SOURCES, OPENER_TARGETS
from pagebell_content.formats.readers import SniffedPage, sniff
from pagebell_content.formats.request import ReadRequest
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page
from pagebell_content.record import Record
from pagebell_content.selectors.links import unmask_mail

MAX_GAPS = 1000
MAX_PARSES = 3

# A script starts with a visible character, since an empty one would let the icon around it show its label.
# After `<!--`, a `<script` would keep the next `</script>` from ending it. No pattern fails once it is begun.
_COMMENT = rb"(?!-?>)[^-]*+(?:-(?!-!?>)[^-]*+|(?!))*+"
_SCRIPT = (
    rb"(?=\s*+(?!</(?i:script))[!-~])"
    rb"[^<]*+(?:<(?!!--|/(?i:script))[^<]*+|(?!))*+(?:<(?!/?(?i:script))[^<]*+|(?!))*+"
)
_NOSCRIPT, _STYLE = (
    rb"(?=\s*+(?!</(?i:TAG))[!-~])[^<]*+(?:<(?!/(?i:TAG))[^<]*+|(?!))*+".replace(b"TAG", tag)
    for tag in (b"noscript", b"style")
)
_RAW_PATTERNS = _COMMENT, _SCRIPT, _NOSCRIPT, _STYLE
_RAW_TEXT = re.compile(
    rb"<(?:!--(%s)|script(?:\s[^<>]*+)?>(%s)|noscript>(%s)|style(?:\s[^<>]*+)?>(%s))" % _RAW_PATTERNS
)
_KINDS = [re.compile(each).match for each in (rb'[^"]*+', *_RAW_PATTERNS, rb"[^']*+", rb"[0-9a-f]++")]
"""What a gap of each kind may hold. Kinds 1 to 4 are the groups of `_RAW_TEXT`, and the others are values."""
_DOUBLE_QUOTED, _COMMENTED, _SHEET, _SINGLE_QUOTED, _MASKED_MAIL = 0, 1, 4, 5, 6
_STRIKING = b"line-through"
"""The text depends on a style sheet only if it has this word."""
_VALUE_WITH_DIGIT = re.compile(
    # A link without a query or a fragment seldom holds a token, and pages have hundreds of them.
    rb"""=(?<!class=)(?<!style=)(?<!width=)(?<!eight=)(?!(?<=href=)["'][^"'?#;]*+["'])"""
    rb"""(?:"[^"\d]*+\d[^"]*+"|'[^'\d]*+\d[^']*+')"""
)
_UNREAD_NAME = re.compile(
    rb"action|content|for|href|id|integrity|name|nonce|src|srcset|value|on[a-z]+|data-(?!pagebell)[a-z\d_-]+"
    rb"|aria-(?:controls|describedby|labelledby)"
)
"""The attributes whose values the readers look at only where `_names_read` and `_unread` say."""
_ASKS_FOR_MORE = re.compile(r":(?:empty|blank)|contains|\[.*\\|:[\w-]*\\", re.S)
"""Finds the CSS that looks into scripts, or that may spell a name with an escape."""

# A marker starts with an escaped quote, which shows how the parser took it: raw text keeps it as it is, other
# text holds a bare quote, and only the value of an attribute is serialised with `&quot;`.
_MARKER = "pagebell-gap-"
_WRITTEN_MARKER = f"&#34;{_MARKER}%d".encode()
_RAW_MARKER = re.compile(rf"&#34;{_MARKER}(\d+)")
_VALUE_MARKER = re.compile(rf'="&quot;{_MARKER}(\d+)"')
_ANY_MARKER = re.compile(rf"{_MARKER}(\d+)")

_Gaps = dict[int, tuple[int, int, str]]
"""By the start of each gap, in order: its end, its kind, and the name of its attribute if it is a value."""


class PageFingerprint(Record, frozen=True, kw_only=True):
    digest: bytes = b""
    """The hash of what lies around the gaps, of the task's options, and of the text that they gave."""
    gaps: bytes = b""
    """In MessagePack, a number for each gap: eight times its distance from the last one, plus its kind."""
    misses: int = 0
    """How many new bodies in a row had to be parsed."""


def can_have_fingerprint(options: ExtractOptions) -> bool:
    """Return whether the task reads nothing but the text of elements that it picks by plain CSS."""
    if options.kind != "text" or options.output == "source" or options.next_page or options.allows_blank:
        return False
    request = ReadRequest.of(options, "")
    return not any(
        each.language != "css" or each.attribute or _ASKS_FOR_MORE.search(each.query.lower())
        for each in request.selectors + request.remove
    )


def take_fingerprint(page: Page, options: ExtractOptions, text_hash: str) -> PageFingerprint:
    """Return the fingerprint of a page that gave this text. It is empty if no gap can be proved."""
    is_html = 200 <= page.status < 300 and sniff(page).name == "html"
    if not is_html or not can_have_fingerprint(options) or _MARKER.encode() in (markup := _markup_of(page)):
        return PageFingerprint()
    numbers, position = [], 0
    for start, (end, kind, _) in _proved_gaps(markup, ReadRequest.of(options, page.url)).items():
        numbers.append((start - position) * 8 + kind)
        position = end
    if not numbers or not (digest := _digest(page, options, text_hash, numbers)):
        return PageFingerprint()
    return PageFingerprint(digest=digest, gaps=msgspec.msgpack.encode(numbers))


def has_fingerprint(page: Page, options: ExtractOptions, text_hash: str, known: PageFingerprint) -> bool:
    """Return True only if the page gives the text with this hash."""
    if not known.gaps:
        return False
    return _digest(page, options, text_hash, msgspec.msgpack.decode(known.gaps)) == known.digest


def _markup_of(page: Page) -> bytes:
    """Return what the parser gets, in UTF-8."""
    if "xml" not in page.content_type.lower() and is_utf8(page.body, page.content_type):
        return page.body
    return SniffedPage(page).html.encode(errors="ignore")


def _digest(page: Page, options: ExtractOptions, text_hash: str, numbers: list[int]) -> bytes | None:
    context = page.status, page.content_type, page.url, options.pack(), text_hash
    markup, kept, position = _markup_of(page), [repr(context).encode()], 0
    for number in numbers:
        start = position + (number >> 3)
        kept.append(markup[position:start])
        gap = _KINDS[kind := number & 7](markup, start)
        if gap is None or (kind == _SHEET and _STRIKING in gap[0]):
            return None
        if kind == _MASKED_MAIL:  # The mask is new at each request, and the text has the address.
            kept.append(msgspec.msgpack.encode(unmask_mail(gap[0].decode())))
        position = gap.end()
    return xxhash.xxh3_128_digest(b"".join([*kept, markup[position:]]))


def _candidates(markup: bytes, names_read: set[str]) -> Iterator[tuple[int, tuple[int, int, str]]]:
    """Yield what looks like a comment, a script, or the value of an unread attribute that may be a token."""
    position, names = 0, dict[bytes, str]()
    for raw in [*islice(_RAW_TEXT.finditer(markup), MAX_GAPS), None]:
        start, end = raw.span(raw.lastindex or 0) if raw else (len(markup), 0)
        for value in _VALUE_WITH_DIGIT.finditer(markup, position, start):
            sign = value.start()
            written = markup[max(sign - 100, 0) : sign].rpartition(b" ")[2]
            if (name := names.get(written)) is None:
                found = _UNREAD_NAME.fullmatch(written.lstrip())
                name = names[written] = found[0].decode() if found else ""
            if not name or name in names_read:
                continue
            kind = _DOUBLE_QUOTED if value[0].endswith(b'"') else _SINGLE_QUOTED
            if name != "data-cfemail":
                yield sign + 2, (value.end() - 1, kind, name)
            elif (mask := _KINDS[_MASKED_MAIL](markup, sign + 2)) and mask.end() == value.end() - 1:
                yield sign + 2, (mask.end(), _MASKED_MAIL, name)
        if raw and not (raw.lastindex == _SHEET and _STRIKING in raw[_SHEET]):
            yield start, (end, raw.lastindex or 0, "")
        position = end


def _names_read(request: ReadRequest) -> set[str]:
    queries = " ".join(each.query.lower() for each in request.selectors + request.remove)
    names = set(re.findall(r"[\w-]+", " ".join(re.findall(r"\[[^\]]*", queries))))
    if "#" in queries:
        names.add("id")
    if request.output == "links":
        names.add("href")
    if any(each.query != "body" for each in request.selectors):
        names.update(IMAGE_SOURCES)  # They are the text of a match without words.
    return names


def _proved_gaps(markup: bytes, request: ReadRequest) -> _Gaps:
    """Return the gaps that a parse shows to be unread, in which no misplaced marker has altered the tree."""
    gaps = dict(_candidates(markup, _names_read(request)))
    if len(gaps) > MAX_GAPS:  # The addresses of links are the most numerous, and the least likely to vary.
        gaps = dict(sorted(sorted(gaps.items(), key=lambda each: _rank(each[1][2]))[:MAX_GAPS]))
    for _ in range(MAX_PARSES if gaps else 0):
        parts, position = list[bytes](), 0
        for start, (end, _, _) in gaps.items():
            parts += markup[position:start], _WRITTEN_MARKER % start
            position = end
        try:
            page = HtmlPage(b"".join([*parts, markup[position:]]).decode("utf-8-sig", "replace"), request)
        except CheckError:
            break
        if len(placed := _well_placed(page, gaps)) == len(gaps):
            return _unread(page, request, gaps)
        gaps = placed
    return {}


def _rank(name: str) -> int:
    return 2 if name in ("href", "src", "srcset") else name == "id" or name.startswith("data-")


def _well_placed(page: HtmlPage, gaps: _Gaps) -> _Gaps:
    """Return the gaps whose markers are the whole of a value, a comment or a script, as they seemed to be."""
    values = set(map(int, _VALUE_MARKER.findall(page.root.html or "")))
    # The parser compares the attributes of nested formatting elements.
    values -= _markers_in([str(node.attributes) for node in page.tree.css(",".join(FORMATTING))])
    has_comments = any(kind == _COMMENTED for _, kind, _ in gaps.values())
    nodes = (page.root.parent or page.root).traverse() if has_comments else ()
    texts = [(node.html or "")[len("<!--") : -len("-->")] for node in nodes if node.is_comment_node]
    texts += (node.text() for node in page.tree.css("script, noscript, style"))
    raw = {int(marker[1]) for marker in map(_RAW_MARKER.fullmatch, texts) if marker}
    return {start: gap for start, gap in gaps.items() if start in (values if gap[2] else raw)}


def _unread(page: HtmlPage, request: ReadRequest, gaps: _Gaps) -> _Gaps:
    """Return the gaps whose markers no reader looks at."""
    found = [page.find(selector) for selector in request.selectors]
    picked = {pick.node.tag for picks in found for pick in picks if pick.node}
    # The test for a challenge reads the scripts, ids and addresses of a short page.
    if page.is_short or not page.tree.body or picked & {"script", "noscript", "style", "meta", "input"}:
        return {}
    nodes = page.tree.css("base, progress, meter, input:not([type=hidden]), [hidden]")
    read = [str(node.attributes) for node in nodes]
    # A hidden element is read if a link or a button names its id, and a style sheet may strike out by id.
    names = set(OPENER_TARGETS) if any(node.id and "hidden" in node.attrs for node in nodes) else set()
    names.update(["id"] if striking_sheets(page.root) else [])
    page.remove(request.remove, found)  # This can leave a cell wordless, or give a script another neighbour.
    # An icon is sought in the markup of a wordless cell, and a label in the whole text of a drawing's title.
    for node in page.tree.css("td, th, svg > title"):
        if node.tag == "title" or is_wordless(node):
            read.append(node.html or "")
    for script in page.tree.css("script"):
        if (before := script.prev) and before.id:  # It may be a mail address that the script unmasks.
            read += (before.id, script.text())
    starts = _markers_in(read)
    return {start: gap for start, gap in gaps.items() if start not in starts and gap[2] not in names}


def _markers_in(texts: list[str]) -> set[int]:
    return set(map(int, _ANY_MARKER.findall(" ".join(texts))))
