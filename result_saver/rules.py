"""Apply the rules to a new text: find its events and what to remember, without I/O or a clock."""

from collections.abc import Iterator, Mapping
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.hashing import line_hash, sha256
from pagebell_content.patterns import PatternMatcher, pattern_in
from pagebell_content.price.availability import STATES, stock_words_in
from pagebell_content.price.quote import IN_STOCK, parse_quote
from pagebell_content.summary.summarise import identities, is_cosmetic
from pagebell_core.errors import CheckError
from pagebell_core.records.alert import TASK_ROUTE, Event, TextVersion
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.reasons import Clause
from pagebell_core.task.definition import Definition
from pagebell_core.task.rule import Rule
from result_saver.conditions import RuleResult, all_of, evaluate_rule, term_key, words_appear
from result_saver.feed_memory import with_guids_known
from result_saver.model_rules import gated, has_used_its_move
from result_saver.price_rules import prices_before
from result_saver.rule_input import RuleInput, folded, number_key

MAX_LINES_SEEN = 200_000
"""Enough for the longest list, and for as many items that have left it."""
MAX_DRIFTING_ITEMS = 1_000
MAX_RECENT = 20


class RulesOutcome(Struct, frozen=True):
    events: tuple[Event, ...]
    clauses: tuple[Clause, ...]
    """Why each rule did or did not alert."""
    decision_state: DecisionState
    lines_seen: str = ""
    """The blob that `decision_state.lines_seen_hash` names."""


def apply_rules(definition: Definition, facts: RuleInput, change: Event, fresh_start: bool) -> RulesOutcome:
    """Evaluate the rules of the task and of its targets.

    `change` is the event that a task without rules would raise. `fresh_start` is set for a new baseline.
    Raises CheckError if a rule cannot work on this page.
    """
    rules = list(_rules(definition))
    if prices := prices_before(definition, facts, fresh_start):
        words = (*facts.decision_state.words_present, *_standing_stock(definition, rules, facts))
        facts = replace(
            facts, decision_state=replace(facts.decision_state, prices=prices, words_present=words)
        )
    fresh_start &= facts.earlier is None  # A repaired selector goes on watching the same thing.
    was_stated = facts.decision_state.stock_stated and not fresh_start
    stock_stated = _require_stock(definition, rules, facts, was_stated)
    events, clauses, fired = [], [], set()
    for route, rule in _routes(definition).items():
        evaluate = partial(_result, definition, facts, route)
        found = gated(rule, evaluate(rule), evaluate)
        if has_used_its_move(rule, found, evaluate):
            fired.add(route)
        who = "" if route == TASK_ROUTE else " for the targets with a rule of their own"
        if found.fires:
            events.append(_event(change, found, route))
            clauses += (
                [Clause("rule_met", f"{found.why}{who and ', which alerts'}{who}")] if found.why else []
            )
        elif facts.diff and found.why:
            clauses.append(Clause("rule_not_met", f"no alert{who}, because {found.why}"))
    lines_seen = _lines_seen(facts) if any(rule.lines == "new" for _, rule in rules) else ""
    remembered = replace(
        _remember(definition, facts, change.previous, fired, fresh_start),
        lines_seen_hash=sha256(lines_seen.encode()) if lines_seen else None,
        lines_seen="",
        stock_stated=stock_stated,
        prices=prices and prices.after(facts.text, facts.now),
    )
    return RulesOutcome(tuple(events), tuple(clauses), remembered, lines_seen)


def _standing_stock(definition: Definition, rules: list[tuple[str, Rule]], facts: RuleInput) -> list[str]:
    """Return the keys of the terms on stock that hold without having come to, as on the first check."""
    terms = [*definition.words, *(term for _, rule in rules for term in rule.appears)]
    held = [term for term in terms if facts.has(term) and facts.is_in(term, facts.earlier or facts.text)]
    return [term_key(term) for term in held if _names_a_stock_state(term)]


def _require_stock(
    definition: Definition, rules: list[tuple[str, Rule]], facts: RuleInput, was_stated: bool
) -> bool:
    """Fail if a rule waits for stock that the text never gives. Return whether one has seen it stated."""
    if definition.kind != "price" or (quote := parse_quote(facts.text)) is None:
        return was_stated
    terms = [*definition.words, *(term for _, rule in rules for term in (*rule.appears, *rule.disappears))]
    terms += [IN_STOCK] * any(rule.back_in_stock for _, rule in rules)
    # A term that the product's name holds, or held, works without any stock.
    waiting = [t for t in terms if not facts.has(t) and term_key(t) not in facts.decision_state.words_present]
    if not any(map(_names_a_stock_state, terms)):
        if term := next(filter(stock_words_in, waiting), None) if waiting == terms else None:
            message = f"a price task never says {term!r}; write the rule with {stock_words_in(term)!r}"
            raise CheckError("no_stock", message)
        return False
    # Some shops only ever say that a product is sold out, and their silence then has a meaning.
    earlier = parse_quote(facts.earlier or "")
    stated = bool(quote.stock or (earlier and earlier.stock) or was_stated)
    if not (stated or definition.allow_missing) and (
        term := next(filter(_names_a_stock_state, waiting), None)
    ):
        fix = 'set price to {"stock": "SELECTOR"}, or watch the page\'s own words without price'
        raise CheckError("no_stock", f"a rule asks about {term!r}, but the page states no stock; {fix}")
    return stated


def _names_a_stock_state(term: str) -> bool:
    lines = "\n".join(f"Availability: {state}" for state in STATES if state)
    pattern = pattern_in(term)
    return PatternMatcher(pattern).finds(lines) if pattern else folded(term) in folded(lines)


def _result(definition: Definition, facts: RuleInput, route: str, rule: Rule | None) -> RuleResult:
    """Evaluate a route's rule. On the task's own route the watched words must hold as well."""
    if rule and route != TASK_ROUTE:
        return evaluate_rule(rule, route, facts)
    results = []
    if definition.words:
        present = [word for word in definition.words if facts.has_word(word)]
        results.append(
            words_appear(definition.words, present, [folded(word) for word in present], facts.decision_state)
        )
    if rule:
        results.append(evaluate_rule(rule, TASK_ROUTE, facts))
    if not results and facts.diff and is_cosmetic(facts.kind, facts.before, facts.text):
        return RuleResult(False, "only the product's name changed")
    return all_of(results) if results else RuleResult(facts.counted is not None, "")


def _event(change: Event, found: RuleResult, route: str) -> Event:
    change = replace(change, gates=(found.gate,) if found.gate else (), items=found.items)
    if found.words:
        return replace(change, type="word.found", reason=found.why, words=found.words, routes=(route,))
    return replace(change, reason="; ".join(filter(None, (change.reason, found.why))), routes=(route,))


def _rules(definition: Definition) -> Iterator[tuple[str, Rule]]:
    """Yield every part of every rule, with its route."""
    return ((route, part) for route, rule in _routes(definition).items() if rule for part in rule.walk())


def _routes(definition: Definition) -> Mapping[str, Rule | None]:
    return {TASK_ROUTE: definition.when} | {rule.route: rule for rule in definition.target_rules}


def after_upgrade(definition: Definition, facts: RuleInput, stored: str) -> RuleInput:
    """Make the remembered words and numbers what this release would have seen on the baseline's page."""
    blank = replace(facts.decision_state, numbers={})
    then, now = (
        _remember(
            definition,
            RuleInput(text, "", "", None, blank, facts.now, facts.kind, evidence=facts.evidence),
            None,
            set(),
            True,
        )
        for text in (stored, facts.before)
    )
    numbers = facts.decision_state.numbers if then.numbers == now.numbers else now.numbers
    state = replace(facts.decision_state, words_present=now.words_present, numbers=numbers)
    return replace(facts, decision_state=state)


def _remember(
    definition: Definition, facts: RuleInput, previous: TextVersion | None, fired: set[str], fresh_start: bool
) -> DecisionState:
    """Update the decision state with only what some rule asks about, which keeps states small."""
    decision_state, rules = facts.decision_state, list(_rules(definition))
    terms = [
        term_key(term) for _, rule in rules for term in (*rule.appears, *rule.disappears) if facts.has(term)
    ]
    words = [folded(word) for word in definition.words if facts.has_word(word)]
    recent = () if fresh_start else (*decision_state.recent, *([previous] if previous else []))[-MAX_RECENT:]
    return replace(
        decision_state,
        words_present=tuple(dict.fromkeys(words + terms)),
        numbers=dict(_numbers(rules, facts, fired, fresh_start)),
        recent=recent if any(rule.not_seen_for for _, rule in rules) else (),
    )


def _numbers(
    rules: list[tuple[str, Rule]], facts: RuleInput, fired: set[str], fresh_start: bool
) -> Iterator[tuple[str, float]]:
    """Yield the number that each route was last alerted with, so that slow drift adds up."""
    for route, rule in rules:
        if not (rule.moves or rule.rises or rule.falls):
            continue
        if facts.kind == "items":
            yield from () if fresh_start else _drifting_items(rule, route, facts, route in fired)
            continue
        number = facts.number(rule, route, None)
        is_reset = number.value is not None and (number.alerted is None or route in fired or fresh_start)
        if (kept := number.value if is_reset else number.alerted) is not None:
            yield number.key, kept


def _drifting_items(rule: Rule, route: str, facts: RuleInput, fired: bool) -> list[tuple[str, float]]:
    """Return where the items began that have moved without an alert. Any other counts from its line."""
    prefix = f"{number_key(route, rule)}/"
    kept = {key: value for key, value in facts.decision_state.numbers.items() if key.startswith(prefix)}
    for item in facts.changed_items if facts.earlier is not None else ():
        number = facts.number(rule, route, item)
        kept.pop(number.key, None)
        if not fired and item.before is not None and number.alerted not in (None, number.value):
            kept[number.key] = number.alerted or 0
    return list(kept.items())[-MAX_DRIFTING_ITEMS:]


def _lines_seen(facts: RuleInput) -> str:
    """Return the hashes of the lines seen, newest first, up to the limit."""
    lines, seen = identities(facts.kind, facts.text), facts.evidence.lines_seen.split()
    # The baseline was seen too, though perhaps before the rule was set, or as other lines.
    lines += identities(facts.kind, facts.before) if facts.before else []
    hashes = [line_hash(line) for line in list(dict.fromkeys(lines))[:MAX_LINES_SEEN]]
    hashes = with_guids_known(facts.kind, f"{facts.text}\n{facts.before}", hashes + seen)
    return " ".join(list(dict.fromkeys(hashes))[:MAX_LINES_SEEN])
