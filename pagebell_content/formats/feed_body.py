"""Read a title or a body of a feed, whether it is plain, escaped HTML, inline markup or base64."""

import html
from base64 import b64decode
from collections.abc import Iterator

from pagebell_content.formats.decoding import decode
from pagebell_content.formats.html import fragment_text
from pagebell_content.formats.request import ReadRequest
from pagebell_content.hashing import sha256
from pagebell_content.selectors.xpath import Element
from pagebell_content.word_sets import names

_HTML_BY_NAME = names("description encoded body fullitem fulltext full-text full_text value")


def body_text(element: Element, request: ReadRequest) -> str:
    name = _name(element)
    # In Atom, text is plain unless it says otherwise; in RSS, it goes by name.
    is_html = name.lower() in _HTML_BY_NAME or (name == "content" and bool(element.prefix))
    kind = element.get("type", "html" if is_html else "text").lower().partition(";")[0]
    if len(element):
        if kind.endswith("xml") and "html" not in kind:
            return "\n".join(map(str, element.itertext()))
        return fragment_text("".join(_inner_markup(element)), request)
    text = element.text or ""
    is_declared = "base64" in (element.get("mode"), element.get("encoding"))
    if is_declared or (name == "content" and "/" in kind and not kind.endswith("xml")):
        text = _decoded(text, kind, is_declared)
    if "html" in kind and ("<" in text or "&" in text):
        return fragment_text(text, request)
    return text.replace("\n", " ")


def _decoded(text: str, kind: str, is_declared: bool) -> str:
    """Decode base64. Text that only claims to be base64 stays as it is."""
    try:
        data = b64decode("".join(text.split()), validate=True)
    except ValueError:
        return text
    is_text = kind.startswith("text") or "html" in kind
    decoded = decode(data, "") if is_text and is_declared else data.decode(errors="replace")
    if "\ufffd" not in decoded and "".join(decoded.split()).isprintable():
        return decoded
    return f"Binary file of {len(data)} bytes, SHA-256 {sha256(data)}" if is_declared or not is_text else text


def _inner_markup(element: Element) -> Iterator[str]:
    """Write the children as HTML, which knows neither prefixes nor tags that close themselves."""
    yield html.escape(element.text or "")
    for child in element:
        if isinstance(child.tag, str):
            attributes = "".join(f' {name!s}="{html.escape(str(value))}"' for name, value in child.items())
            yield f"<{_name(child)}{attributes}>"
            yield from _inner_markup(child)
            yield "" if _name(child) == "br" else f"</{_name(child)}>"
        yield html.escape(child.tail or "")


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]
