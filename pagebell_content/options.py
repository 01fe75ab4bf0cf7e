"""The options that say how a page becomes a text."""

import re
from typing import Literal

from pagebell_content.formats.query import Output
from pagebell_content.record import Record

BARE_NAME = re.compile(r"@?[\w-]{1,200}")


class Replacement(Record, frozen=True, kw_only=True):
    pattern: str
    replacement: str = ""


class PriceOptions(Record, frozen=True, kw_only=True):
    stock: str | None = None
    """A selector."""
    currency: str | None = None
    decimal: str | None = None
    offer: str | None = None
    """Part of the name, SKU or address of the offers that count."""
    several: bool = False
    """Different prices in the selection are so many offers."""


class ExtractOptions(Record, frozen=True, kw_only=True):
    selector: str | None = None
    more_selectors: tuple[str, ...] = ()
    output: Output = "text"
    allow_missing: bool = False
    remove: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    replace: tuple[Replacement, ...] = ()
    keep_lines: tuple[str, ...] = ()
    drop_lines: tuple[str, ...] = ()
    extract: tuple[str, ...] = ()
    ignore_case: bool = False
    unique_lines: bool = False
    sort_lines: bool = False
    keep_html: bool = False
    price: PriceOptions | None = None
    items: str | None = None
    item_key: str | None = None

    @property
    def kind(self) -> Literal["text", "price", "items"]:
        """Which canonical text a page becomes, and so which story its changes tell."""
        return "price" if self.price else "items" if self.items else "text"

    @property
    def allows_blank(self) -> bool:
        """Whether a page without any text gives an empty text instead of failing."""
        return False

    @property
    def selectors(self) -> tuple[str, ...]:
        return (self.selector, *self.more_selectors) if self.selector else self.more_selectors

    @property
    def selection(self) -> object:
        """Which part of the page is watched. A new one starts a new baseline."""
        if self.price:
            return (self.selectors, self.kind, self.price.to_json())  # A later option leaves it as it is.
        if self.items:
            return (self.selectors, self.kind, self.items, self.item_key)
        if not self.more_selectors and self.output == "text":
            return self.selector
        return (self.selectors, self.output)
