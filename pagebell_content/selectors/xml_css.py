"""CSS selectors for XML, as XPath.

Each element is tested on its own, looking up and back. libxml2 takes quadratic time over the usual
translation, whose descendant steps and unions merge large sets of nodes.
"""

import re
from functools import lru_cache
from typing import Any

from cssselect import GenericTranslator, SelectorError, parse
from cssselect.parser import CombinedSelector

from pagebell_content.selectors.parsing import Selector

_AXES = {" ": "ancestor::*", ">": "parent::*", "+": "preceding-sibling::*[1]", "~": "preceding-sibling::*"}
_SIBLING_COUNT = re.compile(r"""'[^']*'|"[^"]*"|count\((\w+-sibling::[\w*.-]+)\) (<?=) (\d+)""")


class _PlainTranslator(GenericTranslator):
    def xpath_contains_function(self, xpath: Any, function: Any) -> Any:
        needle = " ".join(" ".join(str(token.value) for token in function.arguments).split())
        return xpath.add_condition(f"contains(normalize-space(), {self.xpath_literal(needle)})")

    def test(self, tree: Any) -> str:
        if isinstance(tree, CombinedSelector):
            return f"{self.test(tree.subselector)}[{_AXES[tree.combinator]}[{self.test(tree.selector)}]]"
        return f"self::{self.xpath(tree)}"


class _Translator(_PlainTranslator):
    """Names match as in a browser: `title` in any namespace, `dc|title` and `dc\\:title` by prefix."""

    def xpath_element(self, selector: Any) -> Any:
        path = self.xpathexpr_cls(element="*")
        if name := selector.element:
            name = name if selector.namespace in (None, "*") else f"{selector.namespace}:{name}"
            path.add_condition(f"{'name' if ':' in name else 'local-name'}() = {self.xpath_literal(name)}")
        return path


@lru_cache(maxsize=1024)
def css_to_xpath(selector: Selector) -> str:
    # `:first-of-type` and its kin need the element's name in the path.
    translator = _PlainTranslator() if "-of-type" in selector.query else _Translator()
    try:
        tests = " or ".join(translator.test(each.parsed_tree) for each in parse(selector.query))
    except (SelectorError, RecursionError):
        raise selector.misfit("XML", "write it as an XPath") from None
    return f"/descendant::*[{_SIBLING_COUNT.sub(_without_counting, tests)}]"


def _without_counting(match: re.Match[str]) -> str:
    """A position is found at once, where a count walks every sibling."""
    siblings, operator, count = match.groups()
    if siblings is None:
        return match[0]
    at_most = f"not({siblings}[{int(count) + 1}])"
    return f"({siblings}[{count}] and {at_most})" if operator == "=" and int(count) else at_most
