"""Tell whether a price task's new selector goes on with the prices that the old one read."""

from msgspec.structs import replace

from pagebell_core.errors import CheckError
from pagebell_core.records.prices import prices_differ
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.blob_loading import load_definition
from pagebell_core.task.definition import Definition
from result_saver.decide import Evidence
from result_saver.versions import ComparedVersions


async def with_earlier_price(
    versions: ComparedVersions, pool: ExtractionPool, definition: Definition, evidence: Evidence
) -> Evidence:
    """Count a new selector as a repair, unless the old one reads another price from the same page."""
    baseline, page = versions.baseline, versions.page
    if not (definition.price and baseline and page) or baseline.source == definition.source:
        return evidence
    old = await load_definition(versions.blobs, versions.task_key, baseline.definition)
    if old is None or (old.resource, old.kind) != (definition.resource, definition.kind):
        return evidence
    try:
        the_old_way = (await pool.extract(page, old)).text
    except CheckError:
        the_old_way = ""
    if prices_differ(the_old_way, evidence.text):
        return evidence
    before = await versions.old_text()
    return replace(evidence, rules=replace(evidence.rules, before_repair=before))
