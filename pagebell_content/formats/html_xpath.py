"""Run XPath on the tree that a browser builds. lxml's own HTML parser builds another, without `tbody`."""

import re
from functools import lru_cache

from lxml import etree
from selectolax.lexbor import LexborNode

from pagebell_content.selectors.matches import SelectorMatch
from pagebell_content.selectors.xpath import NOT_IN_XML, Element, run_xpath

_NOT_IN_A_NAME = re.compile(r"^[^a-zA-Z_]|[^a-zA-Z0-9_.-]")


class XPathTree:
    """A copy of the tree for lxml, whose matches lead back to the original."""

    def __init__(self, root: LexborNode) -> None:
        self._root = etree.Element("html", _attributes(root))
        self._originals = {self._root: root}
        waiting = [(root, self._root)]
        while waiting:
            waiting += self._copy_children(*waiting.pop())

    def find(self, query: str) -> list[SelectorMatch[LexborNode]]:
        return [
            SelectorMatch(
                None if pick.node is None else self._originals[pick.node], pick.value, pick.attribute
            )
            for pick in run_xpath(self._root, query, {})
        ]

    def _copy_children(self, node: LexborNode, copy: Element) -> list[tuple[LexborNode, Element]]:
        children = []
        texts: list[list[str]] = [[]]
        for child in node.iter(include_text=True):
            if child.is_text_node:
                texts[-1].append(child.text_content or "")
            elif child.is_element_node:
                element = etree.SubElement(copy, _name(child.tag or "_"), _attributes(child))
                self._originals[element] = child
                children.append((child, element))
                texts.append([])
        if texts[0]:
            copy.text = NOT_IN_XML.sub(" ", "".join(texts[0]))
        for (_, element), tail in zip(children, texts[1:], strict=True):
            if tail:
                element.tail = NOT_IN_XML.sub(" ", "".join(tail))
        return children


@lru_cache(maxsize=1024)
def _name(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name)


def _attributes(node: LexborNode) -> dict[str, str]:
    return {_name(name): NOT_IN_XML.sub(" ", value or "") for name, value in node.attributes.items()}
