"""Follow a product from one text to the next, and evaluate the conditions on its price and stock."""

from msgspec.structs import replace

from pagebell_content.price.quote import PriceQuote, parse_quote
from pagebell_core.records.prices import PriceRecord, prices_differ
from pagebell_core.task.definition import Definition
from result_saver.rule_input import RuleInput


def prices_before(definition: Definition, facts: RuleInput, is_baseline: bool) -> PriceRecord | None:
    """Return the record that the new text adds to. It starts afresh where the earlier prices do not count."""
    if definition.kind != "price":
        return None
    known, fresh = facts.decision_state.prices, PriceRecord.new(definition)
    if known is None or not known.is_about(definition):
        return fresh
    if is_baseline:
        is_repair = facts.earlier is not None
        goes_on = is_repair or known.source == fresh.source or not prices_differ(known.text, facts.text)
        return replace(known, source=fresh.source) if goes_on else fresh
    # After an edit or an upgrade the same page may give another price, so the earlier ones were misread.
    reread = facts.earlier or facts.text
    known = fresh if prices_differ(known.text, reread) else known
    return known.after(facts.earlier, facts.now) if facts.earlier else known


def is_new_lowest(facts: RuleInput) -> tuple[bool, str]:
    """Evaluate `newLowest`, and say why."""
    known, quote = _known_and_new(facts)
    if not quote.amounts:
        return False, "the page shows no price"
    if (lowest := known.lowest_in(quote.currency)) is None or facts.earlier is None:
        return False, f"there is no earlier price{quote.currency and ' in '}{quote.currency}"
    if quote.amounts[0] < lowest.amount:
        return True, f"a new lowest price (the lowest was {lowest.price})"
    return False, f"the price is not below the lowest, {lowest.price}"


def is_back_in_stock(facts: RuleInput) -> tuple[bool, str]:
    """Evaluate `backInStock`, and say why."""
    known, quote = _known_and_new(facts)
    if facts.earlier is not None and known.is_restocked_by(quote):
        return True, "it can be bought again"
    return False, "it is not in stock" if known.after(facts.text, 0).unavailable else "it was not sold out"


def _known_and_new(facts: RuleInput) -> tuple[PriceRecord, PriceQuote]:
    return facts.decision_state.prices or PriceRecord(), parse_quote(facts.text) or PriceQuote()
