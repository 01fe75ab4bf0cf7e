"""The fields of a task that say how its page becomes a text."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, StrictBool, create_model, model_validator

from pagebell_content.filters import FILTERS, Filter, Replacement
from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.options import BARE_NAME, PriceOptions
from pagebell_content.patterns import require_pattern, require_template
from pagebell_content.selectors.options import Output
from pagebell_content.selectors.parsing import require_selector
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import TEXT_SCHEMA, Choice, OneOrMore, Section, as_text, is_blank, object_with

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


_REPLACEMENT: Any = object_with(
    {"pattern": {"type": "string"}, "with": {"type": "string"}}, "pattern", "with"
)
_PRICE: Any = StrictBool | object_with(
    {name: {"type": "boolean"} if name == "several" else TEXT_SCHEMA for name in _PRICE_OPTIONS}
)
_FILTER_TYPES: dict[str, tuple[Any, object]] = {
    "patterns": (OneOrMore[Pattern], ()),
    "replacements": (OneOrMore[Annotated[Replacement, PlainValidator(_replacement, _REPLACEMENT)]], ()),
    "switch": (bool, False),
}


def _filter_field(each: Filter) -> Any:
    field_type, default = _FILTER_TYPES[each.value]
    return field_type, Field(default=default, description=each.description)


if TYPE_CHECKING:
    FilterFields = Section  # Typed code reads a task's filters from its definition.
else:
    FilterFields = create_model(
        "FilterFields", __base__=Section, **{each.field: _filter_field(each) for each in FILTERS}
    )


class ExtractionFields(FilterFields):
    selectors: OneOrMore[Selector] = Field(
        default=(),
        alias="cssSelector",
        description="What to watch: CSS, XPath or JSONPath, or a list. Default: the whole page.",
    )
    output: Choice[Output] = Field(
        default="text",
        description="text (the default); links, which adds each link's address; or source, the markup.",
    )
    allow_missing: bool = Field(
        default=False, description="A selector without a match is content, not a failure."
    )
    remove: OneOrMore[Selector] = Field(default=(), description="Selectors of what to erase from the page.")
    keep_html: bool = Field(default=False, description="Store the markup of the matches with each new text.")
    price: Annotated[PriceOptions | None, PlainValidator(_price, _PRICE)] = Field(
        default=None, description="Watch a product's price and stock: true, or options for reading them."
    )
    items: Selector | None = Field(
        default=None, description="Watch a list item by item: the selector of its items."
    )
    item_key: Annotated[str, AfterValidator(_item_key)] | None = Field(
        default=None, description="What tells one item from another: an attribute, a member or a selector."
    )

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

    def extraction_part(self) -> dict[str, Any]:
        """Return these fields as a definition holds them."""
        part = self.values_of(ExtractionFields)
        selectors = part.pop("selectors")
        return part | {"selector": selectors[0] if selectors else None, "more_selectors": selectors[1:]}
