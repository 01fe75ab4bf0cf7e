"""The text that a task would watch, without storing anything."""

from dataclasses import dataclass

from browser_worker.checker import Checker
from browser_worker.locate import find_browser
from pagebell_core.clock import Clock
from pagebell_core.compression import decompress
from pagebell_core.documents import Fields, require_storable
from pagebell_core.errors import CheckError
from pagebell_core.models.check import Check, Failure, Finding, Ticket
from pagebell_core.models.definition import Definition, Engine
from pagebell_core.models.task import parse_task
from pagebell_core.settings import Settings


@dataclass(frozen=True, slots=True)
class Preview:
    text: str
    text_hash: str
    engine: Engine
    finding: Finding | None = None


async def preview(fields: Fields, settings: Settings, clock: Clock, trusted: bool = True) -> Preview:
    """Raises InvalidInputError for a bad task, and CheckError where a check would fail."""
    require_storable(fields)
    definition = parse_task({"_id": "preview", **fields}, settings.timezone).definition
    return await preview_definition(definition, settings, clock, trusted)


async def preview_definition(
    definition: Definition, settings: Settings, clock: Clock, trusted: bool = True
) -> Preview:
    """Runs a first check. Raises CheckError where that fails."""
    ticket = Ticket(task_key="s:preview", check_id="preview", sequence=1)
    check = Check(ticket=ticket, definition=definition, ready_at=clock(), trusted=trusted)
    checker = Checker(find_browser(settings.browser), 1, clock, settings)
    try:
        result = await checker.run(check, "preview")
    finally:
        await checker.close()
    if isinstance(outcome := result.outcome, Failure):
        error = CheckError(outcome.kind, outcome.message, outcome.retry, outcome.retry_after)
        error.screenshot = outcome.screenshot
        raise error
    if outcome.length < definition.min_length:
        raise CheckError("too_short", f"the text has only {outcome.length} characters, fewer than minLength")
    assert outcome.text is not None and result.engine is not None
    return Preview(decompress(outcome.text).decode(), outcome.text_hash, result.engine, outcome.finding)
