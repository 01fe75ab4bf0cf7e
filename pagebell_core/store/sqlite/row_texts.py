"""Keep a history row from repeating what its blobs hold. The row's `hashes` keep those blobs stored."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from pagebell_core.errors import InvalidInputError
from pagebell_core.records.compression import compress_delta, decompress
from pagebell_core.records.history import HistoryRow, clip
from pagebell_core.store.delta_blobs import LEAST_CHAINED_BYTES, DeltaBlobs
from pagebell_core.store.ports import BlobName


class StoredRow(Struct):
    row: HistoryRow
    text_in_blob: bool | None = None
    """The row lacks its `text_content`, which is the start of the blob that `text_hash` names."""
    html: bytes | None = None
    """The row lacks its `outer_html`, and this is its delta against the blob that `page_hash` names."""


async def without_texts(blobs: DeltaBlobs, rows: Sequence[HistoryRow]) -> list[StoredRow]:
    """Take out each long text or markup whose blob is stored. Any other stays in its row."""
    stored = [StoredRow(row) for row in rows]
    texts = _by_blob([each for each in stored if _is_long(each.row.text_content)], "text_hash")
    pages = _by_blob([each for each in stored if _is_long(each.row.outer_html)], "page_hash")

    def take_out(name: BlobName, content: bytes) -> None:
        for each in texts.get(name, ()):
            if each.row.text_content == _text(content):
                each.row, each.text_in_blob = replace(each.row, text_content=None), True
        for each in pages.get(name, ()):
            each.html = compress_delta((each.row.outer_html or "").encode(), content)
            each.row = replace(each.row, outer_html=None)

    if texts or pages:
        await blobs.read({*texts, *pages}, take_out)
    return stored


async def with_texts(blobs: DeltaBlobs, stored: Sequence[StoredRow]) -> list[HistoryRow]:
    """Put back what `without_texts` took out, unless its blob is lost."""
    texts = _by_blob([each for each in stored if each.text_in_blob], "text_hash")
    pages = _by_blob([each for each in stored if each.html], "page_hash")

    def put_back(name: BlobName, content: bytes) -> None:
        for each in texts.get(name, ()):
            each.row = replace(each.row, text_content=_text(content))
        for each in pages.get(name, ()):
            with suppress(InvalidInputError, UnicodeDecodeError):
                each.row = replace(each.row, outer_html=decompress(each.html or b"", content).decode())

    if texts or pages:
        await blobs.read({*texts, *pages}, put_back)
    return [each.row for each in stored]


def _by_blob(stored: Sequence[StoredRow], field: str) -> dict[BlobName, list[StoredRow]]:
    found: dict[BlobName, list[StoredRow]] = {}
    for each in stored:
        if content_hash := getattr(each.row, field):
            found.setdefault((each.row.task_key, content_hash), []).append(each)
    return found


def _is_long(text: str | None) -> bool:
    return text is not None and len(text) >= LEAST_CHAINED_BYTES


def _text(content: bytes) -> str:
    return clip(content.decode(errors="replace"))
