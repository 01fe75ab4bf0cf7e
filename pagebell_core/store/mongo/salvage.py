"""Reading documents that the server accepted and the driver refuses, such as malformed binary data."""

from collections.abc import Iterator

import bson
from bson.errors import InvalidBSON
from bson.raw_bson import RawBSONDocument
from pymongo.asynchronous.collection import AsyncCollection

from pagebell_core.store.mongo.database import CODEC, Table
from pagebell_core.task.documents import Fields

UNREADABLE = bson.MinKey()
"""Stands in for such a value. No field accepts it, so validation names the field."""

# By BSON type: the size of a value, or what comes on top of the length that it starts with.
_FIXED = {1: 8, 6: 0, 7: 12, 8: 1, 9: 8, 10: 0, 16: 4, 17: 8, 18: 8, 19: 16, 127: 0, 255: 0}
_ON_TOP = {2: 4, 3: 0, 4: 0, 5: 5, 12: 16, 13: 4, 14: 4, 15: 0}


def undecoded(table: Table) -> AsyncCollection[RawBSONDocument]:
    """The collection, for reads in which one document must not fail its whole batch."""
    return table.with_options(codec_options=CODEC.with_options(document_class=RawBSONDocument))


def decode(document: RawBSONDocument) -> Fields:
    try:
        return bson.decode(document.raw, CODEC)
    except InvalidBSON:
        return {name: _value(element) for name, element in _elements(bytes(document.raw))}


def _value(element: bytes) -> object:
    try:
        [value] = bson.decode((len(element) + 5).to_bytes(4, "little") + element + b"\0", CODEC).values()
    except InvalidBSON:
        return UNREADABLE
    return value


def _elements(raw: bytes) -> Iterator[tuple[str, bytes]]:
    """The top-level fields. The server has checked their sizes."""
    start = 4
    while kind := raw[start]:
        value = raw.index(0, start) + 1
        if kind in _FIXED:
            end = value + _FIXED[kind]
        elif kind in _ON_TOP:
            end = value + _ON_TOP[kind] + int.from_bytes(raw[value : value + 4], "little")
        else:  # A regular expression: its pattern, then its flags.
            end = raw.index(0, raw.index(0, value) + 1) + 1
        yield raw[start + 1 : value - 1].decode(errors="replace"), raw[start:end]
        start = end
