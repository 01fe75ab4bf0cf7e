"""Fail a check whose page is not the watched one, and warn about a first text that looks wrong."""

import re
import shlex

from msgspec.structs import replace

from pagebell_content.filters import FILTERS
from pagebell_content.page import Page
from pagebell_content.substitutes.edits import is_mere_edit
from pagebell_content.substitutes.judgement import Substitute, find_substitute
from pagebell_core.errors import CheckError, Retry
from pagebell_core.ids import id_text
from pagebell_core.masking import mask_urls
from pagebell_core.records.check import Failure, Success
from pagebell_core.records.reasons import Clause
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition
from result_saver.decide import Decision
from result_saver.versions import ComparedVersions

ACCEPTED = Clause("accepted", "the new page was accepted as the baseline")

_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_PASSING = ("block_page", "maintenance", "error_page")
"""These kinds often end by themselves, so another try can help."""


async def substitute_failure(
    versions: ComparedVersions, pool: ExtractionPool, definition: Definition
) -> Failure | None:
    """Return the failure that names what the site served instead of the watched page, if it did."""
    baseline, outcome = versions.baseline, versions.outcome
    if baseline and baseline.source != definition.source:
        baseline = None
    if isinstance(outcome, Success) and (baseline is None or baseline.text_hash == outcome.text_hash):
        return None
    if (page := versions.page) is None or (baseline and await _is_mere_edit(versions, page, definition)):
        return None
    old = await versions.old_page() if baseline else None
    matched = definition.selectors if isinstance(outcome, Success) else ()
    if (baseline and old is None) or not (found := await _find(pool, definition, page, old, matched)):
        return None
    if isinstance(outcome, Failure):
        message = f"{found.message}; so {outcome.message}"
    elif found.kind == "gone" and 404 in definition.accept_status:  # The task asks to hear of that.
        return None
    else:
        accept = f"pagebell accept {shlex.quote(id_text(versions.task_key))}"
        message = f"{found.message}; if that is the page to watch, run: {accept}"
    retry = Retry.TRANSIENT if found.kind in _PASSING else Retry.INVALID
    return Failure.of(CheckError(found.kind, message, retry))


async def _is_mere_edit(versions: ComparedVersions, page: Page, definition: Definition) -> bool:
    """Tell whether markup at the same address and under the same title has kept all of its lines."""
    baseline, text = versions.baseline, versions.text
    if not (baseline and text and baseline.was_read_like(definition)) or baseline.title != versions.title:
        return False
    if page.following or not _MARKUP.match(page.body) or definition.output == "source":
        return False
    if page.url != definition.url and not ((old := await versions.old_page()) and old.url == page.url):
        return False
    is_whole = definition.kind == "text" and not (definition.selectors or _is_filtered(definition))
    return is_mere_edit(await versions.old_text() or "", text, is_whole)


def _is_filtered(definition: Definition) -> bool:
    return bool(definition.remove) or any(each.patterns(definition) for each in FILTERS)


async def with_doubts(
    versions: ComparedVersions, pool: ExtractionPool, definition: Definition, decision: Decision
) -> Decision:
    """Warn, in the reason and in the state, about a baseline that is an empty text, a login or an error."""
    if isinstance(outcome := versions.outcome, Failure) or decision.failure:
        return decision
    is_first, remembered = decision.verdict == "baseline", decision.decision_state
    if not (is_first or any(clause.code == "edited" for clause in decision.clauses)):
        is_settled = decision.verdict == "changed" and not decision.minor
        return replace(decision, decision_state=replace(remembered, doubts=())) if is_settled else decision
    doubts = []
    if (
        (is_first or remembered.doubts)
        and versions.page
        and (found := await _find(pool, definition, versions.page, None, definition.selectors))
    ):
        doubts.append(f"this may be the wrong page, because {mask_urls(found.message)}")
    if not outcome.length and _is_filtered(definition):
        doubts.append("the filters leave no text, so only a change that gets past them will be seen")
    clauses = (*decision.clauses, *(Clause("doubt", text) for text in doubts))
    return replace(decision, clauses=clauses, decision_state=replace(remembered, doubts=tuple(doubts)))


async def _find(
    pool: ExtractionPool, definition: Definition, page: Page, old: Page | None, matched: tuple[str, ...]
) -> Substitute | None:
    try:
        return await pool.run(find_substitute, page, definition.url, old, matched)
    except CheckError:  # A page that cannot be judged counts as the watched one.
        return None
