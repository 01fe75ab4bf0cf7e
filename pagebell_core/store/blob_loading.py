"""Load the texts, pages and definitions that history rows refer to."""

from pagebell_content.hashing import sha256
from pagebell_content.page import Page
from pagebell_core.records.compression import compress, decompress
from pagebell_core.store.ports import Blob, Blobs
from pagebell_core.task.definition import Definition


def blob_of(task_key: str, content: bytes) -> Blob:
    return Blob(task_key, sha256(content), compress(content))


async def load_text(blobs: Blobs, task_key: str, text_hash: str | None) -> str | None:
    content = await load_bytes(blobs, task_key, text_hash)
    return None if content is None else content.decode()


async def load_page(blobs: Blobs, task_key: str, page_hash: str | None) -> Page | None:
    content = await load_bytes(blobs, task_key, page_hash)
    return None if content is None else Page.unpack(content)


async def load_definition(blobs: Blobs, task_key: str, fingerprint: str | None) -> Definition | None:
    content = await load_bytes(blobs, task_key, fingerprint)
    return None if content is None else Definition.unpack(content)


async def load_bytes(blobs: Blobs, task_key: str, content_hash: str | None) -> bytes | None:
    data = await blobs.get(task_key, content_hash) if content_hash else None
    return None if data is None else decompress(data)
