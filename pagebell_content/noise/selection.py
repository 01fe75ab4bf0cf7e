"""Write `ignore` patterns for a piece of text that a person has selected."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from pagebell_content.ages import AGE, age_pattern
from pagebell_content.errors import InvalidInputError
from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.noise.proposal import literal
from pagebell_content.noise.times import STAMP, stamp_pattern
from pagebell_content.patterns import PatternMatcher

MAX_SELECTED = 500
MAX_AROUND = 200
"""How much of the rest of the line is read on each side."""
MAX_CANDIDATES = 4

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
_LABEL_LINE = re.compile(r"(?=.*[^\W\d])\D{1,80}")
_FIELD_MARKS = re.compile(r"(?: |^)<(?=https?://)|>(?= ⟦|$)| ?⟦|⟧|\n", re.MULTILINE)


class PatternChoice(Struct, frozen=True):
    label: str
    pattern: str


class _ChangingSpan(Struct, frozen=True):
    start: int
    end: int
    pattern: str


def patterns_for(
    selected: str, before: str = "", after: str = "", watched: str = "", is_list: bool = False
) -> list[PatternChoice]:
    """Return patterns for a selection, the likeliest first. Raises InvalidInputError.

    `before` and `after` are the rest of its line, and `watched` is the task's current text.
    """
    if not selected.strip():
        raise InvalidInputError("nothing is selected; select the text to ignore")
    if len(selected) > MAX_SELECTED:
        raise InvalidInputError(f"more than {MAX_SELECTED} characters are selected; select less")
    if is_list:
        choices = [
            PatternChoice(each.label, re.sub(" ?· ?", r"(?: ?· ?|\\n)", each.pattern))
            for each in _choices(*_within_one_field(selected, before, after), "")
        ]
    else:
        choices = _choices(selected, before, after, watched)
    return [choice for choice in choices if len(choice.pattern) <= MAX_EXPRESSION_LENGTH]


def _within_one_field(selected: str, before: str, after: str) -> tuple[str, str, str]:
    """Cut a selection in a list to the item's text, link or key, as a pattern sees only one at a time."""
    line, start, end = before + selected + after, len(before), len(before + selected)
    edges = [0, *(edge for mark in _FIELD_MARKS.finditer(line) for edge in mark.span()), len(line)]
    for left, right in zip(edges[::2], edges[1::2], strict=True):
        if (part := line[max(left, start) : min(right, end)]).strip():
            return part, line[left:start], line[end:right]
    raise InvalidInputError("only the marks around a link or a key are selected; select the text to ignore")


def _choices(selected: str, before: str, after: str, watched: str) -> list[PatternChoice]:
    lead = before[-MAX_AROUND:]
    text = lead + selected + after[:MAX_AROUND]
    start = len(lead) + len(selected) - len(selected.lstrip())
    end = start + len(selected.strip())
    values = _values_in(text)
    is_whole_line = len(before) <= MAX_AROUND and len(after) <= MAX_AROUND
    line = _pattern(text, 0, len(text), values)
    choices = [PatternChoice("Exactly this text", literal(text[start:end]))]
    varies = any(value.start < end and start < value.end for value in values)
    span = _with_label(text, start, end, values) if varies else None
    if varies and not span and is_whole_line and not AGE.search(text):
        # The line has no words, so a pattern for it alone would erase every other line of figures too.
        exact = PatternChoice("Exactly this line", f"^{literal(text)}$")
        return [*_by_neighbours(text, line, watched), exact]
    if span:
        choices.insert(
            0, PatternChoice("This, whatever its numbers and dates", _pattern(text, *span, values))
        )
    if is_whole_line:
        lines = PatternChoice("Every line like this one", f"^{line}$")
        choices.insert(0 if varies and not span else len(choices), lines)
    if not varies and not after.strip() and (label := _LABEL_BEFORE.search(text, 0, start)):
        choices.append(PatternChoice("Whatever follows these words", f"{literal(label[0])}.*"))
    return choices


def _by_neighbours(line: str, pattern: str, watched: str) -> list[PatternChoice]:
    """Anchor a line of figures by the line above or below it.

    A figure from an old version is not in the current text, so there every line of its form is a candidate.
    """
    lines = ["", *watched.split("\n"), ""]
    alike = PatternMatcher(f"^{pattern}$")
    indexes = [index for index, each in enumerate(lines) if each == line] or [
        index for index, each in enumerate(lines) if each and alike.finds(each)
    ]
    choices = []
    for index in indexes[:MAX_CANDIDATES]:
        if _LABEL_LINE.fullmatch(above := lines[index - 1]):
            choices.append(PatternChoice(f"The value below “{above}”", rf"^{literal(above)}\n{pattern}$"))
        if _LABEL_LINE.fullmatch(below := lines[index + 1]):
            choices.append(PatternChoice(f"The value above “{below}”", rf"^{pattern}\n{literal(below)}$"))
    return list(dict.fromkeys(choices))


def _values_in(text: str) -> list[_ChangingSpan]:
    values: list[_ChangingSpan] = []
    for finder, pattern_of in _VALUES:
        for match in finder.finditer(text):
            if not any(value.start < match.end() and match.start() < value.end for value in values):
                values.append(_ChangingSpan(match.start(), match.end(), pattern_of(match[0])))
    return sorted(values, key=lambda value: value.start)


def _with_label(text: str, start: int, end: int, values: list[_ChangingSpan]) -> tuple[int, int] | None:
    """Widen a span to whole values and the words beside them, or every number on the page would match."""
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


def _pattern(text: str, start: int, end: int, values: list[_ChangingSpan]) -> str:
    return "".join(literal(plain) + value for plain, value in _pieces(text, start, end, values))


def _pieces(text: str, start: int, end: int, values: list[_ChangingSpan]) -> Iterator[tuple[str, str]]:
    """Yield each stretch of plain text, with the pattern of the value after it."""
    for value in values:
        if start <= value.start and value.end <= end:
            yield text[start : value.start], value.pattern
            start = value.end
    yield text[start:end], ""
