"""Hide the noise of a task that compares pictures, by removing the element that shows it."""

import asyncio
from contextlib import aclosing

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.history.replay import replay, trial_definition
from pagebell.operations.history.rows import latest_rows
from pagebell.operations.ownership import require_visible
from pagebell.operations.tasks.editing import edit_task, validate
from pagebell_content.noise.masks import MaskChoice, mask_choices
from pagebell_core.store.blob_loading import load_page
from pagebell_core.task.documents import Fields, TaskDocument

MAX_ROWS = 200
MAX_PAGES = 20


class MaskEffect(Struct, frozen=True):
    choice: MaskChoice
    silenced: int
    """The number of past changes whose text differed in this element alone."""


async def try_masks(
    context: Context, document: TaskDocument, before: str, selected: str, after: str
) -> list[MaskEffect]:
    """Return the elements behind a selection without which some past change would have left the text alone.

    Past pictures cannot be taken again, so only texts are replayed.
    Raises InvalidInputError and CheckError.
    """
    require_visible(context.actor, document)
    hashes = dict.fromkeys(
        row.page_hash for row in reversed(await latest_rows(context, document.key, MAX_ROWS))
    )
    for page_hash in list(filter(None, hashes))[:MAX_PAGES]:
        page = await load_page(context.store.blobs, document.key, page_hash)
        if page and (choices := await asyncio.to_thread(mask_choices, page, before, selected, after)):
            effects = [
                MaskEffect(each, await _silenced(context, document, each.selector)) for each in choices
            ]
            return [each for each in effects if each.silenced]
    return []


async def add_mask(context: Context, document: TaskDocument, selector: str) -> TaskDocument:
    return await edit_task(context, document, await _removing(context, document, selector))


async def _removing(context: Context, document: TaskDocument, selector: str) -> Fields:
    own = (await validate(context, document.fields)).remove
    return document.fields | {"remove": list(dict.fromkeys([*own, selector]))}


async def _silenced(context: Context, document: TaskDocument, selector: str) -> int:
    trial = await trial_definition(context, document, await _removing(context, document, selector))
    count, last, last_masked = 0, None, None
    async with aclosing(replay(context, document, trial, from_today=True)) as checks:
        async for check in checks:
            text, masked = check.before.text, check.after.text
            if text is not None and masked is not None:
                count += text != last and masked == last_masked
                last, last_masked = text, masked
    return count
