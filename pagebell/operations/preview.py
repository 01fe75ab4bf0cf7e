"""The text that a task would watch, without storing anything."""

from dataclasses import dataclass

from browser_worker.checker import Checker
from browser_worker.locate import find_browser
from pagebell_core.clock import Clock
from pagebell_core.documents import Fields, require_storable
from pagebell_core.errors import CheckError
from pagebell_core.models.definition import Engine
from pagebell_core.models.task import parse_task
from pagebell_core.settings import Settings
from pagebell_core.text.extract import extract


@dataclass(frozen=True, slots=True)
class Preview:
    text: str
    text_hash: str
    engine: Engine


async def preview(fields: Fields, settings: Settings, clock: Clock) -> Preview:
    """Raises InvalidInputError for a bad task, and CheckError where a check would fail."""
    require_storable(fields)
    definition = parse_task({"_id": "preview", **fields}, settings.timezone).definition
    checker = Checker(find_browser(settings.browser), 1, clock)
    try:
        fetched = await checker.fetch(definition)
    finally:
        await checker.close()
    found = extract(fetched.page, definition)
    if len(found.text) < definition.min_length:
        raise CheckError("too_short", f"the text has only {len(found.text)} characters, fewer than minLength")
    return Preview(found.text, found.text_hash, fetched.engine)
