"""Select an element by what sets its row apart from the rows beside it: a mark, a badge or its words."""

import re
from collections.abc import Iterator

from msgspec import Struct

from pagebell.picker.similar import classes_of, resembling
from pagebell_content.dom.naming import is_stable_name, words
from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.word_sets import names

MAX_LEVELS = 6
MAX_PEERS = 60
MAX_PARTS = 80
MAX_TRAITS_OF_A_ROW = 3
MAX_FIXED_PARTS = 4
MAX_WORDS_LENGTH = 80

_ADVERT_WORDS = names(
    """ad ads advert advertisement advertorial sponsor sponsored promoted anzeige werbung
    gesponsert publicité sponsorisé publicidad patrocinado pubblicità sponsorizzato advertentie gesponsord
    reklama реклама 广告 広告 광고"""
)
_PLACES = names("index idx position pos posinset rank order row col slot first last odd even nth count")
_NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
_STRINGS = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'""")
_POSITION = re.compile(r":(?:nth|first|last)-|(?<!\*)\[\d+\]|[.#][\w-]*[a-z][-_]?\d{1,2}(?![\w-])")
_NAMING_TAGS = names("h1 h2 h3 h4 h5 h6 a th dt label legend caption b strong")


class RowTrait(Struct, frozen=True):
    test: str
    """What follows the row's tag in a CSS selector, or with `is_xpath` a predicate."""
    is_xpath: bool = False
    is_mark: bool = False
    """Whether the trait names a sort of row, of which a page may have several."""
    is_advert: bool = False


class TraitSelector(Struct, frozen=True):
    written: str
    trait: RowTrait
    is_whole_row: bool
    """Whether the elements are whole rows of a list, and not parts of them."""


def leans_on_position(selector: str) -> bool:
    """Tell whether a selector counts elements, or uses a name that does, such as `.row-2`."""
    return _POSITION.search(_STRINGS.sub("", selector)) is not None


def css_string(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def trait_selectors(found: list[Element], tree: DomTree, to_exclude: bool) -> Iterator[TraitSelector]:
    """Yield selectors to try for the elements, from the nearest row outwards and the surest trait first."""
    lineages = [each.lineage()[:MAX_LEVELS] for each in found]
    for level, line in enumerate(zip(*lineages, strict=False)):
        rows, row = set(line), line[0]
        path = lineages[0][:level][::-1]
        if (
            row.parent is None
            or row.tag == "body"
            or not _NAME.fullmatch(row.tag)
            or any(map(_is_one_of_many, path))
        ):
            return
        # Among spacers and headings, the class of all the list's rows would pass for a mark.
        peers = [each for each in resembling(row) if each not in rows]
        peers = peers or [each for each in row.parent.children if each.tag == row.tag and each not in rows]
        if not peers:
            continue
        finder = _TraitFinder(tree, None if to_exclude else found[0])
        shared = [finder.traits(each, []) for each in list(rows - {row})[:MAX_PEERS]]
        tests = [{each.test for each in traits} for traits in shared]
        common = [t for t in finder.traits(row, peers[:MAX_PEERS]) if all(t.test in each for each in tests)]
        is_whole = row.span == found[0].span and (row.tag in ("li", "tr") or len(resembling(row)) > 2)
        for trait in common[:MAX_TRAITS_OF_A_ROW]:
            yield from (TraitSelector(each, trait, is_whole) for each in _written(row, trait, path))


def _is_one_of_many(element: Element) -> bool:
    """Tell whether only counting finds an element in its row, and not as one of the row's fixed parts."""
    if not leans_on_position(_step(element, False)) or element.tag in ("td", "th"):
        return False
    return element.tag not in ("div", "span", "p", "dd") or len(resembling(element)) > MAX_FIXED_PARTS


class _TraitFinder:
    def __init__(self, tree: DomTree, watched: Element | None) -> None:
        """The words of a `watched` element are expected to change, and so cannot select it."""
        self._tree, self._watched = tree, watched

    def traits(self, row: Element, peers: list[Element]) -> list[RowTrait]:
        """Return the traits that at most half of the rows have; for an advert, those that some row lacks."""
        is_listed = row.tag in ("li", "tr", "article") or len(resembling(row)) > 2
        slots = [{_slot(part) for part in _parts(peer)} for peer in peers]
        others = [{each.test for each in self._all(peer, [], is_listed)} for peer in peers]
        kept = []
        for trait in self._all(row, slots, is_listed):
            count = sum(trait.test in tests for tests in others)
            limit = len(peers) - 1 if trait.is_advert else (len(peers) - 1) // 2 if trait.is_mark else 0
            if count <= max(limit, 0):
                kept.append(trait)
        return sorted(dict.fromkeys(kept), key=lambda each: (not each.is_advert, not each.is_mark))

    def _all(self, row: Element, slots: list[set[tuple[str, ...]]], is_listed: bool) -> Iterator[RowTrait]:
        yield from _own_traits(row)
        parts = _parts(row)
        for part in parts:
            yield from (
                RowTrait(f":has({each.test})", False, True, True)
                for each in _own_traits(part)
                if each.is_advert
            )
        for part in sorted([*parts, row], key=lambda each: each.tag not in _NAMING_TAGS):
            if not (text := self._words(part)):
                continue
            is_advert = len(text.split()) <= 3 and bool(words(text) & _ADVERT_WORDS or text in _ADVERT_WORDS)
            is_advert = is_advert and (len(text.split()) == 1 or part.tag not in _NAMING_TAGS)
            is_extra = 2 * sum(_slot(part) in each for each in slots) < len(slots)
            is_badge = (
                is_extra
                and row.tag != "p"
                and part is not row
                and len(text) <= 20
                and part.tag not in _NAMING_TAGS
            )
            if is_advert or (is_listed and (is_badge or self._names_row(part, row))):
                own = f'normalize-space()="{text}"'
                # A whole path, since any depth would also match the boxes around the list.
                path = [_test(each.tag, [], True) for each in part.lineage()[: part.depth - row.depth]]
                test = f"{'/'.join(path[::-1])}[{own}]" if path else own
                yield RowTrait(test, True, is_advert or is_badge, is_advert)

    def _words(self, part: Element) -> str:
        """Return the text of an element with a single one, as XPath reads it, if it holds no figures."""
        if part.end - part.start != 1 or (
            self._tree.owners[part.start] is not part and part.tag not in _NAMING_TAGS
        ):
            return ""
        text = re.sub(r"[ \t\r\n]+", " ", part.node.text()).strip(" ")
        has_words = re.search(r"[^\W\d]{2}", text) and (
            part.tag in _NAMING_TAGS or not re.search(r"\d", text)
        )
        is_plain = len(text) <= MAX_WORDS_LENGTH and text.isprintable() and '"' not in text
        return text if has_words and is_plain and _NAME.fullmatch(part.tag) else ""

    def _names_row(self, part: Element, row: Element) -> bool:
        if (watched := self._watched) is None:
            return True
        is_apart = part.end <= watched.start or part.start >= watched.end
        is_title = part.tag in _NAMING_TAGS or part.start == row.start
        return is_title and (is_apart or (watched is row and part.span != row.span))


def _own_traits(element: Element) -> Iterator[RowTrait]:
    for name in classes_of(element):
        is_advert = bool(words(name) & _ADVERT_WORDS)
        is_steady = is_stable_name(name) and not re.search(r"\d", name)
        if _NAME.fullmatch(name) and is_steady:
            yield RowTrait(f".{name}", is_mark=True, is_advert=is_advert)
    for name, value in element.attributes.items():
        is_telling = name.startswith("data-") or name in ("id", "rel", "aria-label", "itemtype")
        if not (is_telling and _NAME.fullmatch(name)) or words(name) & _PLACES:
            continue
        is_advert, is_switch = bool(words(name) & _ADVERT_WORDS), value.lower() in ("true", "1", "yes")
        if name.startswith("data-") and (is_advert or not value) and not re.search(r"^data-v-|\d", name):
            yield RowTrait(f"[{name}]", is_mark=True, is_advert=is_advert)
        if not (0 < len(value) <= 60 and value.isprintable()):
            continue
        test, says_advert = (
            f"[{name}={css_string(value)}]",
            len(value) <= 20 and bool(words(value) & _ADVERT_WORDS),
        )
        if is_switch and (is_advert or value != "1"):
            yield RowTrait(test, is_mark=True, is_advert=is_advert)
        elif says_advert and not re.search(r"\d", value):
            yield RowTrait(test, is_mark=True, is_advert=True)
        elif (is_stable_name(value) and not re.search(r"\d", value)) or (
            words(name) & {"id", "sku", "key", "slug"} and re.fullmatch(r"[\w-]*\d{3}[\w-]*", value)
        ):
            yield RowTrait(test)


def _parts(row: Element) -> list[Element]:
    parts = list(row.children[:MAX_PARTS])
    for part in parts:
        parts.extend(part.children[: MAX_PARTS - len(parts)])
    return sorted(parts, key=lambda each: each.start)


def _slot(part: Element) -> tuple[str, ...]:
    return part.tag, *classes_of(part)[:1]


def _written(row: Element, trait: RowTrait, path: list[Element]) -> Iterator[str]:
    """Write the selector without a scope if the rows have a name, and then inside their parent."""
    assert row.parent
    peers = resembling(row)
    shared = [name for name in _steady_classes(row) if all(name in classes_of(each) for each in peers)][:1]
    own = [] if trait.test in (f".{name}" for name in shared) else shared
    scope = _steady_classes(row.parent)[:1]
    steps = [_step(each, trait.is_xpath) for each in path]
    # What lies further down often tells two cells apart, so the path is first tried without counting.
    uncounted = [
        _test(e.tag, [], False) if leans_on_position(s) else s for e, s in zip(path, steps, strict=True)
    ]
    start, joint = ("//", "/") if trait.is_xpath else ("", " > ")
    marked = _test(row.tag, own, trait.is_xpath) + (f"[{trait.test}]" if trait.is_xpath else trait.test)
    parent = [_test(row.parent.tag, scope, trait.is_xpath)]
    scopes = [[], parent] if shared or not scope else [parent]
    for below in dict.fromkeys(map(tuple, (uncounted, steps))):
        yield from (start + joint.join([*around, marked, *below]) for around in scopes)


def _steady_classes(element: Element) -> list[str]:
    return [name for name in classes_of(element) if _NAME.fullmatch(name) and is_stable_name(name)]


def _test(tag: str, classes: list[str], is_xpath: bool) -> str:
    tag = tag if _NAME.fullmatch(tag) else "*"
    return tag + "".join(f'[contains(@class, "{name}")]' if is_xpath else f".{name}" for name in classes)


def _step(element: Element, is_xpath: bool) -> str:
    """Write one step inside a row: by the tag alone, else by a class, else by counting."""
    assert element.parent
    if not _NAME.fullmatch(element.tag):
        return "*"
    same = [each for each in element.parent.children if each.tag == element.tag]
    if len(same) == 1:
        return element.tag
    for name in _steady_classes(element):
        if sum(name in classes_of(each) for each in same) == 1:
            return _test(element.tag, [name], is_xpath)
    number = same.index(element) + 1
    return f"{element.tag}[{number}]" if is_xpath else f"{element.tag}:nth-of-type({number})"
