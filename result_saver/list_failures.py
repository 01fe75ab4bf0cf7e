"""Fail a check whose list has lost its items or a field, though the page still shows them."""

import shlex

from pagebell_content.items.line import parse_item
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.ids import id_text
from pagebell_core.records.check import Failure, Success
from pagebell_core.records.compression import decompress
from pagebell_core.records.decision_state import Baseline
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.blob_loading import load_page, load_text
from pagebell_core.store.ports import Blobs
from pagebell_core.task.definition import Definition


async def list_failure(
    blobs: Blobs,
    pool: ExtractionPool,
    task_key: str,
    definition: Definition,
    baseline: Baseline | None,
    outcome: Success | Failure,
) -> Failure | None:
    """Return a `no_match` where another selector finds what the task's own has lost since the baseline."""
    if not definition.items or definition.allow_missing or isinstance(outcome, Failure):
        return None
    if not (baseline and baseline.was_read_like(definition) and outcome.text and outcome.page):
        return None
    if outcome.length and not definition.item_fields:
        return None
    before = await load_text(blobs, task_key, baseline.text_hash) or ""
    lost = _lost_fields(definition, before, decompress(outcome.text).decode())
    if not (lost if outcome.length else before):
        return None
    if (old := await load_page(blobs, task_key, baseline.page_hash)) is None:
        return None
    from pagebell_content.repair.lists import repair_list

    try:
        repaired = await pool.call(repair_list, old, Page.unpack(decompress(outcome.page)), definition)
    except CheckError:
        return None
    if repaired is None:
        return None
    if moved := [name for name, written in repaired.item_fields if lost.get(name, written) != written]:
        what = f"no item has the field {moved[0]}, but the page still shows its values"
    elif not outcome.length and (repaired.items, repaired.selectors) != (
        definition.items,
        definition.selectors,
    ):
        what = f"items {definition.items!r} matched nothing, but the page still shows the items"
    else:
        return None
    accept = f"pagebell accept {shlex.quote(id_text(task_key))}"
    return Failure(
        kind="no_match", message=f"{what}; if that is as it should be, run: {accept}", page=outcome.page
    )


def _lost_fields(definition: Definition, before: str, text: str) -> dict[str, str]:
    """Return the selectors of the fields that most items had and none has. Rarer ones come and go."""
    old, new = ([dict(parse_item(line).fields) for line in each.splitlines()] for each in (before, text))
    return {
        name: written
        for name, written in definition.item_fields
        if new and 2 * sum(name in each for each in old) > len(old) and not any(name in each for each in new)
    }
