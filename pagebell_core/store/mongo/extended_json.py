"""Convert the BSON types that Pagebell does not use to Extended JSON, which any store can keep, and back."""

import json
from datetime import datetime

import bson
from bson import json_util
from bson.errors import BSONError

from pagebell_core.ids import Oid
from pagebell_core.task.documents import Fields

_COMMON = (str, int, float, datetime, Oid, type(None))
_OPTIONS = json_util.CANONICAL_JSON_OPTIONS.with_options(
    datetime_conversion=bson.DatetimeConversion.DATETIME_MS
)
_TAGS = {
    "$binary",
    "$code",
    "$date",
    "$maxKey",
    "$minKey",
    "$numberDecimal",
    "$regularExpression",
    "$timestamp",
}


def to_portable(fields: Fields) -> Fields:
    return {name: _portable(value) for name, value in fields.items()}


def from_portable(fields: Fields) -> Fields:
    return {name: _native(value) for name, value in fields.items()}


def _portable(value: object) -> object:
    match value:
        case dict():
            return to_portable(value)
        case list():
            return [_portable(item) for item in value]
        case bson.DBRef():  # On the wire it is an ordinary document.
            return to_portable(dict(value.as_doc()))
        case bson.DatetimeMS():  # Beyond the years of `datetime`. This is how `untag` leaves such a date.
            return {"$date": int(value)}
        case bson.Code():
            scope = {} if value.scope is None else {"$scope": to_portable(dict(value.scope))}
            return {"$code": str(value), **scope}
    return value if isinstance(value, _COMMON) else json.loads(json_util.dumps(value, json_options=_OPTIONS))


def _native(value: object) -> object:
    if isinstance(value, list):
        return [_native(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = from_portable(value)
    if _TAGS.isdisjoint(fields):
        return fields
    try:
        return json_util.object_hook(fields, _OPTIONS)
    except (BSONError, ValueError, TypeError, LookupError, ArithmeticError, AttributeError):
        return fields  # It only looks like one.
