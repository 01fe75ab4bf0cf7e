"""How a page becomes a text: as a task document writes it, and as a check carries it."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from pagebell_content.filters import Replacement
from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.options import BARE_NAME, PriceOptions
from pagebell_content.patterns import require_pattern, require_template
from pagebell_content.selectors.options import Output
from pagebell_content.selectors.parsing import require_selector
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import Choice, OneOrMore, Section, as_text, is_blank

Selector = Annotated[str, AfterValidator(require_selector)]
Pattern = Annotated[str, AfterValidator(require_pattern)]

_PRICE_OPTIONS = {
    "stock": "a selector such as '#availability'",
    "currency": "a code such as EUR",
    "decimal": '"." or ","',
    "offer": "up to 200 characters of the offer's name or SKU",
    "several": "true or false",
}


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


def _price(entry: object) -> PriceOptions | None:
    if isinstance(entry, bool):
        return PriceOptions() if entry else None
    if not isinstance(entry, dict):
        raise InvalidInputError('write true, or options such as {"currency": "EUR"}')
    given = {name: value for name, value in entry.items() if not is_blank(value)}
    if not isinstance(several := given.pop("several", False), bool):
        raise InvalidInputError(f"several is not understood; write {_PRICE_OPTIONS['several']}")
    options = {name: _price_option(name, as_text(value)) for name, value in given.items()}
    return PriceOptions(several=several, **options)


def _price_option(name: object, value: object) -> str:
    text = value.strip() if isinstance(value, str) else ""
    if name == "stock" and text:
        return require_selector(text)
    if name == "currency" and re.fullmatch("[A-Za-z]{3}", text):
        return text.upper()
    if (name == "decimal" and text in (".", ",")) or (name == "offer" and 0 < len(text) <= 200):
        return text
    if name not in _PRICE_OPTIONS:
        raise InvalidInputError(f"{name!r} is not an option; use one of {', '.join(_PRICE_OPTIONS)}")
    raise InvalidInputError(f"{name} is not understood; write {_PRICE_OPTIONS[name]}")


def _item_key(key: str) -> str:
    """A bare name is an attribute or a JSON member, which need not be a sound selector."""
    return key.strip() if BARE_NAME.fullmatch(key.strip()) else require_selector(key)


class TextFields(Section):
    """`docs/selectors.md` and `docs/prices-and-lists.md` describe each field."""

    selectors: OneOrMore[Selector] = Field(default=(), alias="cssSelector")
    output: Choice[Output] = "text"
    allow_missing: bool = False
    remove: OneOrMore[Selector] = ()
    ignore: OneOrMore[Pattern] = ()
    replace: OneOrMore[Annotated[Replacement, PlainValidator(_replacement)]] = ()
    keep_lines: OneOrMore[Pattern] = ()
    drop_lines: OneOrMore[Pattern] = ()
    extract: OneOrMore[Pattern] = ()
    ignore_case: bool = False
    unique_lines: bool = False
    sort_lines: bool = False
    keep_html: bool = False
    price: Annotated[PriceOptions | None, PlainValidator(_price)] = None
    items: Selector | None = None
    item_key: Annotated[str, AfterValidator(_item_key)] | None = None

    @model_validator(mode="after")
    def _watch_one_kind(self) -> Self:
        if self.price and self.items:
            raise InvalidInputError("price and items do not go together; remove one of them", "items")
        if self.item_key and not self.items:
            raise InvalidInputError("itemKey needs items; add the selector of the list's items", "itemKey")
        return self

    @property
    def css_selector(self) -> str | None:
        """The selectors on one line, for display."""
        return ", ".join(self.selectors) or None
