"""Evaluate whether a rule holds for a new text, and why, without I/O or a clock."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.items.line import parse_item
from pagebell_content.patterns import pattern_in
from pagebell_content.summary.items import item_hashes, item_title
from pagebell_core.clock import format_duration, parse_duration
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.model import Gate
from pagebell_core.task.rule import Rule, absolute
from result_saver.price_rules import is_back_in_stock, is_new_lowest
from result_saver.rule_input import ItemChange, RuleInput, field_value, folded

NAMED_ITEMS = 10
"""A reason names so many of the items that a rule on fields holds for."""

_NO_ITEM = ItemChange("", "", None)


class RuleResult(Struct, frozen=True):
    """Whether a condition holds. One about the page, such as a low price, alerts only as it starts to."""

    holds: bool
    why: str
    is_new: bool | None = None
    """Whether it has only just come to hold. None for a condition about the change, which always counts."""
    words: tuple[str, ...] = ()
    gate: Gate | None = None
    """What the language model must still affirm."""
    items: tuple[str, ...] = ()
    """The items that a rule on fields holds for, as `Event.items` names them."""

    @property
    def fires(self) -> bool:
        return self.holds and self.is_new is not False


def term_key(term: str) -> str:
    return term if pattern_in(term) else folded(term)


def all_of(results: Sequence[RuleResult]) -> RuleResult:
    """Combine with "and". It fires if all hold, and one that is about the page has only just come to."""
    if failed := [result for result in results if not result.holds]:
        return RuleResult(False, failed[0].why)
    about_page = [result.is_new for result in results if result.is_new is not None]
    is_new = any(about_page) if about_page else None
    explained = [result for result in results if is_new is not False or result.is_new is False]
    items = tuple(item for result in results for item in result.items)
    return RuleResult(True, _whys(explained), is_new, _words(results), items=items)


def any_of(results: Sequence[RuleResult]) -> RuleResult:
    fired, holding = [a for a in results if a.fires], [a for a in results if a.holds]
    is_new = None if all(result.is_new is None for result in holding) else bool(fired)
    return RuleResult(bool(holding), _whys(fired or results), is_new, _words(fired))


def words_appear(
    words: Sequence[str], present: Sequence[str], keys: Sequence[str], decision_state: DecisionState
) -> RuleResult:
    """Evaluate `appears`. `present` are the words on the page, and `keys` their stored names."""
    new = tuple(
        word for word, key in zip(present, keys, strict=True) if key not in decision_state.words_present
    )
    if new:
        return RuleResult(True, f"{_quoted(new)} appeared", True, new)
    if present:
        return RuleResult(True, f"{_quoted(present)} was there already", False)
    return RuleResult(False, f"{_quoted(words)} is not on the page")


def evaluate_rule(rule: Rule, route: str, facts: RuleInput) -> RuleResult:
    """Evaluate the rule. On a list, one that reads a number or a field has to hold for a changed item."""
    numeric = [part for part in rule.walk() if part.reads_number]
    tests_fields = any(part.field for part in rule.walk())
    if facts.kind != "items" or not (numeric or tests_fields):
        return _evaluate(rule, route, facts, None)
    firsts = (facts.number(part, route, None) for part in numeric)
    has_vanished = facts.text and any(first.value is None and first.before is not None for first in firsts)
    # A field may be one that only some items have, so its absence is no news while those have merely left.
    if has_vanished and not tests_fields:
        return _evaluate(rule, route, facts, None)  # The number has vanished from the whole list.
    removed = facts.removed_items if any(part.lines == "removed" for part in rule.walk()) else []
    items = facts.changed_items + removed or [_NO_ITEM]
    results = [_evaluate(rule, route, facts, item) for item in items]
    if tests_fields and (fired := [pair for pair in zip(items, results, strict=True) if pair[1].fires]):
        named = (
            f"{item_title(parse_item(item.line))} ({result.why})" for item, result in fired[:NAMED_ITEMS]
        )
        more = f" and {len(fired) - NAMED_ITEMS:,} more" * (len(fired) > NAMED_ITEMS)
        why, lines = f"the rule holds for {', '.join(named)}{more}", [item.line for item, _ in fired]
        return replace(fired[0][1], why=why, words=(), items=item_hashes(lines))
    if has_vanished and (lost := _lost_field(numeric, facts)):
        return RuleResult(True, f"the items have lost the number in their field {lost}", True)
    return max(results, key=lambda result: (result.fires, result.holds))


def _lost_field(numeric: Sequence[Rule], facts: RuleInput) -> str | None:
    """Return a field that no item has any more, though some that had it are still listed."""
    edited = [item.before for item in facts.changed_items if item.before]
    for name in filter(None, (part.field for part in numeric)):
        is_gone = not any(field_value(line, name) for line in facts.text.split("\n"))
        if is_gone and any(field_value(line, name) for line in edited):
            return name
    return None


def _evaluate(rule: Rule, route: str, facts: RuleInput, item: ItemChange | None) -> RuleResult:
    return all_of(
        [
            *(
                _evaluate_field(rule, rule.field, facts, item or _NO_ITEM)
                if rule.field
                else _evaluate_terms(rule, facts)
            ),
            *_evaluate_number(rule, route, facts, item),
            *_evaluate_product(rule, facts),
            *_evaluate_parts(rule, route, facts, item),
        ]
    )


def _evaluate_parts(
    rule: Rule, route: str, facts: RuleInput, item: ItemChange | None
) -> Iterator[RuleResult]:
    yield from (_evaluate(part, route, facts, item) for part in rule.all)
    if rule.any:
        yield any_of([_evaluate(part, route, facts, item) for part in rule.any])
    if facts.counted is None:
        if rule.changed or rule.while_ or rule.lines or rule.min_change or rule.not_seen_for or rule.about:
            yield RuleResult(False, "the change is minor" if facts.diff else "the text has not changed")
        return
    if rule.changed and not rule.field:
        yield RuleResult(True, "every change alerts")
    if rule.about:
        yield RuleResult(True, "")  # The model gives the reason, after the commit.
    if rule.while_:
        page = _evaluate(rule.while_, route, facts, item)
        yield RuleResult(page.holds, "the page meets the rule" if page.holds and not item else page.why)
    if rule.lines:
        yield _evaluate_lines(rule.lines, facts, item)
    if rule.min_change:
        yield _evaluate_size(rule.min_change, facts.changed_characters, facts.before)
    if rule.not_seen_for:
        yield _evaluate_flapping(parse_duration(rule.not_seen_for), facts)


def _evaluate_product(rule: Rule, facts: RuleInput) -> Iterator[RuleResult]:
    """These hold for one check only, and are then news even beside a condition that has long held."""
    if rule.new_lowest:
        yield RuleResult(*is_new_lowest(facts), is_new=True)
    if rule.back_in_stock:
        yield RuleResult(*is_back_in_stock(facts), is_new=True)


def _evaluate_terms(rule: Rule, facts: RuleInput) -> Iterator[RuleResult]:
    if rule.appears:
        present = [term for term in rule.appears if facts.has(term)]
        yield words_appear(rule.appears, present, [term_key(term) for term in present], facts.decision_state)
    if rule.disappears:
        absent = [term for term in rule.disappears if not facts.has(term)]
        was_present = () if facts.earlier is None else facts.decision_state.words_present
        gone = [term for term in absent if term_key(term) in was_present]
        state = (
            f"{_quoted(absent)} was gone already" if absent else f"{_quoted(rule.disappears)} is still there"
        )
        yield RuleResult(bool(absent), f"{_quoted(gone)} disappeared" if gone else state, bool(gone))


def _evaluate_field(rule: Rule, name: str, facts: RuleInput, item: ItemChange) -> Iterator[RuleResult]:
    """Evaluate the conditions on a field's words. For a new item, whatever holds has only just come to."""
    if item is _NO_ITEM:
        yield RuleResult(False, "no item is new or edited")
        return
    value = field_value(item.line, name)
    before = None if item.before is None else field_value(item.before, name)
    for terms, wanted in ((rule.appears, True), (rule.disappears, False)):
        holding = [term for term in terms if facts.is_in(term, value) == wanted]
        new = [term for term in holding if before is None or facts.is_in(term, before) != wanted]
        verb = "has" if bool(holding) == wanted else "lacks"
        still = " still" * bool(holding and not new)
        if terms:
            yield RuleResult(
                bool(holding), f"{name}{still} {verb} {_quoted(new or holding or terms)}", bool(new)
            )
    if rule.changed:
        has_changed = before not in (None, value)
        yield RuleResult(has_changed, f"{name} has {'' if has_changed else 'not '}changed")


def _evaluate_lines(kind: str, facts: RuleInput, item: ItemChange | None) -> RuleResult:
    lines = facts.lines[kind]
    if item and lines and item.key not in lines:
        return RuleResult(False, f"no item that is {kind} meets the rest of the rule")
    count = "no line is" if not lines else "1 line is" if len(lines) == 1 else f"{len(lines)} lines are"
    return RuleResult(bool(lines), f"{count} {kind}")


def _evaluate_size(amount: str, size: int, before: str) -> RuleResult:
    enough = size >= absolute(amount, len(before))
    return RuleResult(
        enough, f"the change has {size} characters, {'at least' if enough else 'less than'} {amount}"
    )


def _evaluate_flapping(period: int, facts: RuleInput) -> RuleResult:
    for version in facts.decision_state.recent:
        if (
            version.content == (facts.text_hash, facts.screenshot_hash)
            and facts.now - version.finish_time < period
        ):
            return RuleResult(
                False, f"the page had this text {format_duration(facts.now - version.finish_time)} ago"
            )
    return RuleResult(True, f"the page has not had this text for {format_duration(period)}")


def _evaluate_number(
    rule: Rule, route: str, facts: RuleInput, item: ItemChange | None
) -> Iterator[RuleResult]:
    if not rule.reads_number:
        return
    number = facts.number(rule, route, item)
    value, before = number.value, number.before
    if value is None:
        # One alert is better than a rule that silently stops working.
        where = "in a new or edited item" if item else "on the page"
        yield RuleResult(
            before is not None and not item, f"the rule finds no {rule.field or 'number'} {where}", True
        )
        return
    for side, limit in (("below", rule.below), ("above", rule.above)):
        if limit is not None:
            now, was = (
                x is not None and (x < limit if side == "below" else x > limit) for x in (value, before)
            )
            state = "not " if not now else "still " if was else ""
            yield RuleResult(
                now,
                f"{rule.field + ' ' if rule.field else ''}{_shown(value)} is {state}{side} {_shown(limit)}",
                not was,
            )
    for amount, signs in ((rule.moves, (1, -1)), (rule.rises, (1,)), (rule.falls, (-1,))):
        if amount is not None and item and item.before is None:
            yield RuleResult(False, "the number of a new item has not moved")
        elif amount is not None:
            changed = item.line != item.before if item else facts.earlier is not None
            yield _evaluate_move(amount, signs, number.alerted, value, changed)


def _evaluate_move(
    amount: str, signs: Sequence[int], alerted: float | None, value: float, changed: bool
) -> RuleResult:
    if alerted is None:
        return RuleResult(changed, f"the page now shows {_shown(value)}")
    needed = absolute(amount, abs(alerted))
    # Rounded, so that 1.1 to 1.21 is the 10% that it looks like.
    enough = changed and any(
        sign * (value - alerted) > 0 and round(sign * (value - alerted) - needed, 9) >= 0 for sign in signs
    )
    verb = "moved" if len(signs) > 1 else "risen" if signs[0] > 0 else "fallen"
    return RuleResult(
        enough, f"the number has {'' if enough else 'not '}{verb} by {amount} or more from {_shown(alerted)}"
    )


def _shown(value: float) -> str:
    return f"{value:.15g}"


def _quoted(terms: Sequence[str]) -> str:
    return ", ".join(f"“{term}”" for term in terms[:5]) + ", …" * (len(terms) > 5)


def _whys(results: Sequence[RuleResult]) -> str:
    return " and ".join(result.why for result in results if result.why)


def _words(results: Sequence[RuleResult]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for result in results for word in result.words))
