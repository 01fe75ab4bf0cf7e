"""Load the texts, pages and definitions that history rows refer to.

A damaged one is logged and then counts as missing, so that checks and alerts go on without it.
"""

from collections.abc import Callable
from typing import TypeVar

from pagebell_content.hashing import sha256
from pagebell_content.page import Page
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.compression import compress, decompress
from pagebell_core.store.delta_blobs import report_damage
from pagebell_core.store.ports import Blob, Blobs
from pagebell_core.task.definition import Definition

T = TypeVar("T")


def blob_of(task_key: str, content: bytes, previous: str | None = None) -> Blob:
    return Blob(task_key, sha256(content), compress(content), previous)


async def load_text(
    blobs: Blobs, task_key: str, text_hash: str | None, data: bytes | None = None
) -> str | None:
    return await _load(blobs, task_key, text_hash, bytes.decode, data)


async def load_page(
    blobs: Blobs, task_key: str, page_hash: str | None, data: bytes | None = None
) -> Page | None:
    return await _load(blobs, task_key, page_hash, Page.unpack, data)


async def load_definition(blobs: Blobs, task_key: str, fingerprint: str | None) -> Definition | None:
    return await _load(blobs, task_key, fingerprint, Definition.unpack)


async def load_bytes(blobs: Blobs, task_key: str, content_hash: str | None) -> bytes | None:
    return await _load(blobs, task_key, content_hash, bytes)


async def is_damaged(blobs: Blobs, task_key: str, content_hash: str) -> bool:
    """Tell a blob that is damaged from one that is sound or gone."""
    try:
        data = await blobs.get(task_key, content_hash)
        return data is not None and sha256(decompress(data)) != content_hash
    except InvalidInputError:
        return True


async def _load(
    blobs: Blobs,
    task_key: str,
    content_hash: str | None,
    read: Callable[[bytes], T],
    data: bytes | None = None,
) -> T | None:
    """`data` is the blob's data, if the caller has loaded it already."""
    try:
        if data is None and content_hash:
            data = await blobs.get(task_key, content_hash)
        return None if data is None else read(decompress(data))
    except (InvalidInputError, UnicodeDecodeError):
        report_damage(task_key, content_hash or "")
        return None
