"""From bytes to characters, as browsers do it."""

import codecs
import contextlib
import re
from collections.abc import Iterator

import webencodings

from pagebell_content.word_sets import names

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_BARE_UTF16 = {b"<\0?\0": "utf-16-le", b"\0<\0?": "utf-16-be"}
# On the web these names mean the vendors' supersets.
_SUPERSETS = {
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc-kr": "cp949",
    "big5": "big5hkscs",
    "euc-jp": "euc_jis_2004",
    "iso-2022-jp": "iso2022_jp_ext",
    "x-user-defined": "cp1252",
}
_GUESSES = names("gb18030 cp932 euc_jp cp949 big5 cp1251 koi8_r cp1253 cp1255 cp1256 cp874 cp1250 cp1252")
_EURO = {"gb18030": b"\x80", "big5hkscs": b"\xa3\xe1"}
_PRESCAN_BYTES = 64 * 1024

_HEADER_LABEL = re.compile(r""";\s*charset\s*=[\s"']*([\w:.-]+)""", re.IGNORECASE)
_PROLOG_LABEL = re.compile(rb"""\s*<\?xml[^>]{0,200}?encoding\s*=\s*["']([\w:.-]+)""")
_META = re.compile(rb"<(?:!--.*?(?:-->|\Z)|script\b.*?(?:</script|\Z)|meta([\s/][^>]*))", re.I | re.DOTALL)
_ATTRIBUTE = re.compile(rb"""([\w-]++)(?:\s*+=\s*+("[^"]*"|'[^']*'|\S*))?""")
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")
_FOREIGN_PASSAGE = re.compile(rb"[\x80-\xff][^<>\n]*")


def decode(body: bytes, content_type: str) -> str:
    """By the byte order mark, the header, the XML prolog or a meta tag; then as UTF-8; then by a guess."""
    return decode_noting_utf8(body, content_type)[0]


def decode_noting_utf8(body: bytes, content_type: str) -> tuple[str, bool]:
    """The characters, and whether the body is just their UTF-8, which a parser can then take as it is."""
    for mark, codec in _BOMS.items():
        if body.startswith(mark):
            return body[len(mark) :].decode(codec, "replace"), False
    declared = next(filter(None, _declared(body, content_type)), None)
    if declared in (None, "utf-8"):
        with contextlib.suppress(UnicodeDecodeError):
            return body.decode(), True
    return body.decode(declared or _guess(body), "pagebell-web"), False


def _declared(body: bytes, content_type: str) -> Iterator[str | None]:
    yield _codec(_label_in(content_type))
    yield _BARE_UTF16.get(body[:4])
    for label in _labels_in_markup(body[:_PRESCAN_BYTES], content_type):
        codec = _codec(label)
        # A label that could be read as ASCII is not in UTF-16, whatever it says.
        yield "utf-8" if codec and codec.startswith("utf-16") else codec


def _labels_in_markup(head: bytes, content_type: str) -> Iterator[str]:
    if prolog := _PROLOG_LABEL.match(head):
        yield prolog[1].decode()
    start = head.lstrip()[:1]
    if start == b"<" or ("html" in content_type.lower() and start not in b"{["):
        for meta in _META.finditer(head):
            pairs = _ATTRIBUTE.findall((meta[1] or b"").lower())
            attributes = {name: value.strip(b"\"'/ ").decode("latin-1") for name, value in pairs}
            if attributes.get(b"http-equiv") == "content-type":
                yield _label_in(";" + attributes.get(b"content", "").replace(" charset", ";charset"))
            yield attributes.get(b"charset", "")


def _label_in(content_type: str) -> str:
    found = _HEADER_LABEL.search(content_type)
    return found[1] if found else ""


def _codec(label: str) -> str | None:
    encoding = webencodings.lookup(label) if label else None
    if encoding is None or encoding.name == "replacement":
        return None
    return _SUPERSETS.get(encoding.name) or str(encoding.codec_info.name)


def _guess(body: bytes) -> str:
    lenient = body.decode(errors="replace")
    broken = lenient.count("\ufffd")
    if len(lenient) - len(lenient.encode("ascii", "ignore")) > 4 * broken:
        return "utf-8"  # With a few damaged characters.
    # Markup would drown the evidence, so only the passages with high bytes are weighed.
    sample = b" ".join(_FOREIGN_PASSAGE.findall(body)[:500])
    if len(sample) > _PRESCAN_BYTES:
        sample = sample[:_PRESCAN_BYTES].rpartition(b" ")[0]
    runs = _HIGH_BYTES.findall(sample)
    if runs and sum(len(run) for run in runs if len(run) > 2) < sum(map(len, runs)) / 3:
        return "cp1252"  # Accents amid ASCII. Detectors waver between Latin code pages, and wavering alerts.
    from charset_normalizer import from_bytes

    best = from_bytes(sample or body, cp_isolation=sorted(_GUESSES), preemptive_behaviour=False).best()
    return best.encoding if best else "cp1252"


def _replace(error: UnicodeError) -> tuple[str, int]:
    """Python's tables lack the euro sign that browsers know in two encodings."""
    assert isinstance(error, UnicodeDecodeError)
    euro = _EURO.get(error.encoding)
    if euro and error.object.startswith(euro, error.start):
        return "€", error.start + len(euro)
    return "\ufffd", error.end


codecs.register_error("pagebell-web", _replace)
