"""Write a copy of a page that looks like it and can do nothing.

It is written anew from the parsed tree: known tags, known attributes, and everything else escaped. No element
in it holds raw text, so no parser can find a tag that was not written here. The addresses of
its files become `data:` addresses, so that showing it asks no server.
"""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from html import escape
from typing import Literal
from urllib.parse import urldefrag, urljoin

from msgspec import Struct

from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.page import Page
from pagebell_content.word_sets import names
from pagebell_core.validation import MAX_URL_LENGTH

Kind = Literal["sheet", "image", "decoration"]
"""A decoration is what a style refers to: a background or a font."""

MAX_EMBEDDED_BYTES = 24 * 1024 * 1024
"""A file counts each time that it is used."""
MAX_IMPORT_DEPTH = 2

_STRING = r""""[^"\n]*+"|'[^'\n]*+'"""
_REFERENCE = re.compile(
    rf"""/\*.*?(?:\*/|\Z)|(@import\s*+)?url\(\s*+({_STRING}|[^\s"'()]*+)\s*+\)|(@import\s*+)({_STRING})""",
    re.IGNORECASE | re.DOTALL,
)
_MEDIA_TYPE = re.compile(r"(?:image|font)/[\w.+-]{1,40}", re.ASCII)
_OLD_FONT = re.compile(r"\.(?:eot|ttf|otf|woff)(?:$|\?)", re.IGNORECASE)


class ResourceEmbedder:
    def __init__(self, files: Mapping[str, Page | None]) -> None:
        """`files` has None for what could not be fetched."""
        self.missing: dict[str, Kind] = {}
        self._files = files
        self._bytes_left = MAX_EMBEDDED_BYTES

    def address(self, written: str, base: str, kind: Kind, depth: int = 0) -> str:
        if kind != "sheet" and written[:5].lower() == "data:":
            return written
        url = absolute(written, base)
        if url and url not in self._files and not _OLD_FONT.search(url):
            self.missing.setdefault(url, kind)
        file = self._files.get(url)
        too_deep = kind == "sheet" and depth > MAX_IMPORT_DEPTH
        if file is None or len(file.body) > self._bytes_left or too_deep:
            return "data:text/css," if kind == "sheet" else "data:,"
        self._bytes_left -= len(file.body)
        if kind == "sheet":
            return self.sheet(file.body.decode("utf-8-sig", "replace"), file.url, depth)
        media_type = _MEDIA_TYPE.match(file.content_type)
        return _data(media_type[0] if media_type else "application/octet-stream", file.body)

    def sheet(self, css: str, base: str, depth: int = 0) -> str:
        return _data("text/css;charset=utf-8", self.style(css, base, depth).encode(errors="replace"))

    def style(self, css: str, base: str, depth: int = 0) -> str:
        """Embed the files that CSS refers to. The frame's security policy stops any that this misses."""

        def embedded(found: re.Match[str]) -> str:
            rule, written = found[1] or found[3] or "", (found[2] or found[4] or "").strip("\"'")
            if not written:
                return " "
            if written.startswith("#") or written[:5].lower() == "data:":
                return found[0]
            return f"{rule} url({self.address(written, base, 'sheet' if rule else 'decoration', depth + 1)})"

        return _REFERENCE.sub(embedded, css)


def absolute(written: str, base: str) -> str:
    """Resolve an address, and return an empty string for anything but a web address."""
    try:
        url = urldefrag(urljoin(base, written.strip())).url if written.strip() else ""
    except ValueError:
        return ""
    return url if url.startswith(("http://", "https://")) and len(url) <= MAX_URL_LENGTH else ""


def _data(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


NUMBER_ATTRIBUTE = "data-pagebell"
"""The attribute that holds an element's index in `DomTree.elements`."""

_VOID = names("br col hr img input wbr")
_TAGS = _VOID | names(
    """a abbr address article aside b bdi bdo big blockquote body button caption center cite code colgroup
    data dd del details dfn dialog div dl dt em fieldset figcaption figure font footer form h1 h2 h3 h4 h5 h6
    header hgroup html i ins kbd label legend li main mark menu meter nav nobr object ol optgroup option
    output p picture pre progress q rp rt ruby s samp search section select small span strike strong sub
    summary sup table tbody td tfoot th thead time tr tt u ul var
    svg g defs symbol use path circle ellipse line polygon polyline rect text tspan clippath mask stop
    lineargradient radialgradient"""
)
_LEFT_OUT = names(
    """head title base meta link style script noscript template source track param area frame noframes
    noembed datalist desc metadata"""
)
_EMPTIED = names("iframe embed audio video canvas")
_ATTRIBUTES = names(
    """id class style lang dir title role hidden open alt width height align valign bgcolor color face size
    border cellpadding cellspacing colspan rowspan span nowrap start reversed type value placeholder checked
    selected min max viewbox preserveaspectratio d points x y x1 x2 y1 y2 cx cy r rx ry transform fill
    fill-rule fill-opacity opacity stroke stroke-width stroke-linecap stroke-linejoin clip-path clip-rule
    offset stop-color gradientunits text-anchor font-size"""
)
_CUSTOM_TAG = re.compile(r"[a-z][a-z0-9]*+-[a-z0-9-]*+")
_CUSTOM_ATTRIBUTE = re.compile(rf"(?!{NUMBER_ATTRIBUTE})(?:data|aria)-[a-z0-9_-]++")


class InertCopy(Struct, frozen=True):
    markup: str
    missing: dict[str, Kind]
    """The files that would make it look more like the page."""


def inert_copy(page: Page, files: Mapping[str, Page | None]) -> InertCopy:
    """Copy the page, embedding the given files. Raises CheckError for a page that is too large."""
    tree, embedder = DomTree(page), ResourceEmbedder(files)
    elements = tree.elements
    bases = (each.attributes.get("href", "") for each in elements if each.tag == "base")
    writer = _CopyWriter(elements, embedder, absolute(next(bases, ""), page.url) or page.url)
    # Without a doctype a browser lays the page out by older rules, and so should the copy.
    doctype = "<!doctype html>" if b"<!doctype" in page.body[:4096].lower() else ""
    return InertCopy(doctype + "".join(writer.element(elements[0])), embedder.missing)


class _CopyWriter:
    def __init__(self, elements: list[Element], embedder: ResourceEmbedder, base: str) -> None:
        self._numbers = {element: number for number, element in enumerate(elements)}
        self._embedder = embedder
        self._base = base

    def element(self, element: Element) -> Iterator[str]:
        name = element.tag.lower()
        tag = name if name in _TAGS or _CUSTOM_TAG.fullmatch(name) else _neutral_tag(element)
        yield _opening(tag, self._attributes(element, name))
        if element.parent is None:
            yield from self._sheets()
        if tag in _VOID:
            return
        children = iter(element.children)
        for node in () if name in _EMPTIED else element.node.iter(include_text=True):
            if node.is_text_node:
                yield escape(node.text_content or "")
            elif node.is_element_node and (child := next(children)).tag not in _LEFT_OUT:
                yield from self.element(child)
        yield f"</{tag}>"

    def _sheets(self) -> Iterator[str]:
        for element in self._numbers:
            given = element.attributes
            relations = given.get("rel", "").lower().split()
            is_sheet = "stylesheet" in relations
            # Many pages load a sheet as something else, and have a script switch it on.
            late = "onload" in given and (given.get("as") == "style" or is_sheet)
            if element.tag == "style":
                address = self._embedder.sheet(element.node.text(), self._base)
            elif element.tag == "link" and (late or (is_sheet and "alternate" not in relations)):
                address = self._embedder.address(given.get("href", ""), self._base, "sheet")
            else:
                continue
            media = "all" if late else given.get("media", "all")
            yield _opening("link", {"rel": "stylesheet", "media": media, "href": address})

    def _attributes(self, element: Element, tag: str) -> dict[str, str]:
        given = element.attributes
        kept = {
            name: self._embedder.style(value, self._base) if name in _ATTRIBUTES and "(" in value else value
            for name, value in ((name.lower(), value) for name, value in given.items())
            if name in _ATTRIBUTES or _CUSTOM_ATTRIBUTE.fullmatch(name)
        }
        if tag == "img" and (source := _source(given)):
            kept["src"] = self._embedder.address(source, self._base, "image")
        elif tag == "a" and "href" in given:
            kept["href"] = "#"
        elif tag == "use" and (target := given.get("href") or given.get("xlink:href", "")).startswith("#"):
            kept["href"] = target
        return {NUMBER_ATTRIBUTE: str(self._numbers[element]), **kept}


def _neutral_tag(element: Element) -> str:
    return "g" if element.parent and element.parent.tag in ("svg", "g", "defs") else "span"


def _source(attributes: Mapping[str, str]) -> str:
    """Return an image's address. Where a script would load the image later, `src` is only a placeholder."""
    listed = attributes.get("srcset", "").split(maxsplit=1)
    return attributes.get("data-src") or attributes.get("src") or (listed[0].rstrip(",") if listed else "")


def _opening(tag: str, attributes: Mapping[str, str]) -> str:
    written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
    return f"<{tag}{written}>"
