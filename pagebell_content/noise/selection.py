"""`ignore` patterns for a piece of text that a person has selected."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from pagebell_content.errors import InvalidInputError
from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.noise.times import AGE, STAMP, age_pattern, stamp_pattern

MAX_SELECTED = 500
MAX_AROUND = 200
"""Of the rest of the line, on each side."""

_TOKEN = re.compile(r"(?<![\w-])(?=[\w-]*\d[a-z])(?=[\w-]*[a-z]\d)[\w-]{8,}", re.ASCII | re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:[.,:'’]\d+)*")
_VALUES: tuple[tuple[re.Pattern[str], Callable[[str], str]], ...] = (
    (STAMP, stamp_pattern),
    (_TOKEN, lambda _: r"[\w-]{8,}"),
    (AGE, age_pattern),
    (_NUMBER, lambda _: _NUMBER.pattern),
)
"""What is found first is not looked at again, so a date is not taken for three numbers."""
_LABEL_BEFORE = re.compile(r"(?:[^\W\d]++\W++)?[^\W\d]++\W*+$")
_LABEL_AFTER = re.compile(r"\W*[^\W\d]+(?: [^\W\d]+)?")


class PatternChoice(Struct, frozen=True):
    label: str
    pattern: str


class _Value(Struct, frozen=True):
    start: int
    end: int
    pattern: str


def patterns_for(selected: str, before: str = "", after: str = "") -> list[PatternChoice]:
    """The likeliest first. `before` and `after` are the rest of the line. Raises InvalidInputError."""
    if not selected.strip():
        raise InvalidInputError("nothing is selected; select the text to ignore")
    if len(selected) > MAX_SELECTED:
        raise InvalidInputError(f"more than {MAX_SELECTED} characters are selected; select less")
    lead = before[-MAX_AROUND:]
    text = lead + selected + after[:MAX_AROUND]
    start = len(lead) + len(selected) - len(selected.lstrip())
    end = start + len(selected.strip())
    values, literal = _values_in(text), _escaped(text[start:end])
    offers = [PatternChoice("Exactly this text", literal)]
    varies = any(value.start < end and start < value.end for value in values)
    span = _with_label(text, start, end, values) if varies else None
    if span:
        offers.insert(0, PatternChoice("This, whatever its numbers and dates", _pattern(text, *span, values)))
    if len(before) <= MAX_AROUND and len(after) <= MAX_AROUND:
        lines = PatternChoice("Every line like this one", f"^{_pattern(text, 0, len(text), values)}$")
        offers.insert(0 if varies and not span else len(offers), lines)
    if not varies and not after.strip() and (label := _LABEL_BEFORE.search(text, 0, start)):
        offers.append(PatternChoice("Whatever follows these words", f"{_escaped(label[0])}.*"))
    return [offer for offer in offers if len(offer.pattern) <= MAX_EXPRESSION_LENGTH]


def _values_in(text: str) -> list[_Value]:
    values: list[_Value] = []
    for finder, pattern_of in _VALUES:
        for match in finder.finditer(text):
            if not any(value.start < match.end() and match.start() < value.end for value in values):
                values.append(_Value(match.start(), match.end(), pattern_of(match[0])))
    return sorted(values, key=lambda value: value.start)


def _with_label(text: str, start: int, end: int, values: list[_Value]) -> tuple[int, int] | None:
    """Whole values, and for bare ones the words beside them: else every number on the page would go."""
    touched = [value for value in values if value.start < end and start < value.end]
    start = min([start, *(value.start for value in touched)])
    end = max([end, *(value.end for value in touched)])
    if any(re.search(r"[^\W\d]", plain) for plain, _ in _pieces(text, start, end, values)):
        return start, end
    left = max([0, *(value.end for value in values if value.end <= start)])
    right = min([len(text), *(value.start for value in values if value.start >= end)])
    if label := _LABEL_BEFORE.search(text, left, start):
        return label.start(), end
    if label := _LABEL_AFTER.match(text, end, right):
        return start, label.end()
    return None


def _pattern(text: str, start: int, end: int, values: list[_Value]) -> str:
    return "".join(_escaped(plain) + value for plain, value in _pieces(text, start, end, values))


def _pieces(text: str, start: int, end: int, values: list[_Value]) -> Iterator[tuple[str, str]]:
    """Each stretch of plain text, with the pattern of the value after it."""
    for value in values:
        if start <= value.start and value.end <= end:
            yield text[start : value.start], value.pattern
            start = value.end
    yield text[start:end], ""


def _escaped(text: str) -> str:
    """Unlike `re.escape` it leaves spaces alone, which keeps the pattern readable."""
    return re.sub(r"[\\.^$*+?()[\]{}|]", r"\\\g<0>", text).replace("\n", r"\n")
