"""Write the text of a list: one line an item, sorted, so that a new order on the page is no change."""

import re
from typing import TYPE_CHECKING
from zlib import crc32

from msgspec.structs import replace
from selectolax.lexbor import LexborNode

from pagebell_content.errors import CheckError
from pagebell_content.filters import Filter, Step, filter_steps
from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.request import ReadRequest
from pagebell_content.formats.trees import XmlPage, data_blocks, open_tree, require_text
from pagebell_content.items.html import html_items
from pagebell_content.items.line import LINK, PART_SEPARATOR, ItemFields, ListItem
from pagebell_content.normalise import normalise
from pagebell_content.options import AUTOMATIC, ExtractOptions
from pagebell_content.page import MainList, Page
from pagebell_content.patterns import PatternMatcher, pattern_in
from pagebell_content.selectors.links import stable_link, without_parameters
from pagebell_content.selectors.parsing import Selector, parse_selector

if TYPE_CHECKING:
    from pagebell_content.items.main_list import FoundList

MAX_ITEMS = 100_000
MAX_SAMPLES = 30
MAX_AGE_LINE = 120

_TRACKING = re.compile(
    r"(?i)(?:utm_\w+|fbclid|gclid|msclkid|mc_[ce]id|srsltid|(?:search|query|tracking|impression)_?id)=.*"
    r"|ref=(?:list|search|results?|sr)[_-]\w*\d"
)
_POSITION = re.compile(r"(?i)(?:page|pageno|pg|_?pos|position|rank|offset)=\d+")
_NUMBERING = re.compile(r"(?m)^(\d{1,6})[.)](?:[ |]+|$)")
_NO_RESULTS = re.compile(
    r"(?i)^\s*(?:sorry, |there are )?(?:no|nothing|keine|aucune?|nessun[oa]?|geen|nenhuma?)\b"
)
_UNSAFE_IN_LINK = str.maketrans({" ": "%20", "<": "%3C", ">": "%3E"})


def list_items(page: Page, options: ExtractOptions) -> list[ListItem]:
    """Return the items of all the pages, before the filters. Raises CheckError and InvalidInputError."""
    selector, items = parse_selector(_selector_of(page, options)), []
    for each in page.pages[: options.max_pages if options.next_page else 1]:
        items += _items_of_all_views(each, selector, options)
        if len(items) > MAX_ITEMS:
            raise CheckError("too_large", f"the list has more than {MAX_ITEMS:,} items; narrow the selector")
    items = [_tidy(each) for each in items]
    drops_counters = options.next_page or options.items == AUTOMATIC
    items = _without_numbering(items) if drops_counters else items
    for name, written in options.item_fields:
        if pattern := pattern_in(written):
            items = _with_matches(items, name, PatternMatcher(pattern))
    items = [_without_ages(each) for each in items] if drops_counters else items
    # An item may be pinned to every page, or slip onto the next one while the pages are read.
    return list(dict.fromkeys(_without_positions(items))) if options.next_page else items


def item_text(items: list[ListItem], options: ExtractOptions) -> str:
    for each, step in filter_steps(options):
        items = _filtered(items, each, step)
    if options.ignore_case:
        items = [item._replace(fields=_rewritten(item.fields, str.casefold)) for item in items]
    return "\n".join(sorted(filter(None, map(_line, items))))


def settle_main_list(page: Page, options: ExtractOptions, known: MainList | None) -> MainList:
    """Return the list that `items: true` stands for on this page. Raises CheckError.

    A known list is kept for as long as its selector matches. After that, the page's main list takes its
    place only if it has most of the same items.
    """
    samples = _samples(page, options, known.selector) if known else ()
    if known and samples:
        return MainList(selector=known.selector, samples=samples[:MAX_SAMPLES])
    found = main_list_of(page, options)
    if found and known is None and found.is_minor and not _request(page, options).selectors:
        fix = f"to watch it, set items to {found.selector!r}"
        raise CheckError("no_match", f"no main list was found, only a small one beside the content; {fix}")
    samples = _samples(page, options, found.selector) if found else ()
    if found and (known is None or _succeeds(page, options, known, found.selector, samples)):
        return MainList(selector=found.selector, samples=samples[:MAX_SAMPLES])
    if known is None:
        raise _no_list(page, options)
    return known


def main_list_of(page: Page, options: ExtractOptions) -> "FoundList | None":
    """Find the page's main list, whatever an earlier version had. The finder is large, and imported late."""
    from pagebell_content.items.main_list import find_main_list

    return find_main_list(page, _request(page, options))


def _succeeds(
    page: Page, options: ExtractOptions, known: MainList, selector: str, samples: tuple[int, ...]
) -> bool:
    """Tell a redesign from a list that has emptied while a box of past or recent items repeats it."""
    box = known.selector.rpartition(" > ")[0]
    has_moved = not box or selector.startswith(box) or not _has_element(page, options, box)
    return has_moved and 2 * len(set(known.samples) & set(samples)) > len(known.samples)


def _samples(page: Page, options: ExtractOptions, selector: str) -> tuple[int, ...]:
    try:
        items = _items(page, parse_selector(selector), options)
    except CheckError as error:
        if error.kind not in ("no_match", "wrong_format"):
            raise
        return ()
    return tuple(crc32(_tidy(each).identity.encode(errors="replace")) for each in items)


def is_empty_like(page: Page, previous: Page, options: ExtractOptions) -> bool:
    """Tell whether the page has the element that holds the previous page's items, with no item in it."""
    old, new = (open_tree(each, _request(each, options)) for each in (previous, page))
    if not (options.items and isinstance(old, HtmlPage) and isinstance(new, HtmlPage)):
        return False
    nodes = (pick.node for pick in old.find(parse_selector(_selector_of(previous, options))))
    if (box := next((node.parent for node in nodes if node), None)) is None or box.tag == "body":
        return False

    def place(node: LexborNode | None) -> list[object]:
        return (
            [(node.tag, node.id, node.attrs.get("class")), *place(node.parent)]
            if node and node.tag != "body"
            else []
        )

    alike = [each for each in new.root.traverse() if each.tag == box.tag and place(each) == place(box)]
    is_named = bool(box.id or box.attrs.get("class"))
    return any(
        not each.text().strip() or (is_named and len(list(each.iter())) < 2 and _says_none(each))
        for each in alike
    )


def _says_none(box: LexborNode) -> bool:
    return bool(_NO_RESULTS.search(box.text()))


def _has_element(page: Page, options: ExtractOptions, selector: str) -> bool:
    tree = open_tree(page, _request(page, options))
    return isinstance(tree, HtmlPage) and bool(tree.find(parse_selector(selector)))


def _selector_of(page: Page, options: ExtractOptions) -> str:
    if options.items != AUTOMATIC:
        return options.items or ""
    return page.main_list or settle_main_list(page, options, None).selector


def _no_list(page: Page, options: ExtractOptions) -> CheckError:
    if isinstance(tree := open_tree(page, _request(page, options)), HtmlPage):
        require_text(tree)
    return CheckError("no_match", "no list was found on the page; set items to the selector of an item")


def _request(page: Page, options: ExtractOptions) -> ReadRequest:
    request = ReadRequest.of(options, page.url)
    boxes = tuple(each for each in request.selectors if not each.is_whole_page)
    return replace(request, selectors=boxes, output="text")


def _items_of_all_views(page: Page, selector: Selector, options: ExtractOptions) -> list[ListItem]:
    """Return the page's items, after those that it has dropped. Each counts as it was last seen."""
    items = _items(page, selector, options)
    if not page.earlier_views:
        return items
    views = (_items(replace(page, body=body), selector, options) for body in page.earlier_views)
    return list({each.identity: each for view in (*views, items) for each in view}.values())


def _items(page: Page, selector: Selector, options: ExtractOptions) -> list[ListItem]:
    request, key = _request(page, options), options.item_key
    fields = tuple(each for each in options.item_fields if not pattern_in(each[1]))
    tree = open_tree(page, request)
    if tree is None:
        raise selector.misfit("a page that is not HTML, XML or JSON", "remove items, and use sortLines")
    if isinstance(tree, XmlPage):
        from pagebell_content.items.xml import xml_items

        return xml_items(tree.source, request, selector, key, fields)
    if isinstance(tree, HtmlPage) and selector.language != "json":
        return html_items(tree, request, selector, key, fields)
    from pagebell_content.items.json import json_items

    values = data_blocks(tree, "json") if isinstance(tree, HtmlPage) else tree.values
    if not values:
        raise selector.misfit("HTML without JSON blocks", "use CSS or an XPath")
    return json_items(values, request, selector, key, fields)


def _tidy(item: ListItem) -> ListItem:
    fields = _rewritten(item.fields, normalise)
    return ListItem(normalise(item.text), _untracked(item.link), _untracked(item.key), fields)


def _rewritten(fields: ItemFields, rewrite: Step) -> ItemFields:
    """Rewrite each value as one line. A field without a value is left out."""
    values = ((name, rewrite(value).replace("\n", " ")) for name, value in fields)
    return tuple((name, value) for name, value in values if value)


def _with_matches(items: list[ListItem], name: str, matcher: PatternMatcher) -> list[ListItem]:
    """Add the field that a regular expression, or its first group, finds in each item's text."""

    def field_of(item: ListItem) -> ItemFields:
        match = next(matcher.matches(matcher.fitted(item.text)), None)
        return (
            _rewritten(((name, next(filter(None, match.groups()), match.group())),), normalise)
            if match
            else ()
        )

    return [item._replace(fields=item.fields + field_of(item)) for item in items]


def _without_numbering(items: list[ListItem]) -> list[ListItem]:
    """Drop the numbers of a list that counts its items as `1.`, `2.` and so on."""
    bare, last = [], 0
    for item in items:
        # The count may begin anew on each page.
        if not (found := _NUMBERING.search(item.text)) or int(found[1]) not in (1, last + 1):
            return items
        bare.append(item._replace(text=normalise(item.text[: found.start()] + item.text[found.end() :])))
        last = int(found[1])
    return bare


def _without_ages(item: ListItem) -> ListItem:
    """Drop ages such as `3 days ago`, which change by themselves. Prose and a title's `today` stay."""
    from pagebell_content.ages import AGE  # Its patterns are slow to compile.

    title, *rest = item.text.split("\n")
    head, bar, cells = title.partition(" | ")
    parts = (AGE.sub("", part) if len(part) <= MAX_AGE_LINE else part for part in (bar + cells, *rest))
    return item._replace(text=normalise(head + "\n".join(parts)))


def _without_positions(items: list[ListItem]) -> list[ListItem]:
    """Drop from the links where each item stands, unless that is what tells the links apart."""
    bare = [item._replace(link=without_parameters(item.link, _POSITION)) for item in items]
    return bare if 2 * len({each.link for each in bare}) > len({each.link for each in items}) else items


def _filtered(items: list[ListItem], applied: Filter, step: Step) -> list[ListItem]:
    """Run one step of a filter. Parts are rewritten one by one, so that no pattern can join two items."""
    if applied.scope == "lines":
        lines = list(map(_line, items))
        by_line = dict(zip(lines, items, strict=True))
        return [by_line[line] for line in step("\n".join(lines)).split("\n") if line]

    def rewrite(text: str) -> str:
        return text and normalise(step(text))

    if applied.scope == "text":
        return [item._replace(text=rewrite(item.text)) for item in items]
    return [
        ListItem(rewrite(item.text), rewrite(item.link), rewrite(item.key), _rewritten(item.fields, rewrite))
        for item in items
    ]


def _line(item: ListItem) -> str:
    link = item.link.replace("\n", "").translate(_UNSAFE_IN_LINK)
    text, key = item.text.replace("\n", PART_SEPARATOR), item.key.replace("\n", " ")
    return ListItem(text, link if LINK.fullmatch(link) else "", key, item.fields).line


def _untracked(link: str) -> str:
    """Drop the ids of campaigns, searches and sessions, which change while the item stays the same."""
    return without_parameters(stable_link(normalise(link)), _TRACKING)
