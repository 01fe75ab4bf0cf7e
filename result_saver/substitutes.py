"""Fail a check whose page is not the watched one, and warn about a first text that looks wrong."""

import asyncio
import shlex

from msgspec.structs import replace

from pagebell_content.cost import is_heavy
from pagebell_content.filters import FILTERS
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page
from pagebell_content.substitutes.judgement import Substitute, find_substitute
from pagebell_core.errors import CheckError, Retry
from pagebell_core.ids import id_text
from pagebell_core.masking import mask_urls
from pagebell_core.records.check import Failure, Success
from pagebell_core.records.compression import decompress
from pagebell_core.records.decision_state import Baseline
from pagebell_core.records.reasons import Clause
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.blob_loading import load_page
from pagebell_core.store.ports import Blobs
from pagebell_core.task.definition import Definition
from result_saver.decide import Decision

ACCEPTED = Clause("accepted", "the new page was accepted as the baseline")

_PASSING = ("block_page", "maintenance", "error_page")
"""These kinds often end by themselves, so another try can help."""


async def substitute_failure(
    blobs: Blobs,
    pool: ExtractionPool,
    task_key: str,
    definition: Definition,
    baseline: Baseline | None,
    outcome: Success | Failure,
) -> Failure | None:
    """Return the failure that names what the site served instead of the watched page, if it did."""
    if baseline and baseline.source != definition.source:
        baseline = None
    if outcome.page is None:
        return None
    if isinstance(outcome, Success) and (baseline is None or baseline.text_hash == outcome.text_hash):
        return None
    old = await load_page(blobs, task_key, baseline.page_hash) if baseline else None
    matched = definition.selectors if isinstance(outcome, Success) else ()
    if (baseline and old is None) or not (found := await _find(pool, definition, outcome.page, old, matched)):
        return None
    if isinstance(outcome, Failure):
        message = f"{found.message}; so {outcome.message}"
    elif found.kind == "gone" and 404 in definition.accept_status:  # The task asks to hear of that.
        return None
    else:
        accept = f"pagebell accept {shlex.quote(id_text(task_key))}"
        message = f"{found.message}; if that is the page to watch, run: {accept}"
    retry = Retry.TRANSIENT if found.kind in _PASSING else Retry.INVALID
    return Failure.of(CheckError(found.kind, message, retry))


async def with_doubts(
    pool: ExtractionPool, definition: Definition, outcome: Success | Failure, decision: Decision
) -> Decision:
    """Warn, in the reason and in the state, about a baseline that is an empty text, a login or an error."""
    if isinstance(outcome, Failure) or decision.failure:
        return decision
    is_first, remembered = decision.verdict == "baseline", decision.decision_state
    if not (is_first or any(clause.code == "edited" for clause in decision.clauses)):
        is_settled = decision.verdict == "changed" and not decision.minor
        return replace(decision, decision_state=replace(remembered, doubts=())) if is_settled else decision
    doubts = []
    if (
        (is_first or remembered.doubts)
        and outcome.page
        and (found := await _find(pool, definition, outcome.page, None, definition.selectors))
    ):
        doubts.append(f"this may be the wrong page, because {mask_urls(found.message)}")
    if not outcome.length and (definition.remove or any(each.patterns(definition) for each in FILTERS)):
        doubts.append("the filters leave no text, so only a change that gets past them will be seen")
    clauses = (*decision.clauses, *(Clause("doubt", text) for text in doubts))
    return replace(decision, clauses=clauses, decision_state=replace(remembered, doubts=tuple(doubts)))


async def _find(
    pool: ExtractionPool, definition: Definition, packed: bytes, old: Page | None, matched: tuple[str, ...]
) -> Substitute | None:
    page = Page.unpack(decompress(packed))
    is_slow = any(is_heavy(each, ExtractOptions()) for each in (page, old) if each)
    try:
        call = pool.call if is_slow else asyncio.to_thread
        return await call(find_substitute, page, definition.url, old, matched)
    except CheckError:  # A page that cannot be judged counts as the watched one.
        return None
