"""Load what rules need besides the two texts. A task pays only for what its own rules ask about."""

from msgspec import Struct

from pagebell_content.extract import MISSING
from pagebell_content.formats.language import page_language
from pagebell_content.page import Page
from pagebell_content.selectors.parsing import parse_selector
from pagebell_core.records.check import Success
from pagebell_core.records.compression import decompress
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.store.blob_loading import load_definition, load_page, load_text
from pagebell_core.store.ports import Blobs
from pagebell_core.task.definition import Definition


class RuleEvidence(Struct, frozen=True):
    language: str = ""
    language_before: str = ""
    """The languages in which the numbers of the new text and of the baseline are written."""
    last_text: str | None = None
    """The baseline's text as it was stored, which an edit or an upgrade may since read differently."""
    lines_seen: str = ""
    """Short hashes of the lines seen so far, newest first and separated by spaces."""
    before_repair: str | None = None
    """The last text of a broken selector, if this is the first text of the one that replaces it."""


async def gather_rule_evidence(
    blobs: Blobs, task_key: str, definition: Definition, decision_state: DecisionState, success: Success
) -> RuleEvidence:
    baseline, new, old, last_text = decision_state.baseline, None, None, None
    if any(part.reads_number for rule in definition.rules for part in rule.walk()):
        old = await load_page(blobs, task_key, baseline.page_hash if baseline else None)
        last_text = await load_text(blobs, task_key, baseline.text_hash if baseline else None)
        new = Page.unpack(decompress(success.page)) if success.page else old
    return RuleEvidence(
        number_language(definition, new),
        number_language(definition, old or new),
        last_text,
        await load_text(blobs, task_key, decision_state.lines_seen_hash) or decision_state.lines_seen,
        await _before_repair(blobs, task_key, definition, decision_state),
    )


def number_language(definition: Definition, page: Page | None) -> str:
    """Return the language of the numbers in the page's text. JSON has none, even inside a page."""
    selectors = filter(
        None, (definition.selector, *definition.more_selectors, (page and page.main_list) or definition.items)
    )
    is_json = any(parse_selector(selector).language == "json" for selector in selectors)
    return "" if page is None or is_json else page_language(page)


async def _before_repair(
    blobs: Blobs, task_key: str, definition: Definition, decision_state: DecisionState
) -> str | None:
    if (baseline := decision_state.baseline) is None or baseline.source == definition.source:
        return None
    old = await load_definition(blobs, task_key, baseline.definition)
    if old is None or (old.resource, old.kind) != (definition.resource, definition.kind):
        return None
    text = await load_text(blobs, task_key, baseline.text_hash)
    return text if decision_state.failures or text == MISSING else None
