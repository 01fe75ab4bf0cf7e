"""Implement `:contains` by marking the elements that hold a text, all in one pass."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from selectolax.lexbor import LexborNode

from pagebell_content.formats.html_text import EDGES, UNSEEN
from pagebell_content.normalise import plain
from pagebell_content.selectors.parsing import MARK

_SPACES = re.compile(r"\s+")
_Span = tuple[LexborNode, int, int]


@contextmanager
def marking(root: LexborNode, needles: Sequence[str]) -> Iterator[None]:
    wanted = [" ".join(plain(needle).split()) for needle in needles]
    marks = [(node, f"{MARK}{number}") for number, node in _holders(root, wanted)] if wanted else []
    for node, name in marks:
        node.attrs[name] = "1"
    yield
    for node, name in marks:
        del node.attrs[name]


def _holders(root: LexborNode, needles: list[str]) -> Iterator[tuple[int, LexborNode]]:
    # What is inside a script or the head counts for those elements, but not for the ones around them.
    roots = [root]
    while roots:
        text, spans = _spans(roots.pop(), roots)
        for number, needle in enumerate(needles):
            starts = [match.start() for match in re.finditer(f"(?={re.escape(needle)})", text)]
            for node, start, end in spans if starts else ():
                index = bisect_left(starts, start)
                if index < len(starts) and starts[index] + len(needle) <= end:
                    yield number, node


def _spans(root: LexborNode, unseen: list[LexborNode]) -> tuple[str, list[_Span]]:
    """Return the text with single spaces, and where each element's part of it lies."""
    text = _Text()
    spans = []
    stack = [(root, root.iter(include_text=True), 0)]
    while stack:
        element, children, start = stack[-1]
        for node in children:
            if node.is_text_node:
                text.add(_SPACES.sub(" ", plain(node.text_content or "")))
            elif node.is_element_node and node.tag in UNSEEN:
                unseen.append(node)
            elif node.is_element_node:
                text.add(" " * (node.tag in EDGES))
                stack.append((node, node.iter(include_text=True), text.length))
                break
        else:
            stack.pop()
            spans.append((element, start, text.length))
            text.add(" " * (element.tag in EDGES))
    return "".join(text.parts), spans


class _Text:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.length = 0

    def add(self, part: str) -> None:
        if self.parts and self.parts[-1][-1] == " ":
            part = part.lstrip(" ")
        if part:
            self.parts.append(part)
            self.length += len(part)
