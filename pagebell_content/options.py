"""The options that say how a page becomes a text."""

import re
from typing import Literal

from msgspec import Struct

from pagebell_content.filters import FilterOptions
from pagebell_content.record import Record

BARE_NAME = re.compile(r"@?[\w-]{1,200}")
AUTOMATIC = "true"
"""Stands in `items` and `nextPage` for a selector that Pagebell finds by itself."""
DEFAULT_MAX_PAGES = 50


class PriceOptions(Record, frozen=True, kw_only=True):
    stock: str | None = None
    """A selector."""
    currency: str | None = None
    decimal: str | None = None
    offer: str | None = None
    """Part of the name, SKU or address of the offers that count."""
    several: bool = False
    """Different prices in the selection are so many offers."""


class ExtractOptions(FilterOptions, frozen=True, kw_only=True):
    """Everything that `extract` needs: the selectors, the filters, and the kind of text to make."""

    keep_html: bool = False
    price: PriceOptions | None = None
    items: str | None = None
    item_key: str | None = None
    item_fields: tuple[tuple[str, str], ...] = ()
    """Each field's name, and what finds it in an item."""
    next_page: str | None = None
    max_pages: int = DEFAULT_MAX_PAGES

    @property
    def kind(self) -> Literal["text", "price", "items"]:
        """Which canonical text a page becomes, and so how its changes are summarised."""
        return "price" if self.price else "items" if self.items else "text"

    @property
    def allows_blank(self) -> bool:
        """Whether a page without any text gives an empty text instead of failing."""
        return False

    @property
    def selection(self) -> object:
        """Identify the part of the page that is watched. A new selection starts a new baseline."""
        if self.price:
            # JSON leaves defaults out, so an option added in a later release keeps the selection the same.
            return (self.selectors, self.kind, self.price.to_json())
        if self.items:
            return (self.selectors, self.kind, self.items, self.item_key)
        if not self.more_selectors and self.output == "text":
            return self.selector
        return (self.selectors, self.output)


class Corrections(Struct, frozen=True):
    """The selectors with which a user overrules the judgement. The nearest match around a text counts."""

    matters: tuple[str, ...] = ()
    furniture: tuple[str, ...] = ()
