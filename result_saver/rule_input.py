"""Hold what rules are evaluated on: the two texts, the items that differ, and the numbers in them."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct, field

from pagebell_content.diff.compare import Diff, diff_words
from pagebell_content.hashing import line_hash
from pagebell_content.items.line import parse_item
from pagebell_content.normalise import normalise, without_marks
from pagebell_content.number_reader import NumberReader
from pagebell_content.patterns import PatternMatcher, pattern_in
from pagebell_content.summary.summarise import identities
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.task.rule import Rule
from result_saver.feed_memory import returning_entries
from result_saver.rule_evidence import RuleEvidence

_MISREAD_RATIO = 100
_LONGEST_KEY = 500
_DIGITS = r"(?<!\d)\d++(?:[.,'’ ]\d++|(?!))*+"
_PRICE = re.compile(rf"[$€£¥₹] ?{_DIGITS}|{_DIGITS} ?[$€£¥₹]")
_LAST_NUMBER = re.compile(rf"{_DIGITS}(?=\D*$)")


class ItemChange(Struct, frozen=True):
    """One item of a list, as its line is and as it was. A removed item has its last line as both."""

    key: str
    line: str
    before: str | None
    """None for an item that was not on the list."""


class NumberChange(Struct, frozen=True):
    value: float | None
    before: float | None
    alerted: float | None
    """The number that moves are counted from."""
    key: str
    """The name under which `alerted` is remembered."""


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
    evidence: RuleEvidence = RuleEvidence()
    _found: dict[str, bool] = field(default_factory=dict)
    _matchers: dict[str, PatternMatcher] = field(default_factory=dict)
    _readers: dict[tuple[str | None, str | None], NumberReader] = field(default_factory=dict)

    @property
    def earlier(self) -> str | None:
        """The text that conditions on the page compare with, or None if nothing can have come to hold."""
        return self.before if self.diff else self.evidence.before_repair

    @cached_property
    def _folded(self) -> set[str]:
        return set(map(folded, {self.text, without_marks(self.text)}))

    def has_word(self, word: str) -> bool:
        return any(folded(word) in text for text in self._folded)

    def is_in(self, term: str, value: str) -> bool:
        """Tell whether a word or a regular expression is in the value of an item's field."""
        if (pattern := pattern_in(term)) is None:
            return any(folded(term) in folded(each) for each in (value, without_marks(value)))
        matcher = self._matchers.get(pattern) or self._matchers.setdefault(pattern, PatternMatcher(pattern))
        return matcher.finds(value)

    def has(self, term: str) -> bool:
        if term not in self._found:
            pattern = pattern_in(term)
            self._found[term] = PatternMatcher(pattern).finds(self.text) if pattern else self.has_word(term)
        return self._found[term]

    @cached_property
    def lines(self) -> dict[str, set[str]]:
        """The lines that are `added`, `removed` and `new`. A moved line is none. In a list these are keys."""
        sides = (self.counted.added, self.counted.removed) if self.counted else ((), ())
        added, removed = (set(identities(self.kind, "\n".join(side))) - {""} for side in sides)
        seen, before = set(self.evidence.lines_seen.split()), set(identities(self.kind, self.before))
        new = {line for line in added - removed - before if line_hash(line) not in seen}
        # Release 0.1.0 remembered lines without their marks. One that is on the page may have new marks.
        shown = set(map(without_marks, before)) if new else set()
        new = {line for line in new if (bare := without_marks(line)) in shown or line_hash(bare) not in seen}
        new -= returning_entries(self.kind, self.text, self.before, seen) if new else set()
        return {"added": added - removed, "removed": removed - added, "new": new}

    @cached_property
    def changed_characters(self) -> int:
        """The length of the changed words, in whichever text has more of them."""
        sides = (self.counted.removed, self.counted.added) if self.counted else ((), ())
        spans = diff_words(*map("\n".join, sides))
        return max(sum(len(s.text) for s in spans if s.kind == kind) for kind in ("removed", "added"))

    @cached_property
    def changed_items(self) -> list[ItemChange]:
        """The items that were added or edited. With nothing to compare, every item stands as it is."""
        if self.earlier is None:
            return [ItemChange(key, line, line) for key, line in _items(self.text)]
        old, new = set(self.earlier.split("\n")), set(self.text.split("\n"))
        gone = {_pairing_key(line): line for line in sorted(old - new)}
        return [
            ItemChange(key, line, gone.get(_pairing_key(line)))
            for key, line in _items(self.text)
            if line not in old
        ]

    @cached_property
    def removed_items(self) -> list[ItemChange]:
        lines = _items("\n".join(self.counted.removed) if self.counted else "")
        return [ItemChange(key, line, line) for key, line in lines if key in self.lines["removed"]]

    def number(self, rule: Rule, route: str, item: ItemChange | None) -> NumberChange:
        """Read the rule's number in the item, or else in the whole text."""
        text, earlier = (item.line, item.before) if item else (self.text, self.earlier)
        value = self._read(rule, text, self.evidence.language)
        if earlier is None:
            before = None if item else value
        else:
            before = self._read(rule, earlier, self.evidence.language_before)
        key = number_key(route, rule) + (f"/{line_hash(_pairing_key(item.line))}" if item else "")
        alerted = self.decision_state.numbers.get(key)
        if item is None:
            if alerted is None:
                alerted = self._read_with_a_point(rule, route, value if before is None else before)
            last = self.evidence.last_text
            if (
                last not in (None, earlier)
                and self._read(rule, last or "", self.evidence.language_before) != before
            ):
                alerted = None  # The same page gives another number than the one that was followed.
        return NumberChange(value, before, before if alerted is None else alerted, key)

    def _read(self, rule: Rule, text: str, language: str) -> float | None:
        options = (rule.number, rule.decimal)
        reader = self._readers.get(options) or self._readers.setdefault(options, NumberReader(*options))
        if rule.field:
            text = "\n".join(field_value(line, rule.field) for line in text.split("\n"))
        elif self.kind == "items" and rule.number is None:  # Links and keys have digits too.
            text = "\n".join(parse_item(line).text for line in text.split("\n"))
        return reader.read(text, language)

    def _read_with_a_point(self, rule: Rule, route: str, shown: float | None) -> float | None:
        """Return the number that was remembered without regard to the language, unless it was misread.

        A misread `1.099` or `1,099` is a thousand times too small or too large beside the one shown.
        """
        if not (number := self.decision_state.numbers.get(number_key(route, rule, "."))):
            return number
        return number if shown and 1 / _MISREAD_RATIO < abs(number / shown) < _MISREAD_RATIO else None


def folded(text: str) -> str:
    return normalise(text.casefold()).replace("\n", " ")


def number_key(route: str, rule: Rule, decimal: str = "") -> str:
    named = f"/{rule.field}" if rule.field else ""
    return f"{route}/{line_hash(f'{rule.decimal or decimal}/{rule.number}{named}')}"


def field_value(line: str, name: str) -> str:
    return dict(parse_item(line).fields).get(name, "")


def _items(text: str) -> Iterator[tuple[str, str]]:
    return zip(identities("items", text), text.split("\n") if text else (), strict=True)


def _pairing_key(line: str) -> str:
    """Identify an item across an edit of its number. One without a key or a link is known by its words."""
    item = parse_item(line)
    if item.key or item.link:
        return item.key or item.link
    words, prices = _PRICE.subn("", item.text[:_LONGEST_KEY])
    return words if prices else _LAST_NUMBER.sub("", words)
