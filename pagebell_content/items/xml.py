"""Read the items of a feed or of other XML."""

from pagebell_content.formats import xml
from pagebell_content.formats.request import ReadRequest
from pagebell_content.formats.trees import no_items
from pagebell_content.items.keys import ITEM_MARK, fields_of, first_in_each, key_selectors, no_key
from pagebell_content.items.line import LINK, ItemFields, ListItem, title_first
from pagebell_content.selectors.matches import SelectorMatch, link_text
from pagebell_content.selectors.parsing import Selector
from pagebell_content.selectors.xpath import Element

_Picks = list[SelectorMatch[Element]]


def xml_items(
    source: str, request: ReadRequest, selector: Selector, key: str | None, fields: ItemFields
) -> list[ListItem]:
    root = xml.parse_xml(source)
    namespaces = xml.strip_default_namespace(root)
    picks = xml.find_nodes(root, selector, namespaces)
    if request.selectors:
        boxes = xml.region_of([pick for box in request.selectors for pick in _require(root, box, namespaces)])
        picks = [pick for pick in picks if pick.node in boxes]
    elif not picks and not _is_empty_feed(root):
        raise no_items(selector)
    picks = xml.region_of(picks).distinct(picks)
    feed = xml.local_name(root) in xml.FEEDS
    writer = xml.XmlTextWriter(request, feed)

    def values_of(written: str) -> dict[int, str]:
        found = _first_in_each(root, picks, written, namespaces) if picks else {}
        return {n: writer.source(p) if p.value is not None else _own_text(p.node) for n, p in found.items()}

    keys, values = values_of(key) if key else {}, {name: values_of(written) for name, written in fields}
    if key and picks and not keys:
        raise no_key(key)
    unwanted = xml.find_unwanted(root, request, namespaces)
    gone = xml.region_of(unwanted)
    kept = [(n, pick) for n, pick in enumerate(picks) if pick.node not in gone]
    xml.erase_nodes(gone.outermost(), unwanted)
    return [
        _item(pick, writer, feed, request.url, keys.get(n, ""))._replace(fields=fields_of(n, values))
        for n, pick in kept
    ]


def _is_empty_feed(root: Element) -> bool:
    return xml.local_name(root) in xml.FEEDS and next(root.iter("{*}item", "{*}entry"), None) is None


def _require(root: Element, selector: Selector, namespaces: dict[str, str]) -> _Picks:
    if not (found := xml.find_nodes(root, selector, namespaces)):
        raise selector.no_match()
    return found


def _first_in_each(
    root: Element, items: _Picks, key: str, namespaces: dict[str, str]
) -> dict[int, SelectorMatch[Element]]:
    nodes = [item.node for item in items if item.node is not None]
    for selector in key_selectors(key):
        for node in nodes:
            node.set(ITEM_MARK, "1")
        picks = xml.find_nodes(root, selector, namespaces)
        for node in nodes:
            node.attrib.pop(ITEM_MARK, "")
        if first := first_in_each(items, picks, Element.getparent, lambda element: element):
            return first
    return {}


def _own_text(element: Element | None) -> str:
    return "" if element is None else "".join(map(str, element.itertext())) or element.get("href") or ""


def _item(
    pick: SelectorMatch[Element], writer: xml.XmlTextWriter, feed: bool, url: str, key: str
) -> ListItem:
    node = pick.node
    if node is None or pick.value is not None:
        return ListItem(writer.source(pick), "", key)
    links = (e for e in node.iterchildren("{*}link", "{*}loc") if e.get("rel", "alternate") == "alternate")
    address = _own_text(next(links, None)).strip()
    link = link_text(url, address) if address else ""
    is_entry = feed and xml.local_name(node) in ("item", "entry")
    lines = writer.feed_lines(node) if is_entry else writer.lines(node)
    text = "\n".join(line for line in lines if line.strip() not in (link, address))
    title = _own_text(next(node.iterchildren("{*}title", "{*}name"), None))
    guid = xml.entry_id(node) if is_entry else ""
    if not link and LINK.fullmatch(guid) and node.find("{*}guid[@isPermaLink='false']") is None:
        link = guid
    return ListItem(title_first(text, title), link, key or guid)
