"""Compare the screenshots of a `visual` task."""

import asyncio

from msgspec import Struct

from pagebell_content.hashing import sha256
from pagebell_core.records.decision_state import Baseline
from pagebell_core.store.blob_loading import load_bytes, load_definition
from pagebell_core.store.ports import Blobs
from pagebell_core.task.definition import Definition
from pagebell_core.task.rule import absolute


class ScreenshotComparison(Struct, frozen=True):
    screenshot_hash: str
    """The next baseline's picture. Within the tolerance it stays the old one, so slow drift adds up."""
    change: str | None = None


async def compare_screenshots(
    blobs: Blobs, task_key: str, definition: Definition, baseline: Baseline | None, screenshot: bytes
) -> ScreenshotComparison:
    new = ScreenshotComparison(sha256(screenshot))
    if definition.visual is None or baseline is None or baseline.source != definition.source:
        return new
    if not baseline.was_read_like(definition):
        before = await load_definition(blobs, task_key, baseline.definition)
        if before is None or before.masks != definition.masks:
            return new  # The old picture cannot be masked the new way.
    if baseline.screenshot_hash in (None, new.screenshot_hash):
        return new
    if (old := await load_bytes(blobs, task_key, baseline.screenshot_hash)) is None:
        return new
    from pagebell_content.pictures import compare

    found = await asyncio.to_thread(compare, old, screenshot)
    if found.pixels <= absolute(definition.visual.tolerance, found.total):
        return ScreenshotComparison(sha256(old))
    share, areas = found.pixels / found.total, len(found.boxes)
    size = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
    return ScreenshotComparison(
        new.screenshot_hash, f"{size} of the picture changed, in {areas} area{'s' * (areas != 1)}"
    )
