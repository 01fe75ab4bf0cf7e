"""Evaluate whether a rule holds for a new text, and why, without I/O or a clock."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from pagebell_content.diff.compare import Diff, diff_words
from pagebell_content.hashing import line_hash
from pagebell_content.normalise import normalise
from pagebell_content.numbers import number_in
from pagebell_content.patterns import PatternMatcher
from pagebell_content.summary.summarise import identities
from pagebell_core.clock import format_duration, parse_duration
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.task.rule import Rule, absolute, pattern_in


class RuleResult(Struct, frozen=True):
    """Whether a condition holds. One about the page, such as a low price, alerts only as it starts to."""

    holds: bool
    why: str
    is_new: bool | None = None
    """Whether it has only just come to hold. None for a condition about the change, which always counts."""
    words: tuple[str, ...] = ()

    @property
    def fires(self) -> bool:
        return self.holds and self.is_new is not False


class RuleInput(Struct, frozen=True, dict=True):
    text: str
    text_hash: str
    before: str
    diff: Diff | None
    """None unless the verdict is `changed`."""
    decision_state: DecisionState
    now: int
    kind: str = "text"
    screenshot_hash: str | None = None
    counted: Diff | None = None
    """The part of `diff` that conditions on the change see. None for a minor change."""

    @cached_property
    def _folded(self) -> str:
        return folded(self.text)

    def has_word(self, word: str) -> bool:
        return folded(word) in self._folded

    def has(self, term: str) -> bool:
        pattern = pattern_in(term)
        return self.has_word(term) if pattern is None else PatternMatcher(pattern).finds(self.text)


def folded(text: str) -> str:
    return normalise(text.casefold()).replace("\n", " ")


def term_key(term: str) -> str:
    return term if pattern_in(term) else folded(term)


def number_key(route: str, rule: Rule) -> str:
    return f"{route}/{line_hash(f'{rule.decimal}/{rule.number}')}"


def all_of(results: Sequence[RuleResult]) -> RuleResult:
    """Combine with "and". It fires if all hold, and one that is about the page has only just come to."""
    if failed := [result for result in results if not result.holds]:
        return RuleResult(False, failed[0].why)
    about_page = [result.is_new for result in results if result.is_new is not None]
    is_new = any(about_page) if about_page else None
    explained = [result for result in results if is_new is not False or result.is_new is False]
    return RuleResult(True, " and ".join(result.why for result in explained), is_new, _words(results))


def any_of(results: Sequence[RuleResult]) -> RuleResult:
    fired, holding = [a for a in results if a.fires], [a for a in results if a.holds]
    why = " and ".join(result.why for result in fired or results)
    is_new = None if all(result.is_new is None for result in holding) else bool(fired)
    return RuleResult(bool(holding), why, is_new, _words(fired))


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
    return all_of(
        [
            *_evaluate_terms(rule, facts),
            *_evaluate_number(rule, route, facts),
            *_evaluate_parts(rule, route, facts),
        ]
    )


def _evaluate_parts(rule: Rule, route: str, facts: RuleInput) -> Iterator[RuleResult]:
    yield from (evaluate_rule(part, route, facts) for part in rule.all)
    if rule.any:
        yield any_of([evaluate_rule(part, route, facts) for part in rule.any])
    if facts.counted is None:
        if rule.changed or rule.while_ or rule.lines or rule.min_change or rule.not_seen_for:
            yield RuleResult(False, "the change is minor" if facts.diff else "the text has not changed")
        return
    if rule.changed:
        yield RuleResult(True, "every change alerts")
    if rule.while_:
        page = evaluate_rule(rule.while_, route, facts)
        yield RuleResult(page.holds, "the page meets the rule" if page.holds else page.why)
    if rule.lines:
        yield _evaluate_lines(rule.lines, facts.counted, facts)
    if rule.min_change:
        yield _evaluate_size(rule.min_change, facts.counted, facts.before)
    if rule.not_seen_for:
        yield _evaluate_flapping(parse_duration(rule.not_seen_for), facts)


def _evaluate_terms(rule: Rule, facts: RuleInput) -> Iterator[RuleResult]:
    if rule.appears:
        present = [term for term in rule.appears if facts.has(term)]
        yield words_appear(rule.appears, present, [term_key(term) for term in present], facts.decision_state)
    if rule.disappears:
        absent = [term for term in rule.disappears if not facts.has(term)]
        gone = [
            term for term in absent if facts.diff and term_key(term) in facts.decision_state.words_present
        ]
        state = (
            f"{_quoted(absent)} was gone already" if absent else f"{_quoted(rule.disappears)} is still there"
        )
        yield RuleResult(bool(absent), f"{_quoted(gone)} disappeared" if gone else state, bool(gone))


def _evaluate_lines(kind: str, diff: Diff, facts: RuleInput) -> RuleResult:
    """Evaluate `lines`. A moved line is neither added nor removed. In a list, a line is an item."""
    added, removed = (
        set(identities(facts.kind, "\n".join(side))) - {""} for side in (diff.added, diff.removed)
    )
    lines = removed - added if kind == "removed" else added - removed
    if kind == "new":
        seen, before = set(facts.decision_state.lines_seen.split()), set(identities(facts.kind, facts.before))
        lines = {line for line in lines - before if line_hash(line) not in seen}
    count = "no line is" if not lines else "1 line is" if len(lines) == 1 else f"{len(lines)} lines are"
    return RuleResult(bool(lines), f"{count} {kind}")


def _evaluate_size(amount: str, diff: Diff, before: str) -> RuleResult:
    """Evaluate `minChange` by the length of the changed words, in whichever text has more of them."""
    old, new = ("\n".join(side) for side in (diff.removed, diff.added))
    spans = diff_words(old, new)
    size = max(sum(len(span.text) for span in spans if span.kind == kind) for kind in ("removed", "added"))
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


def _evaluate_number(rule: Rule, route: str, facts: RuleInput) -> Iterator[RuleResult]:
    if not rule.reads_number:
        return
    value = number_in(facts.text, rule.number, rule.decimal)
    before = number_in(facts.before, rule.number, rule.decimal) if facts.diff else value
    if value is None:
        # One alert is better than a rule that silently stops working.
        yield RuleResult(before is not None, "the rule finds no number on the page", True)
        return
    for side, limit in (("below", rule.below), ("above", rule.above)):
        if limit is not None:
            now, was = (
                x is not None and (x < limit if side == "below" else x > limit) for x in (value, before)
            )
            state = "not " if not now else "still " if was else ""
            yield RuleResult(now, f"{_shown(value)} is {state}{side} {_shown(limit)}", not was)
    alerted = facts.decision_state.numbers.get(number_key(route, rule), before)
    for amount, signs in ((rule.moves, (1, -1)), (rule.rises, (1,)), (rule.falls, (-1,))):
        if amount is not None:
            yield _evaluate_move(amount, signs, alerted, value, bool(facts.diff))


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


def _words(results: Sequence[RuleResult]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for result in results for word in result.words))
