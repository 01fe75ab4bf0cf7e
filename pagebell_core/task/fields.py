"""The pieces that every section of a task document is made of."""

from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid

T = TypeVar("T")

MAX_LIST_LENGTH = 200


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_list(value: object) -> object:
    items = value if isinstance(value, list | tuple) else [value]
    if len(items) > MAX_LIST_LENGTH:
        raise InvalidInputError(f"the list has {len(items)} entries; the limit is {MAX_LIST_LENGTH}")
    return items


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


Text = Annotated[str, Field(max_length=1000), BeforeValidator(as_text), AfterValidator(str.strip)]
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
