"""The options that say which parts of a page are read."""

from typing import Literal

from pagebell_content.record import Record

Output = Literal["text", "links", "source"]


class SelectorOptions(Record, frozen=True, kw_only=True):
    selector: str | None = None
    more_selectors: tuple[str, ...] = ()
    output: Output = "text"
    allow_missing: bool = False
    remove: tuple[str, ...] = ()

    @property
    def selectors(self) -> tuple[str, ...]:
        return (self.selector, *self.more_selectors) if self.selector else self.more_selectors
