"""Parse XML. The mistakes that feeds make are forgiven, and nothing outside the page is ever loaded."""

import re
from html.entities import html5
from typing import Any

from lxml import etree

from pagebell_content.errors import CheckError
from pagebell_content.limits import MAX_ATTRIBUTES, MAX_XML_DEPTH, cut_off, too_deep, too_many_attributes

Element = etree._Element

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_PROLOG = re.compile(r"\A\s*(?:<\?xml\s[^>]*>)?")
_END = "pagebell-end"
_SLIP = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<(?=[\s\d=])|&(?!#\d+;|#x[0-9a-fA-F]+;)(\w+;)?", re.DOTALL)
_CROWDED = etree.XPath(f"boolean(/descendant::*[@*[{MAX_ATTRIBUTES + 1}]])")
_DEEPER_THAN_ALLOWED = etree.XPath(f"boolean({'/*' * (MAX_XML_DEPTH + 1)})")


class _NothingOutside(etree.Resolver):
    """Resolve every outside reference to nothing, since some options make libxml2 ignore `load_dtd`."""

    def resolve(self, url: str, public_id: str, context: object) -> Any:  # type: ignore[override]
        return self.resolve_string("", context, base_url=None)


def parse_xml(source: str) -> Element:
    source = _PROLOG.sub("", source, count=1)  # Its label no longer describes the decoded text.
    root, sound = _parse(source)
    if root is None:
        raise cut_off("XML")
    if not sound:
        root = _salvage(_SLIP.sub(_repair, NOT_IN_XML.sub("", source)), local_name(root))
    if _DEEPER_THAN_ALLOWED(root):
        raise too_deep("XML", MAX_XML_DEPTH)
    if _CROWDED(root):
        raise too_many_attributes()
    return root


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _parse(source: str) -> tuple[Element | None, bool]:
    parser = etree.XMLParser(
        resolve_entities="internal",  # type: ignore[arg-type]
        load_dtd=False,
        no_network=True,
        recover=True,
        remove_comments=True,
        remove_pis=True,
        # Long texts need this, but in older libxml2 it also lifts the limit on entity expansion.
        huge_tree="<!ENTITY" not in source,
    )
    parser.resolvers.add(_NothingOutside())
    try:
        root = etree.fromstring(source.encode(), parser)
    except etree.XMLSyntaxError:
        root = None
    log = list(parser.error_log)
    for entry in log:
        if (
            entry.type_name == "ERR_ENTITY_LOOP"
            or "amplification" in entry.message
            or "entity nesting" in entry.message
        ):
            raise CheckError("too_large", "the XML's entities expand to too much text")
        if "Excessive depth" in entry.message:
            raise too_deep("XML", MAX_XML_DEPTH)
    return root, all(entry.level_name == "WARNING" for entry in log)


def _repair(match: re.Match[str]) -> str:
    """Turn an HTML entity into its character, and escape any other stray sign."""
    if match[0][0] == "<":
        return "&lt;" if match[0] == "<" else match[0]
    if known := html5.get(match[1]):
        return "".join(f"&#{ord(character)};" for character in known)
    return "&amp;" + (match[1] or "")


def _salvage(source: str, root_name: str) -> Element:
    """Parse repaired XML. The parser can silently drop the rest of a page, so look for an end marker."""
    end_tags = list(re.finditer(rf"</(?:[\w.-]+:)?{re.escape(root_name)}\s*>", source))
    if not end_tags:
        raise cut_off("XML")
    end = end_tags[-1].start()
    root, _ = _parse(f"{source[:end]}<{_END}/>{source[end:]}")
    if root is None or root.find(f".//{{*}}{_END}") is None:
        raise CheckError("unreadable", 'the XML is malformed; set output to "source" to watch it as it is')
    etree.strip_elements(root, f"{{*}}{_END}", with_tail=False)
    return root
