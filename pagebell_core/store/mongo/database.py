"""Connect to MongoDB, translate the driver's types and errors, and write conditionally in batches."""

import functools
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC
from typing import Any, ParamSpec, TypeVar
from urllib.parse import parse_qs, urlsplit

import bson
from bson.codec_options import CodecOptions, DatetimeConversion, TypeCodec, TypeRegistry
from bson.raw_bson import RawBSONDocument
from pymongo import AsyncMongoClient, InsertOne, WriteConcern
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.asynchronous.cursor import AsyncCursor
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import BulkWriteError, ConfigurationError, InvalidName, PyMongoError
from pymongo.read_concern import ReadConcern
from pymongo.read_preferences import Primary

from pagebell_core.clock import SECOND
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.ids import Oid, id_of, id_text, key_of, keys_spelled
from pagebell_core.masking import mask_urls
from pagebell_core.task.documents import Fields

P = ParamSpec("P")
T = TypeVar("T")

Mongo = AsyncDatabase[Fields]
Table = AsyncCollection[Fields]

_DUPLICATE_KEY = 11000
_TIMEOUTS = {"serverSelectionTimeoutMS": 5_000, "connectTimeoutMS": 5_000, "socketTimeoutMS": 120_000}
_LEAST_LEASE = 3 * SECOND
"""A shorter wait for an answer would take a busy server for a silent one."""
STALLED_SECONDS = 4
_calls: dict[object, float] = {}
"""When each of this process's unanswered calls began, oldest first."""
# An acknowledgement from memory, or from a primary that then steps down, could lose a committed change.
_DURABLE = WriteConcern(w="majority", j=True, wtimeout=30_000)
_UNJOURNALED = WriteConcern(w=1)
# Whatever the URL or the cluster prefers: a conditional write can only succeed on the latest version.
_LATEST = ReadConcern("local")


class _OidCodec(TypeCodec):
    python_type = Oid
    bson_type = bson.ObjectId

    def transform_python(self, value: Oid) -> bson.ObjectId:
        return bson.ObjectId(value.hex)

    def transform_bson(self, value: bson.ObjectId) -> Oid:
        return Oid(str(value))


# Lenient, so that one odd document cannot break the batch that it is read in.
CODEC: CodecOptions[Fields] = CodecOptions(
    tz_aware=True,
    tzinfo=UTC,
    type_registry=TypeRegistry([_OidCodec()]),
    unicode_decode_error_handler="replace",
    datetime_conversion=DatetimeConversion.DATETIME_AUTO,
)


def _timeouts_within(lease: int) -> dict[str, int]:
    """Return time-outs under which a connection that has gone silent costs less than two leases."""
    lease = max(lease, _LEAST_LEASE)
    return {
        "socketTimeoutMS": lease,
        # Otherwise each idle connection of the pool would be tried in turn, for a lease each.
        "maxIdleTimeMS": lease // 2,
        # The driver's monitor gives a server up after the sum of these two.
        "connectTimeoutMS": min(lease * 2 // 3, _TIMEOUTS["connectTimeoutMS"]),
        "heartbeatFrequencyMS": min(lease // 3, 10 * SECOND),
    }


def connect(url: str, lease: int | None = None) -> Mongo:
    """Make a client. A service gives its lease. A command gives none, and may run slow queries."""
    given = {name.lower() for name in parse_qs(urlsplit(url).query)}
    wanted = _TIMEOUTS | (_timeouts_within(lease) if lease else {})
    timeouts: dict[str, Any] = {name: value for name, value in wanted.items() if name.lower() not in given}
    try:
        client: AsyncMongoClient[Fields] = AsyncMongoClient(url, appname="pagebell", **timeouts)
        return client.get_default_database("pagebell", CODEC, Primary(), _DURABLE, _LATEST)
    except (ConfigurationError, InvalidName, ValueError) as error:
        raise InvalidInputError(f"PAGEBELL_STORE: {mask_urls(str(error))}") from None


def without_journal(table: Table) -> Table:
    """Return the collection set up for fast writes that a crash may undo."""
    return table.with_options(write_concern=_UNJOURNALED)


@contextmanager
def outages() -> Iterator[None]:
    try:
        yield
    except PyMongoError as error:
        cause = str(error)
        if isinstance(error, BulkWriteError):  # Its own text repeats the documents.
            cause = (error.details["writeErrors"] or error.details["writeConcernErrors"])[0]["errmsg"]
        cause = cause.partition(" (configured timeouts")[0].partition(", full error")[0][:300]
        raise UnavailableError(f"MongoDB cannot be used (check PAGEBELL_STORE): {cause}") from error


def guarded(method: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Make a coroutine raise UnavailableError in place of the driver's errors."""

    @functools.wraps(method)
    async def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        _calls[token := object()] = time.monotonic()
        try:
            with outages():
                return await method(*arguments, **keywords)
        finally:
            del _calls[token]

    return call


def stalled_call() -> str | None:
    """Report a call that is still unanswered. A probe would miss it, by taking another connection."""
    waited = time.monotonic() - next(iter(_calls.values()), time.monotonic())
    return f"MongoDB has not answered a call for {waited:.0f} seconds" if waited > STALLED_SECONDS else None


def to_key(raw_id: object) -> str:
    """Turn any `_id` into a key. Unsupported types get one too, so that their documents can get an error."""
    try:
        return key_of(raw_id)
    except InvalidInputError:
        return "x:" + bson.encode({"_id": raw_id}, codec_options=CODEC).hex()


def to_id(key: str) -> object:
    return bson.decode(bytes.fromhex(key[2:]), CODEC)["_id"] if key.startswith("x:") else id_of(key)


def spellings(name: str) -> list[object]:
    """Return the text itself, and the number or ObjectId that prints as it."""
    return [id_of(key) for key in keys_spelled(name) if id_text(key) == name]


async def first(
    table: Table, query: Fields, order: tuple[str, int], limit: int | None, only: Fields | None = None
) -> list[Fields]:
    """Find the first documents in an order. None means no limit, where the driver uses 0."""
    if limit == 0:
        return []
    return await table.find(query, only, sort=[order], limit=limit or 0, batch_size=limit or 0).to_list()


async def in_batches(
    cursor: AsyncCursor[Any], batch: int, read: Callable[[Any], T]
) -> AsyncGenerator[list[T], None]:
    with outages():
        async with cursor.batch_size(batch):
            while found := await cursor.to_list(batch):
                yield [read(document) for document in found]


async def write_ignoring_duplicates(table: Table, writes: Sequence[Any]) -> tuple[int, set[int]]:
    """Run a bulk write. Return how many writes found or made their document, and the duplicates' indexes."""
    if not writes:
        return 0, set()
    try:
        counts = (await table.bulk_write(writes, ordered=False)).bulk_api_result
    except BulkWriteError as error:
        counts = dict(error.details)
        if counts["writeConcernErrors"] or any(e["code"] != _DUPLICATE_KEY for e in counts["writeErrors"]):
            raise
    done = counts["nInserted"] + counts["nMatched"] + counts["nUpserted"]
    return done, {error["index"] for error in counts["writeErrors"]}


async def saved_ids(table: Table, versions: Mapping[str, int], done: int) -> set[str]:
    """Find the ids that have these new versions, after a batch of conditional writes of which `done` won."""
    if done == len(versions):
        return set(versions)
    found = table.find({"_id": {"$in": list(versions)}}, {"version": 1})
    return {document["_id"] async for document in found if document["version"] == versions[document["_id"]]}


MAX_DOCUMENTS = 250
"""Each document searches the statement's list for its id, so the cost grows with the square of this."""
MAX_BYTES = 4 * 1024 * 1024
"""MongoDB limits a statement to 16 MB."""


def by_id(ids: Sequence[object], values: Sequence[object]) -> Fields:
    """Build an expression that picks the value at the index of the document's id in `ids`."""
    return {"$arrayElemAt": [{"$literal": values}, {"$indexOfArray": [{"$literal": ids}, "$_id"]}]}


async def put_versions(table: Table, expected: Mapping[str, int], documents: Sequence[Fields]) -> set[str]:
    """Write each document that has the expected version, or is absent for 0, and return those ids.

    Many go in one statement, because MongoDB plans each statement of a bulk write anew, which costs more than
    these writes. Each document is still tested and changed atomically, on its own.
    """
    inserts = [InsertOne(document) for document in documents if not expected[document["_id"]]]
    done, _ = await write_ignoring_duplicates(table, inserts)
    for part in _parts([document for document in documents if expected[document["_id"]]]):
        # Versions are random, so no document has the one that is expected of another.
        unchanged = {"_id": {"$in": list(part)}, "version": {"$in": [expected[key] for key in part]}}
        replacement = [{"$replaceWith": by_id(list(part), list(part.values()))}]
        done += (await table.update_many(unchanged, replacement, hint="_id_")).matched_count
    return await saved_ids(table, {document["_id"]: document["version"] for document in documents}, done)


def _parts(documents: Sequence[Fields]) -> Iterator[dict[str, RawBSONDocument]]:
    part: dict[str, RawBSONDocument] = {}
    size = 0
    for document in documents:
        raw = bson.encode(document, codec_options=CODEC)
        if part and (len(part) == MAX_DOCUMENTS or size + len(raw) > MAX_BYTES):
            yield part
            part, size = {}, 0
        part[document["_id"]] = RawBSONDocument(raw)
        size += len(raw)
    if part:
        yield part
