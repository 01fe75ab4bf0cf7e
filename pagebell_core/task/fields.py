"""The field types that every section of a task document is made of.

A validator that reads a field before pydantic does names what it accepts in `json_schema_input_type`.
"""

from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel
from typing_extensions import TypeAliasType

from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid

T = TypeVar("T")

MAX_LIST_LENGTH = 200
BLANK = {"type": ["null", "string"], "pattern": r"^\s*$"}
"""The JSON Schema of a field that counts as left out."""


def text_matching(pattern: str) -> Any:
    """Return an input type for text that matches the pattern, with any spaces around it."""
    return Annotated[str, Field(pattern=rf"^\s*(?:{pattern})\s*$")]


def object_with(members: dict[str, Any], *required: str, **keywords: Any) -> Any:
    """Return an input type for an object whose members have the given JSON Schemas."""
    optional = {name: {"anyOf": [shape, BLANK]} for name, shape in members.items() if name not in required}
    schema = {"type": "object", "properties": members | optional, "additionalProperties": BLANK}
    return Annotated[Any, WithJsonSchema({**schema, "required": list(required), **keywords})]


ObjectId: Any = TypeAliasType("ObjectId", object_with({"$oid": {"pattern": "^[0-9a-fA-F]{24}$"}}, "$oid"))
Duration: Any = TypeAliasType(
    "Duration", text_matching("(?:[0-9]+(?:[.][0-9]+)? ?(?:[mM][sS]|[wdhmsWDHMS]) ?){1,6}")
)
ANY_TEXT: Any = str | float | ObjectId
TEXT_SCHEMA = {"type": ["string", "number", "object"]}
"""What `as_text` reads, as an input type and as a JSON Schema."""


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_list(value: object) -> list[Any] | tuple[Any, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    if len(items) > MAX_LIST_LENGTH:
        raise InvalidInputError(f"the list has {len(items)} entries; the limit is {MAX_LIST_LENGTH}")
    return items


def split_words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def as_text(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, int | float | Oid) and not isinstance(value, bool) else value


def as_choice(value: object) -> object:
    text = as_text(value)
    return text.strip().lower() if isinstance(text, str) else text


def not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise InvalidInputError(f"{str(value).lower()} is not a number")
    return value


Text = Annotated[str, Field(max_length=1000), BeforeValidator(as_text, ANY_TEXT), AfterValidator(str.strip)]
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(as_list)]
Choice = Annotated[T, BeforeValidator(as_choice)]
Number = Annotated[T, BeforeValidator(not_a_switch)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, fields: object) -> object:
        """Forms and other programs write null or "" for a field that was left out."""
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if not is_blank(value)}

    def values_of(self, section: "type[Section]") -> dict[str, Any]:
        """Return the values of the fields that one of this model's base sections declares."""
        return {name: self.__dict__[name] for name in section.__pydantic_fields__}
