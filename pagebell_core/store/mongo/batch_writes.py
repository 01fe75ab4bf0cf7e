"""Many conditional writes as one statement.

MongoDB plans each statement of a bulk write anew, and for these that costs more than the write. Each document
is still tested and changed atomically, on its own.
"""

from collections.abc import Iterator, Mapping, Sequence

import bson
from bson.raw_bson import RawBSONDocument
from pymongo import InsertOne

from pagebell_core.store.mongo.database import CODEC, Table, carrying, write_ignoring_duplicates
from pagebell_core.task.documents import Fields

MAX_DOCUMENTS = 250
"""Each document looks for its place in the list, so the cost grows with the square of this."""
MAX_BYTES = 4 * 1024 * 1024
"""A statement stops at 16 MB."""


def by_id(ids: Sequence[object], values: Sequence[object]) -> Fields:
    """An expression for the value that stands at the place of the document's id."""
    return {"$arrayElemAt": [{"$literal": values}, {"$indexOfArray": [{"$literal": ids}, "$_id"]}]}


async def put_versions(table: Table, expected: Mapping[str, int], documents: Sequence[Fields]) -> set[str]:
    """Write each document whose id has the expected version, or is absent for 0. Returns those ids."""
    inserts = [InsertOne(document) for document in documents if not expected[document["_id"]]]
    done, _ = await write_ignoring_duplicates(table, inserts)
    for part in _parts([document for document in documents if expected[document["_id"]]]):
        # Versions are random, so no document has the one that is expected of another.
        unchanged = {"_id": {"$in": list(part)}, "version": {"$in": [expected[key] for key in part]}}
        replacement = [{"$replaceWith": by_id(list(part), list(part.values()))}]
        done += (await table.update_many(unchanged, replacement, hint="_id_")).matched_count
    versions = {document["_id"]: document["version"] for document in documents}
    return set(versions) if done == len(documents) else await carrying(table, versions)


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
