"""How a page becomes a text: as a task document writes it, and as a check carries it."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from pagebell_core.errors import InvalidInputError
from pagebell_core.models.fields import Choice, OneOrMore, Section
from pagebell_core.models.record import Record
from pagebell_core.text.content import Output
from pagebell_core.text.limits import MAX_EXPRESSION_LENGTH
from pagebell_core.text.patterns import require_pattern, require_template
from pagebell_core.text.selectors import require_selector

Selector = Annotated[str, AfterValidator(require_selector)]
Pattern = Annotated[str, AfterValidator(require_pattern)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Replacement(Record):
    pattern: str
    replacement: str = ""


@dataclass(frozen=True, kw_only=True)
class TextRules(Record):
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

    @property
    def selectors(self) -> tuple[str, ...]:
        return (self.selector, *self.more_selectors) if self.selector else self.more_selectors

    @property
    def selection(self) -> object:
        """Which part of the page is watched. A new one starts a new baseline."""
        if not self.more_selectors and self.output == "text":
            return self.selector
        return (self.selectors, self.output)


def _replacement(entry: object) -> Replacement:
    match entry:
        case {"pattern": str(pattern), "with": str(template), **rest} if not rest:
            if len(template) > MAX_EXPRESSION_LENGTH:
                raise InvalidInputError(
                    f'"with" is longer than {MAX_EXPRESSION_LENGTH} characters; shorten it'
                )
            require_template(require_pattern(pattern), template)
            return Replacement(pattern=pattern, replacement=template)
    raise InvalidInputError(
        'an entry is not understood; write it like {"pattern": "colour", "with": "color"}'
    )


class TextFields(Section):
    """`docs/text.md` describes each field."""

    selectors: OneOrMore[Selector] = Field(default=(), alias="cssSelector")
    output: Choice[Output] = "text"
    allow_missing: bool = False
    remove: OneOrMore[Selector] = ()
    ignore: OneOrMore[Pattern] = ()
    replace: OneOrMore[Annotated[Replacement, BeforeValidator(_replacement)]] = ()
    keep_lines: OneOrMore[Pattern] = ()
    drop_lines: OneOrMore[Pattern] = ()
    extract: OneOrMore[Pattern] = ()
    ignore_case: bool = False
    unique_lines: bool = False
    sort_lines: bool = False
    keep_html: bool = False

    @property
    def css_selector(self) -> str | None:
        """The selectors on one line, for display."""
        return ", ".join(self.selectors) or None

    def text_rules(self) -> TextRules:
        same = {name: getattr(self, name) for name in TextFields.model_fields if name != "selectors"}
        return TextRules(selector=next(iter(self.selectors), None), more_selectors=self.selectors[1:], **same)
