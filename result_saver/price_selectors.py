"""Tell whether a price task's new selector goes on with the prices that the old one read."""

from msgspec.structs import replace

from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.records.check import Success
from pagebell_core.records.compression import decompress
from pagebell_core.records.decision_state import Baseline
from pagebell_core.records.prices import prices_differ
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.blob_loading import load_definition, load_text
from pagebell_core.store.ports import Blobs
from pagebell_core.task.definition import Definition
from result_saver.decide import Evidence


async def with_earlier_price(
    blobs: Blobs,
    pool: ExtractionPool,
    task_key: str,
    definition: Definition,
    baseline: Baseline | None,
    success: Success,
    evidence: Evidence,
) -> Evidence:
    """Count a new selector as a repair, unless the old one reads another price from the same page."""
    if not (definition.price and baseline and success.page) or baseline.source == definition.source:
        return evidence
    old = await load_definition(blobs, task_key, baseline.definition)
    if old is None or (old.resource, old.kind) != (definition.resource, definition.kind):
        return evidence
    try:
        the_old_way = (await pool.extract(Page.unpack(decompress(success.page)), old)).text
    except CheckError:
        the_old_way = ""
    if prices_differ(the_old_way, evidence.text):
        return evidence
    before = await load_text(blobs, task_key, baseline.text_hash)
    return replace(evidence, rules=replace(evidence.rules, before_repair=before))
