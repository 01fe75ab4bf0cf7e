"""Gather the texts that `decide` needs: from the result, from the store, and by extracting pages again."""

from contextlib import suppress
from functools import partial
from typing import get_args

from msgspec.structs import replace

from pagebell_content.focus.judgement import Purpose, judge_change
from pagebell_content.hashing import sha256
from pagebell_content.items.page_limit import comparable_text
from pagebell_content.page import Page, PageVersion
from pagebell_content.selectors.parsing import parse_selector
from pagebell_core.errors import CheckError, InvalidInputError
from pagebell_core.records.check import Success
from pagebell_core.records.decision_state import Baseline
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.blob_loading import load_definition, load_text
from pagebell_core.store.ports import Blobs
from pagebell_core.task.definition import Definition
from result_saver.decide import Evidence
from result_saver.screenshots import ScreenshotComparison, compare_screenshots
from result_saver.versions import ComparedVersions

_JUDGES = {purpose: partial(judge_change, purpose=purpose) for purpose in get_args(Purpose)}
"""These are made once, since the pool remembers a cost by its function."""


async def gather_evidence(
    versions: ComparedVersions, pool: ExtractionPool, definition: Definition, may_hold: bool = True
) -> Evidence | None:
    """Return the evidence for a result, or None if neither the text nor the rules are new.

    `may_hold` says that an alert may wait, so that a later change could cancel it.
    Raises InvalidInputError if the result is unsound.
    """
    blobs, task_key = versions.blobs, versions.task_key
    baseline, success = versions.baseline, versions.outcome
    assert isinstance(success, Success)
    if versions.text is None:
        if baseline is None or baseline.text_hash != success.text_hash:
            raise InvalidInputError("the result has a new hash but no text")
        rules_edited = baseline.definition != definition.fingerprint
        return await _from_baseline(blobs, task_key, baseline) if rules_edited else None
    evidence = Evidence(text=versions.text, page_hash=versions.page_hash, title=versions.title)
    if success.screenshot:
        compared = None if _is_framed_anew(definition, baseline, success) else baseline
        comparison = await compare_screenshots(blobs, task_key, definition, compared, success.screenshot)
        evidence = replace(evidence, screenshot_comparison=comparison)
    if baseline is None or baseline.source != definition.source:
        return evidence
    is_upgrade = baseline.extractor != success.extractor
    if baseline.text_hash == success.text_hash and not (is_upgrade and baseline.was_read_like(definition)):
        return evidence
    evidence = replace(evidence, before=await versions.old_text() or "")
    is_reread = is_upgrade or not baseline.was_read_like(definition)
    is_judged = definition.kind == "text" and (definition.focus == "content" or not definition.selectors)
    is_paged_list = definition.items and definition.next_page
    needs_old_page = is_reread or is_judged or is_paged_list
    page, old_page = versions.page, await versions.old_page() if needs_old_page else None
    if is_reread:
        evidence = await _with_rereading(evidence, versions, pool, definition, old_page)
    if is_paged_list and old_page and page and (old_page.has_more or page.has_more):
        with suppress(CheckError):
            if (before := await pool.call(comparable_text, old_page, page, definition)) is not None:
                evidence = replace(evidence, before=before)
    if is_judged and old_page and page and evidence.before != evidence.text:
        old, new = PageVersion(old_page, evidence.before), PageVersion(page, evidence.text)
        purpose: Purpose = "summary" if definition.focus == "page" else "hold" if may_hold else "verdict"
        with suppress(CheckError):  # A change that cannot be judged counts as content.
            evidence = replace(evidence, judgement=await pool.analyse(_JUDGES[purpose], definition, old, new))
    return evidence


async def _with_rereading(
    evidence: Evidence,
    versions: ComparedVersions,
    pool: ExtractionPool,
    definition: Definition,
    old_page: Page | None,
) -> Evidence:
    """Add what tells a change of the page from an edit of the task, or from an upgrade."""
    baseline, success, page = versions.baseline, versions.outcome, versions.page
    assert baseline and isinstance(success, Success)
    is_upgrade = baseline.extractor != success.extractor
    old_definition = await load_definition(versions.blobs, versions.task_key, baseline.definition)
    # Each page is read the other one's way. A page that was too large to keep counts as different,
    # because a needless alert is better than a lost one.
    the_old_way = await _reread(pool, page, old_definition)
    the_new_way = await _reread(pool, old_page, definition)
    # The old release's way of reading is gone, so after an upgrade alone only the new way counts.
    is_same_the_old_way = the_old_way == evidence.before and not baseline.was_read_like(definition)
    engine_edited = old_definition is not None and old_definition.engine != definition.engine
    return replace(
        evidence,
        before=evidence.before if the_new_way is None else the_new_way,
        same_the_old_way=is_same_the_old_way or _is_left(old_page, baseline, success),
        before_upgrade=evidence.before if is_upgrade and the_new_way is not None else None,
        engines_agree=engine_edited and await _is_static(pool, old_page),
    )


def _is_framed_anew(definition: Definition, baseline: Baseline | None, success: Success) -> bool:
    """Tell whether the baseline's picture is from a release that could not crop or mask by `:contains`."""
    upgraded = baseline is not None and baseline.extractor != success.extractor
    return upgraded and any(
        parse_selector(each).needles for each in (*definition.selectors, *definition.masks)
    )


def _is_left(old_page: Page | None, baseline: Baseline, success: Success) -> bool:
    """Tell whether the baseline's page is still there, but an upgrade has begun to follow its refresh."""
    upgraded = baseline.extractor != success.extractor
    return upgraded and old_page is not None and sha256(old_page.body) == success.left_hash


async def _from_baseline(blobs: Blobs, task_key: str, baseline: Baseline) -> Evidence | None:
    """Load the text that the worker found again and did not send, because edited rules have yet to see it."""
    if (text := await load_text(blobs, task_key, baseline.text_hash)) is None:
        return None
    screenshot = ScreenshotComparison(baseline.screenshot_hash) if baseline.screenshot_hash else None
    return Evidence(text=text, page_hash=baseline.page_hash, screenshot_comparison=screenshot)


async def _reread(pool: ExtractionPool, page: Page | None, definition: Definition | None) -> str | None:
    try:
        return (await pool.extract(page, definition)).text if page and definition else None
    except CheckError:
        return None


async def _is_static(pool: ExtractionPool, page: Page | None) -> bool:
    try:
        return page is not None and await pool.is_static(page)
    except CheckError:
        return False
