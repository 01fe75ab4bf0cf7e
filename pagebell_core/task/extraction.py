"""The fields of a task that say how its page becomes a text."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    StrictBool,
    create_model,
    model_validator,
)

from pagebell_content.filters import FILTERS, Filter, Replacement
from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.options import AUTOMATIC, BARE_NAME, DEFAULT_MAX_PAGES, PriceOptions
from pagebell_content.patterns import pattern_in, require_pattern, require_template
from pagebell_content.selectors.options import Output
from pagebell_content.selectors.parsing import require_selector
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import (
    TEXT_SCHEMA,
    Choice,
    Number,
    OneOrMore,
    Section,
    as_text,
    is_blank,
    object_with,
)

Selector = Annotated[str, AfterValidator(require_selector)]
Pattern = Annotated[str, AfterValidator(require_pattern)]

MAX_PAGES = 500
MAX_ITEM_FIELDS = 20

_FIELD_NAME = re.compile(r"[^\W\d](?:[\w -]{0,38}\w)?")
_FIELDS_EXAMPLE = '{"salary": ".pay"}'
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


def _item_fields(entry: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(entry, dict):
        raise InvalidInputError(f"write each field's name and selector, like {_FIELDS_EXAMPLE}")
    if len(entry) > MAX_ITEM_FIELDS:
        raise InvalidInputError(f"there are {len(entry)} fields; the limit is {MAX_ITEM_FIELDS}")
    fields = []
    for name, written in entry.items():
        if not (isinstance(name, str) and _FIELD_NAME.fullmatch(name)):
            raise InvalidInputError(f"{name!r:.50} is no name for a field; use up to 40 letters and digits")
        if not isinstance(written, str) or is_blank(written):
            raise InvalidInputError(f"{name} needs a selector, like {_FIELDS_EXAMPLE}")
        if pattern := pattern_in(written):
            require_pattern(pattern)
        fields.append((name, written if pattern else _item_key(written)))
    return tuple(fields)


def _switch_or_selector(value: object) -> object:
    """Read true and false, also as the texts that forms and spreadsheets make of them."""
    word = str(value).strip().lower() if isinstance(value, bool | str) else ""
    return {"true": AUTOMATIC, "false": None}.get(word, value)


_SwitchOrSelector = Annotated[Selector | None, BeforeValidator(_switch_or_selector, StrictBool | str)]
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
        "FilterFields",
        __base__=Section,
        __cls_kwargs__={"defer_build": True},
        **{each.field: _filter_field(each) for each in FILTERS},
    )


class ExtractionFields(FilterFields, defer_build=True):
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
    items: _SwitchOrSelector = Field(
        default=None,
        description="Watch a list item by item: true for the main list, or the selector of its items.",
    )
    item_key: Annotated[str, AfterValidator(_item_key)] | None = Field(
        default=None, description="What tells one item from another: an attribute, a member or a selector."
    )
    item_fields: Annotated[tuple[tuple[str, str], ...], BeforeValidator(_item_fields, dict[str, str])] = (
        Field(
            default=(),
            description="Named parts of each item, for rules and alerts, such as {salary: '.pay'}.",
        )
    )
    next_page: _SwitchOrSelector = Field(
        default=None, description="Read on across pages: true, or the selector of the link to the next one."
    )
    max_pages: Number[Annotated[int, Field(ge=1, le=MAX_PAGES)]] = Field(
        default=DEFAULT_MAX_PAGES, description=f"nextPage reads so many pages. Default: {DEFAULT_MAX_PAGES}."
    )

    @model_validator(mode="after")
    def _watch_one_kind(self) -> Self:
        if self.price and self.items:
            raise InvalidInputError("price and items do not go together; remove one of them", "items")
        if self.item_key and not self.items:
            raise InvalidInputError("itemKey needs items; add the selector of the list's items", "itemKey")
        if self.item_fields and not self.items:
            raise InvalidInputError("itemFields needs items; set it to true or a selector", "itemFields")
        if self.price and self.next_page:
            raise InvalidInputError("a price is read from one page; remove nextPage", "nextPage")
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
