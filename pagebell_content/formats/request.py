"""The input and the output of every format's reader."""

from typing import Self

from msgspec import Struct

from pagebell_content.options import ExtractOptions
from pagebell_content.selectors.options import Output
from pagebell_content.selectors.parsing import Selector, parse_selector


class ReadRequest(Struct, frozen=True):
    selectors: tuple[Selector, ...]
    """With none, the whole page is read."""
    remove: tuple[Selector, ...]
    output: Output
    keep_markup: bool
    url: str
    words_only: bool = False
    """Leave out marks, labels and XML attributes, whose numbers could be taken for a price."""

    @classmethod
    def of(cls, options: ExtractOptions, url: str) -> Self:
        """Parse the options' selectors. Raises InvalidInputError."""
        selectors, remove = (tuple(map(parse_selector, each)) for each in (options.selectors, options.remove))
        return cls(selectors, remove, options.output, options.keep_html, url, options.kind == "price")


class SelectedContent(Struct, frozen=True):
    texts: list[str | None]
    """One for each selector, None where it matched nothing; or one for the whole page."""
    markup: str | None = None
    indented: bool = False
    blank: bool = False
    """Known to show nothing at all, so that a missing element proves nothing."""
