"""CSS selectors for XML, as XPath."""

from functools import lru_cache
from typing import Any

from cssselect import GenericTranslator, SelectorError

from pagebell_core.text.selectors import Selector


class _Translator(GenericTranslator):
    """Names match as in a browser: `title` in any namespace, `dc|title` and `dc\\:title` by prefix."""

    def xpath_element(self, selector: Any) -> Any:
        path = self.xpathexpr_cls(element="*")
        if name := selector.element:
            name = name if selector.namespace in (None, "*") else f"{selector.namespace}:{name}"
            path.add_condition(f"{'name' if ':' in name else 'local-name'}() = {self.xpath_literal(name)}")
        return path

    def xpath_contains_function(self, xpath: Any, function: Any) -> Any:
        needle = " ".join(" ".join(str(token.value) for token in function.arguments).split())
        return xpath.add_condition(f"contains(normalize-space(), {self.xpath_literal(needle)})")


class _PlainTranslator(GenericTranslator):
    """For `:first-of-type` and its kin, which need an element's name in the path."""

    xpath_contains_function = _Translator.xpath_contains_function


@lru_cache(maxsize=1024)
def css_to_xpath(selector: Selector) -> str:
    translator = _PlainTranslator() if "-of-type" in selector.query else _Translator()
    try:
        return translator.css_to_xpath(selector.query)
    except (SelectorError, RecursionError):
        raise selector.misfit("XML", "write it as an XPath") from None
