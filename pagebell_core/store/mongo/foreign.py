"""Read the collections that other programs write to, where the driver may refuse a stored document."""

import contextlib
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import Any, TypeVar

import bson
from bson.errors import InvalidBSON
from bson.raw_bson import RawBSONDocument

from pagebell_core.store.mongo.database import CODEC, Table, outages
from pagebell_core.store.ports import UNDECODABLE
from pagebell_core.task.documents import Fields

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
        """Ask the server, which can read the document, for its id and the fields to keep."""
        for names in (("_id", *self._keep), ("_id",)):
            with contextlib.suppress(InvalidBSON):
                pipeline: list[Fields] = [
                    {"$documents": {"$literal": [raw]}},
                    {"$project": dict.fromkeys(names, 1)},
                ]
                [fields] = await (await self._database.aggregate(pipeline)).to_list()
                return fields
        return {"_id": bson.MinKey()}  # The id itself is malformed.
