"""How a page becomes a text: as a task document writes it, and as a check carries it."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator

from pagebell_core.models.fields import OneOrMore, Section
from pagebell_core.models.record import Record
from pagebell_core.text.html import require_selector
from pagebell_core.text.patterns import require_pattern

Selector = Annotated[str, AfterValidator(require_selector)]
Pattern = Annotated[str, AfterValidator(require_pattern)]


@dataclass(frozen=True, kw_only=True)
class TextRules(Record):
    selector: str | None = None
    remove: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep_html: bool = False

    @property
    def selection(self) -> object:
        """Which part of the page is watched. A new one starts a new baseline."""
        return self.selector


class TextFields(Section):
    css_selector: Selector | None = None
    remove: OneOrMore[Selector] = ()
    ignore: OneOrMore[Pattern] = ()
    keep_html: bool = False

    def text_rules(self) -> TextRules:
        return TextRules(
            selector=self.css_selector, remove=self.remove, ignore=self.ignore, keep_html=self.keep_html
        )
