"""Look in the new page for the element of a selector that has stopped matching."""

from typing import cast

from msgspec.structs import replace

from pagebell_content.page import Page
from pagebell_core.alerting.health import FAILURES_BEFORE_ALERT
from pagebell_core.errors import CheckError
from pagebell_core.records.check import Failure, SelectorRepair
from pagebell_core.records.compression import decompress
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.blob_loading import load_page
from pagebell_core.store.ports import Blobs
from pagebell_core.task.definition import Definition

SHOWN_CHARACTERS = 500
SEARCH_EVERY = 20


async def with_repair(
    blobs: Blobs,
    pool: ExtractionPool,
    task_key: str,
    definition: Definition,
    decision_state: DecisionState,
    failure: Failure,
) -> Failure:
    """Add a proposed selector to the failure, if one is found. The search is too costly to run every time."""
    baseline, count = decision_state.baseline, decision_state.failures + 1
    if failure.kind != "no_match" or failure.page is None:
        return failure
    if baseline is None or baseline.source != definition.source:
        return failure
    if count > FAILURES_BEFORE_ALERT and count % SEARCH_EVERY:
        return replace(failure, repair=decision_state.repair)
    if (old := await load_page(blobs, task_key, baseline.page_hash)) is None:
        return failure
    new = Page.unpack(decompress(failure.page))
    try:
        if not (repaired := await pool.call(_repaired, old, new, definition)):
            return failure
        found = await pool.extract(new, repaired)
    except CheckError:
        return failure
    before, after = _list_selectors(definition), _list_selectors(repaired)
    repair = SelectorRepair(
        selectors=() if repaired.selectors == definition.selectors else repaired.selectors,
        text=found.text[:SHOWN_CHARACTERS],
        list_selectors={name: each for name, each in after.items() if each and each != before[name]},
    )
    return replace(failure, repair=repair)


def _repaired(old: Page, new: Page, definition: Definition) -> Definition | None:
    from pagebell_content.repair.lists import repair_list
    from pagebell_content.repair.proposal import propose

    if definition.items:
        return cast(Definition | None, repair_list(old, new, definition))
    selectors = propose(old, new, definition)
    return replace(definition, selector=selectors[0], more_selectors=selectors[1:]) if selectors else None


def _list_selectors(definition: Definition) -> dict[str, str | None]:
    fields = {f"itemFields.{name}": written for name, written in definition.item_fields}
    return {"items": definition.items, "itemKey": definition.item_key, **fields}
