"""Read XML, RSS and Atom. The mistakes of feeds are forgiven, and nothing outside the page is loaded."""

import re
from collections.abc import Iterator
from html.entities import html5
from typing import Any

from lxml import etree

from pagebell_content.errors import CheckError
from pagebell_content.formats.feed_body import body_text
from pagebell_content.formats.request import ReadRequest, SelectedContent
from pagebell_content.limits import (
    MAX_ATTRIBUTES,
    MAX_XML_DEPTH,
    SizeBudget,
    cut_off,
    too_deep,
    too_many_attributes,
)
from pagebell_content.selectors.links import stable_link
from pagebell_content.selectors.matches import MatchedRegion, SelectorMatch, link_text
from pagebell_content.selectors.parsing import Selector
from pagebell_content.selectors.xpath import NOT_IN_XML, Element, run_xpath
from pagebell_content.word_sets import names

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


_Picks = list[SelectorMatch[Element]]

FEEDS = frozenset(("rss", "feed", "RDF"))
_FEED_SECTIONS = names("channel item entry group items Bag li")
_FEED_BODIES = names(
    "description encoded summary content body div fullitem fulltext full-text full_text text abstract value"
)
_FEED_FIELDS = _FEED_BODIES | names("title subtitle tagline")
"""What a feed reader shows. Dates and counters change with every build of a feed."""
_FEED_SYNTAX = names("type mode encoding isPermaLink")


def read_xml(source: str, request: ReadRequest) -> SelectedContent:
    root = parse_xml(source)
    namespaces = strip_default_namespace(root) if request.selectors or request.remove else {}
    found = [find_nodes(root, each, namespaces) for each in request.selectors] or [[SelectorMatch(root)]]
    unwanted = find_unwanted(root, request, namespaces)
    gone = region_of(unwanted)
    kept = [[pick for pick in region_of(picks).distinct(picks) if pick.node not in gone] for picks in found]
    erase_nodes(gone.outermost(), unwanted)
    writer = XmlTextWriter(request, feed=local_name(root) in FEEDS)
    texts = [
        "\n".join(map(writer.text, picks)) if any_ else None for picks, any_ in zip(kept, found, strict=True)
    ]
    markup = (
        "\n".join(writer.source(pick) for picks in kept for pick in picks) if request.keep_markup else None
    )
    return SelectedContent(texts, markup)


def strip_default_namespace(root: Element) -> dict[str, str]:
    """Let `//entry` match in a default namespace, and return the prefixes that the page declares."""
    namespaces: dict[str, str] = {}
    for element in root.iter(etree.Element):
        if element.tag[0] == "{":
            uri, _, name = element.tag[1:].rpartition("}")
            if element.prefix:
                namespaces.setdefault(element.prefix, uri)
            elif ":" not in name:
                element.tag = name
    return namespaces | {prefix: uri for prefix, uri in root.nsmap.items() if prefix and uri}


def find_nodes(root: Element, selector: Selector, namespaces: dict[str, str]) -> _Picks:
    if selector.language == "json":
        raise selector.misfit("XML", "use CSS or an XPath")
    if selector.language == "xpath":
        return run_xpath(root, selector.query, namespaces)
    from pagebell_content.selectors.xml_css import css_to_xpath

    picks = run_xpath(root, css_to_xpath(selector), namespaces)
    if selector.attribute is None:
        return picks
    wanted = selector.attribute.rpartition(":")[2]
    return [
        SelectorMatch(pick.node, str(value), str(name))
        for pick in picks
        if pick.node is not None
        for name, value in pick.node.items()
        if str(name).rpartition("}")[2] == wanted
    ]


def find_unwanted(root: Element, request: ReadRequest, namespaces: dict[str, str]) -> _Picks:
    rules = (rule for rule in request.remove if rule.language != "json")
    return [pick for rule in rules for pick in find_nodes(root, rule, namespaces)]


def region_of(picks: _Picks) -> MatchedRegion[Element]:
    return MatchedRegion(picks, Element.getparent, lambda element: element)


def erase_nodes(elements: list[Element], picks: _Picks) -> None:
    for pick in picks:
        if pick.node is not None and pick.attribute and pick.attribute in pick.node.attrib:
            del pick.node.attrib[pick.attribute]
    for element in elements:
        element.tag = "pagebell-removed"
    if elements:
        etree.strip_elements(elements[0].getroottree(), "pagebell-removed", with_tail=False)


class XmlTextWriter:
    def __init__(self, request: ReadRequest, feed: bool) -> None:
        self._request = request
        self._feed = feed
        self._budget = SizeBudget()

    def source(self, pick: SelectorMatch[Element]) -> str:
        if pick.node is None or pick.value is not None:
            return self._budget.take(pick.value_text(self._request.url))
        return self._budget.take(etree.tostring(pick.node, encoding="unicode", with_tail=False))

    def text(self, pick: SelectorMatch[Element]) -> str:
        if pick.node is None or pick.value is not None or self._request.output == "source":
            return self.source(pick)
        if self._feed and not self._request.selectors:
            return "\n".join(self.feed_lines(pick.node))
        return "\n".join(self.lines(pick.node, picked=bool(self._request.selectors)))

    def lines(self, element: Element, picked: bool = False) -> Iterator[str]:
        """Yield the element's attributes and text.

        A selected element gives its text first, because rules read the first number.
        """
        is_prose = _holds_text(element) or (self._feed and _is_body(element))
        text_first = picked and is_prose
        attributes = _attributes(element, _FEED_SYNTAX if text_first and self._feed else frozenset())
        heading = [f"{local_name(element)} {attributes}"] if attributes else []
        if not text_first:
            yield from heading
        if is_prose:
            yield self._prose(element)
            yield from (f"{local_name(e)} {_attributes(e)}" for e in _inner_data(element, self._feed))
        else:
            for child in element.iterchildren(etree.Element):
                yield from self.lines(child)
        if text_first and not self._request.words_only:
            yield from heading

    def feed_lines(self, section: Element) -> Iterator[str]:
        in_entry = local_name(section) in ("item", "entry", "group")
        for child in section.iterchildren(etree.Element):
            name = local_name(child)
            address = child.get("href") or child.get("url") or child.get("src")
            if name in _FEED_SECTIONS:
                yield from self.feed_lines(child)
                if guid := entry_id(child):
                    yield f"⟦{guid}⟧"
            elif name in ("link", "enclosure") or (name == "content" and address):
                if in_entry and (address := address or child.text):
                    yield self._budget.take(link_text(self._request.url, address))
                yield from self.feed_lines(child)
            elif name.lower() in _FEED_FIELDS:
                yield self._prose(child)

    def _prose(self, element: Element) -> str:
        if self._feed:
            return body_text(element, self._request)
        return "".join(map(str, element.itertext())).replace("\n", " ")


def entry_id(entry: Element) -> str:
    """Return the guid or id of a feed's entry, or "" if it has none besides its link."""
    if local_name(entry) not in ("item", "entry"):
        return ""
    about = next((str(value) for name, value in entry.items() if str(name).endswith("}about")), "")
    written = stable_link((entry.findtext("{*}guid") or entry.findtext("{*}id") or about).strip())
    links = (stable_link((each.get("href") or each.text or "").strip()) for each in entry.iterfind("{*}link"))
    return "" if written in links else written


def _holds_text(element: Element) -> bool:
    return bool((element.text or "").strip()) or any((child.tail or "").strip() for child in element)


def _is_body(element: Element) -> bool:
    return "xhtml" in element.get("type", "") or local_name(element) in ("body", "description", "encoded")


def _inner_data(element: Element, feed: bool) -> Iterator[Element]:
    """Yield the elements within running text that have attributes."""
    return (inner for inner in element.iterdescendants(etree.Element) if inner.attrib and not feed)


def _attributes(element: Element, omitted: frozenset[str] = frozenset()) -> str:
    pairs = sorted((str(name).rpartition("}")[2], str(value)) for name, value in element.items())
    kept = (pair for pair in pairs if pair[0] != "schemaLocation" and pair[0] not in omitted)
    return " ".join(f'{name}="{value}"' for name, value in kept)
