"""Task documents as their owners wrote them, and their JSON forms."""

import json
import math
import re
from datetime import datetime
from functools import cached_property
from typing import Any

from msgspec import Struct

from pagebell_content.hashing import sha256
from pagebell_core.clock import from_datetime, parse_instant, to_datetime, to_iso
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid, key_of

Fields = dict[str, Any]

NEXT_TIME = "nextExecuteTime"
ERROR = "error"
UNDECODABLE = "pagebellUndecodable"
"""The field that marks a document which the database's driver cannot decode. It holds the driver's error."""
MAX_DOCUMENT_BYTES = 1024 * 1024
MAX_DEPTH = 50


class TaskDocument(Struct, frozen=True, dict=True):
    """A stored task, not yet validated."""

    key: str
    fields: Fields

    @cached_property
    def content(self) -> str:
        """The document as text, without the two fields that the scheduler keeps. Every edit changes it."""
        return ascii(sorted([item for item in self.fields.items() if item[0] not in (NEXT_TIME, ERROR)]))

    @cached_property
    def digest(self) -> str:
        return sha256(self.content.encode())[:16]

    @property
    def owner(self) -> str | None:
        """The key of the user that `userId` names."""
        try:
            return key_of(self.fields.get("userId"))
        except InvalidInputError:
            return None


def dump_extended(value: object) -> str:
    """Write JSON that keeps ObjectIds and dates apart from text, as MongoDB's Extended JSON does."""
    try:
        return _ENCODER.encode(value)
    except ValueError:  # MongoDB can hold NaN and infinity, and JSON cannot.
        return _ENCODER.encode(tagged(value))


def tagged(value: object) -> Any:
    """The value in JSON's own types, with an Extended JSON object for each part that has none."""
    if isinstance(value, dict):
        return {name: tagged(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [tagged(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"$numberDouble": json.dumps(value)}
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)  # The driver has a subclass of its own.
    return value if isinstance(value, str | float | bool | None) else _tagged(value)


def load_extended(text: str) -> Any:
    return _DECODER.decode(text)


def plain(value: object) -> str:
    """Convert a value that JSON lacks. This is a `default` for `json.dumps`."""
    return to_iso(from_datetime(value)) if isinstance(value, datetime) else str(value)


def _tagged(value: object) -> object:
    if isinstance(value, Oid):
        return {"$oid": value.hex}
    return {"$date": plain(value)} if isinstance(value, datetime) else str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_tagged, allow_nan=False)


def untag(value: Fields) -> object:
    """The value that an Extended JSON object such as `{"$oid": …}` stands for."""
    if len(value) != 1:
        return value
    [(tag, content)] = value.items()
    try:
        match tag:
            case "$oid":
                return Oid.parse(content)
            case "$date":
                return _date(content)
            case "$numberLong" | "$numberInt":
                return int(content)
            case "$numberDouble":
                return float(content)
    except (ValueError, TypeError, OverflowError):
        pass  # Left as it is, for validation to refuse by the field's name.
    return value


def _date(content: object) -> datetime:
    """Read a date without clamping it as a task's times are, since a user's own may lie before 1970."""
    if isinstance(content, str) and "-" in content[1:]:
        return to_datetime(from_datetime(datetime.fromisoformat(content.strip())))
    return to_datetime(content if type(content) is int else parse_instant(content))


_DECODER = json.JSONDecoder(object_hook=untag)


def require_storable(fields: Fields) -> None:
    """Refuse what one of the stores could not hold, so that both accept the same tasks."""
    _require_storable(fields, 0)
    try:
        size = len(dump_extended(fields).encode())
    except UnicodeEncodeError:
        raise InvalidInputError("the task holds text that is not valid Unicode; retype it") from None
    if size > MAX_DOCUMENT_BYTES:
        raise InvalidInputError(f"the task takes {size:,} bytes; the limit is 1 MiB")


def _require_storable(value: object, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InvalidInputError(f"the task is nested more than {MAX_DEPTH} levels deep; flatten it")
    if isinstance(value, dict):
        if _is_carried(value):
            return
        for name, item in value.items():
            if "\0" in name or name.startswith("$"):
                raise InvalidInputError(
                    f"{name!r} cannot be a field name, or its value {item!r} is malformed"
                )
            _require_storable(item, depth + 1)
    elif isinstance(value, list):
        for item in value:
            _require_storable(item, depth + 1)
    elif isinstance(value, int | float) and not abs(value) < (2**63 if isinstance(value, int) else 1e308):
        raise InvalidInputError(f"the number {value} cannot be stored; write it as text")


_DECIMAL = re.compile(r"-?(?=(?:\.?[0-9]){1,34}(?:E|$))[0-9]+(?:\.[0-9]+)?(?:E[-+]?[0-9]{1,3})?")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


def _is_carried(value: Fields) -> bool:
    """Return whether this is another program's decimal, bytes or UUID, which both stores can keep."""
    match list(value.items()):
        case [("$numberDecimal", str(number))]:
            return bool(_DECIMAL.fullmatch(number))
        case [("$binary", {"base64": str(data), "subType": kind, **others})] if not others:
            is_uuid = kind in ("03", "04") and len(data) == 24 and data.endswith("==")
            return (is_uuid or kind == "00") and bool(_BASE64.fullmatch(data))
    return False
