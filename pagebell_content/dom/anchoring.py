"""Select an element that has no name by the words of its neighbours.

A position would pass to the next element that comes to stand there. This selector stops matching instead.
"""

import re

from pagebell_content.dom.tree import DomTree, Element

MAX_LEVELS = 4
MAX_WORDS_LENGTH = 40

_STEADY_WORDS = re.compile(r"""[^\W\d][^\d"\\]*""")
_TAG = re.compile(r"[a-z][a-z\d-]*")


def anchored_selector(element: Element, tree: DomTree) -> str | None:
    """Write an XPath that matches only this element, for as long as it stands between the same neighbours."""
    below = ""
    for box in element.lineage()[:MAX_LEVELS]:
        if box.parent is None or not _TAG.fullmatch(box.tag):
            break
        siblings = box.parent.children
        index = siblings.index(box)
        tests = [
            _neighbour("preceding-sibling", siblings[:index][::-1], tree),
            _neighbour("following-sibling", siblings[index + 1 :], tree),
        ]
        written = f"//{box.tag}[{' and '.join(tests)}]{below}"
        if "contains(" in written and tree.matching(written) == [element]:
            return written
        below = f"/{box.tag}{below}"
    return None


def _neighbour(axis: str, siblings: list[Element], tree: DomTree) -> str:
    """Test for the nearest of these siblings that has words, or else for there being no more of them."""
    for distance, sibling in enumerate(siblings, 1):
        texts = (tree.texts[n] for n in range(*sibling.span) if n not in tree.labels)
        if runs := next(filter(None, map(_STEADY_WORDS.findall, texts)), None):
            words = max(runs, key=len)[:MAX_WORDS_LENGTH].strip()
            if words not in " ".join(sibling.node.text().replace("\xa0", "_").split()):
                words = max(words.split(), key=len)  # XPath does not take a no-break space for a space.
            return f'{axis}::*[{distance}][contains(normalize-space(), "{words}")]'
    return f"not({axis}::*[{len(siblings) + 1}])"
