"""What the reader of each format is asked, and what it answers."""

from dataclasses import dataclass
from typing import Literal

from pagebell_core.text.selectors import Selector

Output = Literal["text", "links", "source"]


@dataclass(frozen=True, slots=True)
class Query:
    selectors: tuple[Selector, ...]
    """With none, the whole page is read."""
    remove: tuple[Selector, ...]
    output: Output
    keep_markup: bool
    url: str


@dataclass(frozen=True, slots=True)
class Content:
    texts: list[str | None]
    """One for each selector, None where it matched nothing; or one for the whole page."""
    markup: str | None = None
    indented: bool = False
    blank: bool = False
    """Known to show nothing at all, so that a missing element proves nothing."""
