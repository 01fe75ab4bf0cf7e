"""The base of the records that are stored or sent."""

from functools import cache
from typing import Any, Self, cast

import msgspec
from pydantic import BaseModel

from pagebell_content.errors import InvalidInputError


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """A value that is stored or sent. Like every private value it is a struct, which is copied in C.

    Defaults are left out and unknown fields are skipped, so a new field with a default changes no format.
    """

    def to_fields(self) -> dict[str, Any]:
        return cast(dict[str, Any], msgspec.to_builtins(self, builtin_types=(bytes,), enc_hook=_dumped))

    def to_json(self) -> str:
        return _JSON.encode(self).decode()

    def pack(self) -> bytes:
        return _MSGPACK.encode(self)

    @classmethod
    def from_fields(cls, fields: object) -> Self:
        try:
            return msgspec.convert(fields, cls, strict=False, dec_hook=_validated)
        except msgspec.ValidationError as error:
            raise InvalidInputError(f"this is no {cls.__name__}: {error}") from None

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cast(Self, _json_decoder(cls).decode(text))

    @classmethod
    def from_json_lines(cls, text: str) -> list[Self]:
        return _json_decoder(cls).decode_lines(text)

    @classmethod
    def unpack(cls, body: bytes) -> Self:
        """Raises InvalidInputError for bytes that `pack` did not make."""
        try:
            return cast(Self, _msgpack_decoder(cls).decode(body))
        except msgspec.ValidationError as error:
            raise InvalidInputError(f"this is no {cls.__name__}: {error}") from None
        except (ValueError, RecursionError):
            raise InvalidInputError(f"this is no {cls.__name__}: it is not MessagePack") from None


def _dumped(part: BaseModel) -> object:
    """Targets and rules are pydantic models, because users write them."""
    return part.model_dump(by_alias=True, exclude_defaults=True)


def _validated(model: type[BaseModel], fields: object) -> BaseModel:
    return model.model_validate(fields)


_JSON = msgspec.json.Encoder(enc_hook=_dumped)
_MSGPACK = msgspec.msgpack.Encoder(enc_hook=_dumped)


@cache
def _json_decoder(record: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(record, dec_hook=_validated)


@cache
def _msgpack_decoder(record: type) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(record, dec_hook=_validated)
