"""Load a task's screenshots, and outline what differs between two of them."""

import asyncio

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.history.rows import latest_rows
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.records.history import HistoryRow
from pagebell_core.store.blob_loading import load_bytes

_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}
_RECENT = 200


class Screenshot(Struct, frozen=True):
    content: bytes
    media_type: str


async def load_screenshot(context: Context, key: str, name: str, against: str | None = None) -> Screenshot:
    """Load a screenshot, with its differences from `against` outlined. Raises InvalidInputError."""
    from pagebell_content.pictures import marked

    own = await _load(context, key, name)
    if against is None:
        return own
    other = await _load(context, key, against)
    try:
        return Screenshot((await asyncio.to_thread(marked, other.content, own.content))[1], "image/jpeg")
    except (OSError, ValueError):
        raise InvalidInputError("these two screenshots cannot be compared", "against") from None


async def find_screenshot(context: Context, key: str) -> bytes:
    """Load the latest screenshot: of a failed browser step, or of a visual task with its change outlined."""
    recent = [row for row in await latest_rows(context, key, _RECENT) if row.verdict != "unchanged"]
    for row in [*reversed(recent), *await latest_rows(context, key, 1, "changed")]:
        if image := await load_bytes(context.store.blobs, key, row.screenshot_hash):
            return image if row.verdict == "failed" else await _outlined(context, row, image)
    raise InvalidInputError("the task has no screenshot; a visual task and a failed browser step leave one")


async def _outlined(context: Context, row: HistoryRow, image: bytes) -> bytes:
    from pagebell_content.pictures import marked

    previous = await load_bytes(context.store.blobs, row.task_key, row.previous_screenshot_hash)
    return marked(previous or image, image)[1]


async def _load(context: Context, key: str, name: str) -> Screenshot:
    # The task's other blobs are named alike, and a definition among them holds its passwords.
    content = await load_bytes(context.store.blobs, key, name) or b""
    for signature, media_type in _SIGNATURES.items():
        if content.startswith(signature):
            return Screenshot(content, media_type)
    raise NotFoundError("the task has no such screenshot; old ones expire")
