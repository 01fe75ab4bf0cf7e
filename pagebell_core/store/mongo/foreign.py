"""Read what other programs store: documents that the driver refuses, and BSON types that Pagebell lacks.

Those types are converted to Extended JSON, which any store can keep, and back.
"""

import json
from collections.abc import AsyncGenerator, Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar

import bson
from bson import json_util
from bson.errors import BSONError, InvalidBSON
from bson.raw_bson import RawBSONDocument

from pagebell_core.ids import Oid
from pagebell_core.store.mongo.database import CODEC, Table, outages
from pagebell_core.task.documents import UNDECODABLE, Fields

T = TypeVar("T")


class ForeignReader:
    """Decodes documents one by one, so that one with malformed binary data does not fail its whole batch.

    Such a document comes back as its `_id`, the fields in `keep`, and the driver's error under UNDECODABLE.
    """

    def __init__(self, table: Table, keep: Sequence[str] = ()) -> None:
        self.raw = table.with_options(codec_options=CODEC.with_options(document_class=RawBSONDocument))
        self._database = table.database
        self._keep = keep

    async def find(self, query: Fields, only: Fields | None = None, **options: Any) -> list[Fields]:
        return [await self.decode(raw) for raw in await self.raw.find(query, only, **options).to_list()]

    async def stream(
        self, only: Fields | None, batch: int, read: Callable[[Fields], T]
    ) -> AsyncGenerator[list[T], None]:
        # One cursor, because paging by `_id` would stop at the end of the first id type.
        with outages():
            async with self.raw.find({}, only, batch_size=batch) as cursor:
                while found := await cursor.to_list(batch):
                    yield [read(await self.decode(raw)) for raw in found]

    async def decode(self, raw: RawBSONDocument) -> Fields:
        try:
            return bson.decode(raw.raw, CODEC)
        except InvalidBSON as error:
            return await self._identify(raw) | {UNDECODABLE: str(error)}

    async def _identify(self, raw: RawBSONDocument) -> Fields:
        """Return the document's id, and those of the fields to keep that can be decoded."""
        names = ("_id", *self._keep)
        if not (fields := await self._project(raw, names)):
            for name in names:
                fields |= await self._project(raw, [name])
        return fields if "_id" in fields else {"_id": bson.MinKey()}  # The id itself may be malformed.

    async def _project(self, raw: RawBSONDocument, names: Sequence[str]) -> Fields:
        """Ask the server, which can read the document, for some fields. Return none if one is malformed."""
        pipeline: list[Fields] = [{"$documents": {"$literal": [raw]}}, {"$project": dict.fromkeys(names, 1)}]
        try:
            return await (await self._database.aggregate(pipeline)).next()
        except InvalidBSON:
            return {}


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
