"""Apply the rules to a new text: find its events and what to remember, without I/O or a clock."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.hashing import line_hash
from pagebell_content.numbers import number_in
from pagebell_content.summary.summarise import identities, is_cosmetic
from pagebell_core.records.alert import TASK_ROUTE, Event, TextVersion
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.reasons import (
    Clause,
)
from pagebell_core.task.definition import Definition
from pagebell_core.task.rule import Rule
from result_saver.conditions import (
    RuleInput,
    RuleResult,
    all_of,
    evaluate_rule,
    folded,
    number_key,
    term_key,
    words_appear,
)

MAX_LINES_SEEN = 10_000
MAX_RECENT = 20


class RulesOutcome(Struct, frozen=True):
    events: tuple[Event, ...]
    clauses: tuple[Clause, ...]
    """Why each rule did or did not alert."""
    decision_state: DecisionState


def apply_rules(definition: Definition, facts: RuleInput, change: Event, fresh_start: bool) -> RulesOutcome:
    """Evaluate the rules of the task and of its targets.

    `change` is the event that a task without rules would raise. `fresh_start` is set for a new baseline.
    """
    results = {TASK_ROUTE: _task_result(definition, facts)}
    results |= {rule.route: evaluate_rule(rule, rule.route, facts) for rule in definition.target_rules}
    events, clauses = [], []
    for route, found in results.items():
        who = "" if route == TASK_ROUTE else " for the targets with a rule of their own"
        if found.fires:
            events.append(_event(change, found, route))
            clauses += (
                [Clause("rule_met", f"{found.why}{who and ', which alerts'}{who}")] if found.why else []
            )
        elif facts.diff and found.why:
            clauses.append(Clause("rule_not_met", f"no alert{who}, because {found.why}"))
    fired = {route for route, found in results.items() if found.fires}
    return RulesOutcome(
        tuple(events), tuple(clauses), _remember(definition, facts, change.previous, fired, fresh_start)
    )


def _task_result(definition: Definition, facts: RuleInput) -> RuleResult:
    results = []
    if definition.words:
        present = [word for word in definition.words if facts.has_word(word)]
        results.append(
            words_appear(definition.words, present, [folded(word) for word in present], facts.decision_state)
        )
    if definition.when:
        results.append(evaluate_rule(definition.when, TASK_ROUTE, facts))
    if not results and facts.diff and is_cosmetic(facts.kind, facts.before, facts.text):
        return RuleResult(False, "only the product's name changed")
    return all_of(results) if results else RuleResult(facts.counted is not None, "")


def _event(change: Event, found: RuleResult, route: str) -> Event:
    if found.words:
        return replace(change, type="word.found", reason=found.why, words=found.words, routes=(route,))
    return replace(change, reason="; ".join(filter(None, (change.reason, found.why))), routes=(route,))


def _rules(definition: Definition) -> Iterator[tuple[str, Rule]]:
    """Yield every part of every rule, with its route."""
    routes: Mapping[str, Rule | None] = {TASK_ROUTE: definition.when} | {
        r.route: r for r in definition.target_rules
    }
    return ((route, part) for route, rule in routes.items() if rule for part in rule.walk())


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
        lines_seen=_lines_seen(facts) if any(r.lines == "new" for _, r in rules) else "",
        recent=recent if any(rule.not_seen_for for _, rule in rules) else (),
    )


def _numbers(
    rules: list[tuple[str, Rule]], facts: RuleInput, fired: set[str], fresh_start: bool
) -> Iterator[tuple[str, float]]:
    """Yield the number that each route was last alerted with, so that slow drift adds up."""
    for route, rule in rules:
        if rule.moves or rule.rises or rule.falls:
            key = number_key(route, rule)
            alerted = facts.decision_state.numbers.get(key)
            if alerted is None and facts.diff:
                alerted = number_in(facts.before, rule.number, rule.decimal)
            value = number_in(facts.text, rule.number, rule.decimal)
            kept = (
                value if value is not None and (alerted is None or route in fired or fresh_start) else alerted
            )
            if kept is not None:
                yield key, kept


def _lines_seen(facts: RuleInput) -> str:
    """Return the hashes of the lines seen, newest first, up to the limit."""
    lines = [*identities(facts.kind, facts.text)]
    if (
        facts.before and not facts.decision_state.lines_seen
    ):  # The rule is new, and the baseline was seen too.
        lines += identities(facts.kind, facts.before)
    hashes = [line_hash(line) for line in lines[:MAX_LINES_SEEN]]
    return " ".join(list(dict.fromkeys(hashes + facts.decision_state.lines_seen.split()))[:MAX_LINES_SEEN])
