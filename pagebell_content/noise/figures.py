"""Figures, stamps and ids of any wording, gathered over a history by the words beside them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct, field

from pagebell_content.noise.detection import MAX_LINE, SEPARATOR
from pagebell_content.noise.protected import fact_spans
from pagebell_content.noise.series import literal
from pagebell_content.noise.times import DURATION, STAMP
from pagebell_content.noise.vocabulary import ORIGIN, PRESENT, UNSPACED, words

Form = Literal["names", "origin", "duration", "stamp", "address", "code", "number"]

MAX_FIGURES = 50_000
"""In the whole history. Pages with more are tables of data."""
NUMBER = r"\d+(?:[.,'’]\d+| \d{3}\b)*(?:[kKM]\b)?"
UNSPACED_NUMBER = r"\d+(?:[.,'’]\d+)*(?:[kKM]\b)?"
ADDRESS = r"(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){3,7})"

_NAME = r"[^\W\d](?:[\w-]|[. ]\w){1,30}"
# Letters with digits, but not a number with its unit; long groups of digits; or letters in random case.
_CODE = (
    r"(?![\d.,]+[A-Za-z]{1,3}\b(?!-))"
    r"(?=(?=[\w.:+/-]{0,80}\d)[\d_.:+/-]{0,80}[A-Za-z]|\d+(?:[.-]\d{4,}){2}|\d{4,}-\d{4}"
    r"|(?=[A-Za-z]{8})[A-Z]*[a-z]+[A-Z]+[a-z]+[A-Z])"
)
_FORMS: tuple[tuple[Form, re.Pattern[str]], ...] = (
    ("names", re.compile(rf"{PRESENT}: ([^\d\n].*)", re.IGNORECASE)),
    ("duration", re.compile(rf"(?<![\dA-Za-z.,:#_月월時时-])(?<!월 )({DURATION})(?![\dA-Za-z/_-])")),
    ("address", re.compile(rf"(?<![\w.:])({ADDRESS})(?![\w:]|\.\d)")),
    ("stamp", re.compile(f"({STAMP.pattern})(?![.-]\\w{{4}})(?<![.-]\\d{{10}})", re.IGNORECASE)),
    (
        "code",
        re.compile(rf"(?<![\w.-]){_CODE}([\w-]+(?:[.+/][\w-]+)*=*)", re.ASCII),
    ),
    ("origin", re.compile(rf"{ORIGIN}({_NAME})(?![\w-])", re.IGNORECASE)),
    ("number", re.compile(rf"(?<![\dA-Za-z.,])({NUMBER})")),
)
_LETTER = re.compile(r"[^\W\d_]")
_LEAD = re.compile(r"(?:[^\s\d]{1,30} ?){1,3}$")
_TRAIL = re.compile(rf" ?(?:[{UNSPACED}]{{1,4}}|[^\W\d]+(?: [^\W\d]+)?)")
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")


class Context(Struct, frozen=True):
    """Patterns for what stands before and after a value. One of them may be empty."""

    form: Form
    lead: str
    trail: str


class Series(Struct):
    context: Context
    values: list[list[str]]
    """For each text."""
    positions: set[tuple[int, int]] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    """The words around its values."""
    only_shuffled: bool = False
    """Its values leave only to turn up elsewhere on the page."""


def find_series(texts: Sequence[str]) -> list[Series]:
    """Each value is filed under several contexts. Those that fit the most values come first."""
    if sum(len(_DIGITS.findall(text)) for text in texts) > MAX_FIGURES:
        return []
    found: dict[Context, Series] = {}
    everything: list[Counter[str]] = [Counter() for _ in texts]
    for index, text in enumerate(texts):
        for form, start, end in _figures(text):
            everything[index][text[start:end]] += 1
            label, contexts = _surroundings(text, start, end)
            for context in (Context(form, *each) for each in contexts):
                if context not in found:
                    found[context] = Series(context, [[] for _ in texts])
                series = found[context]
                series.values[index].append(text[start:end])
                series.positions.add((index, start))
                series.labels.add(label)
    # A context that is met at few checks shows no movement, and a feed has thousands of them.
    lasting = [series for series in found.values() if len(series.positions) >= len(texts) / 4]
    for series in lasting:
        series.only_shuffled = _is_only_shuffled(series, everything)
    return sorted(lasting, key=_preference)


def _is_only_shuffled(series: Series, everything: list[Counter[str]]) -> bool:
    stayed = [
        after[value] >= before[value]
        for (old, new), (before, after) in zip(pairwise(series.values), pairwise(everything), strict=True)
        for value in set(old) - set(new)
    ]
    return sum(stayed) > 0.6 * len(stayed)


def _preference(series: Series) -> tuple[int, int]:
    """A short context is the likeliest to outlast an edit of the page."""
    return -len(series.positions), len(series.context.lead + series.context.trail)


def _figures(text: str) -> list[tuple[Form, int, int]]:
    taken = bytearray(len(text))
    for start, end in _closed_spans(text):
        taken[start:end] = b"\1" * (end - start)
    figures = []
    for form, pattern in _FORMS:
        for match in pattern.finditer(text):
            start, end = match.span(1)
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                figures.append((form, start, end))
    return figures


def _closed_spans(text: str) -> Iterator[tuple[int, int]]:
    offset = 0
    for line in text.split("\n"):
        for start, end in fact_spans(line) if len(line) <= MAX_LINE else [(0, len(line))]:
            yield offset + start, offset + end
        offset += len(line) + 1


def _surroundings(text: str, start: int, end: int) -> tuple[str, list[tuple[str, str]]]:
    """A value's label, and the pairs of patterns that could find it again."""
    *above, before = text[max(start - 160, 0) : start].split("\n")
    after, *below = text[end : end + 160].split("\n")
    if not _LETTER.search(before + after):
        return _of_a_bare_value(above[-1] if above else "", before, after, below[0] if below else "")
    own_before, own_after = SEPARATOR.split(before)[-1], SEPARATOR.split(after)[0]
    lead, trail = _lead(own_before if _LETTER.search(own_before) else before), _trail(after)
    contexts = [(lead, "")] if _LETTER.search(own_before) and _LETTER.search(lead.replace(r"\d", "")) else []
    contexts += [("", trail)] if _TRAIL.match(after) else []
    own = f"{own_before[-60:]} {own_after[:40]}"
    return words(own if _LETTER.search(own) else f"{before} {after}"), [*contexts, (lead, trail)]


def _of_a_bare_value(above: str, before: str, after: str, below: str) -> tuple[str, list[tuple[str, str]]]:
    """Its label is the line above, as in a list of terms, or the one below, as on a tile."""
    lead, trail = _shape(before), _shape(after)
    contexts = [(rf"{_shape(above[-80:])}\n{lead}", f"{trail}$")] if _LETTER.search(above) else []
    contexts += [(f"^{lead}", rf"{trail}\n{_shape(below[:80])}")] if _LETTER.search(below) else []
    return f"{words(above)}\n{words(below)}", contexts


def _lead(before: str) -> str:
    if not before:
        return "^"
    near = _matched(_LEAD.search(before[-60:])).lstrip()
    return literal(near) if near else r"\d" + literal(before[len(before.rstrip()) :])


def _trail(after: str) -> str:
    if match := _TRAIL.match(after):
        return re.sub(r"\b([A-Za-z]{3,}?)s?\b", r"\1s?", match[0]) + r"\b" * match[0].isascii()
    return _shape(after[:2]) if after else "$"


def _shape(text: str) -> str:
    return r"\d[\d.,]*".join(map(literal, _DIGITS.split(text)))


def _matched(match: re.Match[str] | None) -> str:
    return match[0] if match else ""
