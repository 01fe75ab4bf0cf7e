"""The base of the records that are stored or sent."""

from typing import Any, Self, cast

import msgpack
from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from pagebell_core.errors import InvalidInputError
from pagebell_core.validation import explain


class Record:
    """Gives a frozen dataclass its stored forms.

    Defaults are left out and unknown fields are skipped, so a new field with a default changes no format.
    """

    __slots__ = ()
    __pydantic_config__ = ConfigDict(alias_generator=to_camel, serialize_by_alias=True)

    def to_fields(self) -> dict[str, Any]:
        return cast(dict[str, Any], _adapter(type(self)).dump_python(self, exclude_defaults=True))

    def to_json(self) -> str:
        return _adapter(type(self)).dump_json(self, exclude_defaults=True).decode()

    def pack(self) -> bytes:
        return cast(bytes, msgpack.packb(self.to_fields()))

    @classmethod
    def from_fields(cls, fields: object) -> Self:
        try:
            return cast(Self, _adapter(cls).validate_python(fields))
        except ValidationError as error:
            raise InvalidInputError(f"this is no {cls.__name__}: {explain(error)}") from None

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cast(Self, _adapter(cls).validate_json(text))

    @classmethod
    def unpack(cls, body: bytes) -> Self:
        """Raises InvalidInputError for bytes that `pack` did not make."""
        try:
            fields = msgpack.unpackb(body)
        except (ValueError, TypeError, msgpack.UnpackException):
            raise InvalidInputError(f"this is no {cls.__name__}: it is not MessagePack") from None
        return cls.from_fields(fields)


_ADAPTERS: dict[type, TypeAdapter[Any]] = {}


def _adapter(record: type) -> TypeAdapter[Any]:
    if record not in _ADAPTERS:
        _ADAPTERS[record] = TypeAdapter(record)
    return _ADAPTERS[record]
