"""The input and the output of every format's reader."""

from msgspec import Struct

from pagebell_content.selectors.options import Output
from pagebell_content.selectors.parsing import Selector


class ReadRequest(Struct, frozen=True):
    selectors: tuple[Selector, ...]
    """With none, the whole page is read."""
    remove: tuple[Selector, ...]
    output: Output
    keep_markup: bool
    url: str


class SelectedContent(Struct, frozen=True):
    texts: list[str | None]
    """One for each selector, None where it matched nothing; or one for the whole page."""
    markup: str | None = None
    indented: bool = False
    blank: bool = False
    """Known to show nothing at all, so that a missing element proves nothing."""
