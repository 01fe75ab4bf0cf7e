"""Parsing XML: forgiving of the slips that feeds make, and closed to everything outside the page."""

import re
from html.entities import html5

from lxml import etree

from pagebell_core.errors import CheckError
from pagebell_core.text.limits import MAX_XML_DEPTH, cut_off, too_deep

Element = etree._Element

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_PROLOG = re.compile(r"\A\s*(?:<\?xml\s[^>]*>)?")
_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#\d+;|#x[0-9a-fA-F]+;)(\w+;)?", re.DOTALL)
_DEEPER_THAN_ALLOWED = etree.XPath(f"boolean({'/*' * (MAX_XML_DEPTH + 1)})")


def parse_xml(source: str) -> Element:
    source = _PROLOG.sub("", source, count=1)  # Its label no longer describes the decoded text.
    root, errors = _parse(source)
    if errors:
        root, errors = _parse(_AMPERSAND.sub(_repair, NOT_IN_XML.sub("", source)))
    if root is None or (errors and not _is_closed(root, source)):
        raise cut_off("XML")
    if {"ERR_TAG_NAME_MISMATCH", "ERR_DOCUMENT_END"} <= errors:
        # A stray end tag closed the root early, and the parser dropped the rest.
        raise CheckError("unreadable", 'the XML is malformed; set output to "source" to watch it as it is')
    if _DEEPER_THAN_ALLOWED(root):
        raise too_deep("XML", MAX_XML_DEPTH)
    return root


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _parse(source: str) -> tuple[Element | None, set[str]]:
    parser = etree.XMLParser(
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        recover=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
        # Long texts need this, but in older libxml2 it also lifts the limit on entity expansion.
        huge_tree="<!ENTITY" not in source,
    )
    try:
        root = etree.fromstring(source.encode(), parser)
    except etree.XMLSyntaxError:
        root = None
    log = list(parser.error_log)  # type: ignore[call-overload]
    for entry in log:
        if (
            entry.type_name == "ERR_ENTITY_LOOP"
            or "amplification" in entry.message
            or "entity nesting" in entry.message
        ):
            raise CheckError("too_large", "the XML's entities expand to too much text")
        if "Excessive depth" in entry.message:
            raise too_deep("XML", MAX_XML_DEPTH)
    return root, {entry.type_name for entry in log if entry.level_name != "WARNING"}


def _repair(match: re.Match[str]) -> str:
    """HTML's entities become their characters, and any other ampersand stands for itself."""
    if match[0][0] == "<":
        return match[0]
    if known := html5.get(match[1]):
        return "".join(f"&#{ord(character)};" for character in known)
    return "&amp;" + (match[1] or "")


def _is_closed(root: Element, source: str) -> bool:
    name = re.escape(local_name(root))
    return bool(re.search(rf"</(?:[\w.-]+:)?{name}\s*>|<{name}\b[^<>]*/>\s*\Z", source))
