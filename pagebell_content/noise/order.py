"""Propose filters for items that are shuffled but otherwise the same."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from pagebell_content.filters import Replacement
from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.noise.proposal import (
    FilterProposal,
    any_of,
    count_changes,
    examples_of,
    literal,
    rewritten,
)
from pagebell_content.noise.vocabulary import RANKED
from pagebell_content.protected import protected_spans
from pagebell_content.word_sets import words

MAX_INLINE_ITEMS = 40
MAX_INLINE_LENGTH = 1000
_MARKS = " ,.|·•;/、"
_GAP = f"[{_MARKS}]*"
_NO_COMMAS = Replacement(pattern=",$")

_Lines = list[str]


def propose_inline_order(texts: Sequence[str]) -> Iterator[FilterProposal]:
    """Propose to ignore a line of shuffled items, such as tags, while it has just the known items."""
    variants: dict[str, list[str]] = {}
    for text in texts:
        for line in dict.fromkeys(text.split("\n")):
            if len(line) <= MAX_INLINE_LENGTH:
                variants.setdefault("".join(sorted(re.sub(_GAP, "", line))), []).append(line)
    for lines in variants.values():
        changes = count_changes(lines)
        if len(set(lines)) < 4 or changes < 0.6 * len(lines) or len(lines) > len(texts):
            continue
        items = _pieces(lines)
        if RANKED.search(words(lines[0])) or not 3 <= len(items) <= MAX_INLINE_ITEMS:
            continue
        # Figures that trade places are no shuffle.
        if sum(item[0].isdigit() for item in items) <= 1:
            pattern = rf"^(?:{_GAP}{any_of(map(literal, items))}){{{len(items)}}}{_GAP}$"
            hides = "the order of the words in one line"
            yield FilterProposal(
                kind="order", hides=hides, examples=examples_of(lines), changes=changes, ignore=(pattern,)
            )


def _pieces(variants: _Lines) -> _Lines:
    """Split a line into the longest stretches that all its orders have, with or without separators."""
    pieces, rest = [], variants[0].strip(_MARKS)
    while rest:
        size = 1
        while size < len(rest) and all(rest[: size + 1] in each for each in variants):
            size += 1
        pieces.append(rest[:size].rstrip(_MARKS))
        rest = rest[size:].lstrip(_MARKS)
    return pieces


def propose_order(texts: Sequence[str]) -> Iterator[FilterProposal]:
    is_json = all(text.startswith(("{\n", "[\n")) for text in texts)
    # In JSON, every item but the last ends in a comma.
    comma_filters = (_NO_COMMAS,) if is_json else ()
    pages = [text.split("\n") for text in _rewritten(texts, comma_filters)]
    shuffles = [(old, new) for old, new in pairwise(pages) if old != new and sorted(old) == sorted(new)]
    if len(shuffles) < max(3, 0.3 * len(texts)):
        return
    moves = _moves(shuffles)
    # In a ranking a few neighbours trade places. A shuffle moves most of its items most of the time.
    shuffled = {line for line, (moved, seen) in moves.items() if moved >= 0.5 * seen}
    region = _region(pages[-1], shuffled)
    if len(region) < 3 or _is_ranking(pages[-1][: pages[-1].index(region[0])]):
        return
    examples = examples_of("\n".join(_region(new, shuffled)) for _, new in shuffles)
    order = partial(FilterProposal, kind="order", examples=examples, changes=len(shuffles))
    # The two items of a short list keep their places at every other shuffle.
    mostly_fixed = {line for line, (moved, seen) in moves.items() if moved < 0.25 * seen}
    ranks_elsewhere = bool(mostly_fixed - set(region))
    if ranks_elsewhere or any(_is_ranking([line]) for line in pages[-1]):
        if pattern := _whole_list_pattern(pages, shuffled):
            yield order(hides="the order of one list, for as long as it has these items", ignore=(pattern,))
            return
        if ranks_elsewhere:
            return
    for joins in _json_joins(shuffled) if is_json else _line_joins(pages[-1], set(region)):
        # The rest are the checks at which items traded their details.
        if sum(_same_items(old, new, joins) for old, new in shuffles) >= 0.7 * len(shuffles):
            hides = "the order of the lines; an item that comes, goes or changes still alerts"
            yield order(hides=hides, replace=comma_filters + joins, sort_lines=True)
            return


def _rewritten(texts: Sequence[str], rules: Sequence[Replacement]) -> Sequence[str]:
    for rule in rules:
        texts = [rewritten(text, rule.pattern, rule.replacement) for text in texts]
    return texts


def _same_items(old: _Lines, new: _Lines, joins: Sequence[Replacement]) -> bool:
    before, after = _rewritten(["\n".join(old), "\n".join(new)], joins)
    return sorted(before.split("\n")) == sorted(after.split("\n"))


def _moves(shuffles: list[tuple[_Lines, _Lines]]) -> dict[str, tuple[int, int]]:
    """Count for each line how often it moved, and in how many shuffles. Repeated lines are left out."""
    moved: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    for old, new in shuffles:
        single = {line for line, count in Counter(old).items() if count == 1}
        seen.update(single)
        moved.update(line for line, other in zip(old, new, strict=True) if line != other and line in single)
    return {line: (count, seen[line]) for line, count in moved.items()}


def _region(lines: _Lines, shuffled: set[str]) -> _Lines:
    indexes = [index for index, line in enumerate(lines) if line in shuffled]
    return lines[indexes[0] : indexes[-1] + 1] if indexes else []


def _is_ranking(above: _Lines) -> bool:
    headings = [
        line for line in above[-2:] if len(line.split()) <= 5 and not re.search(r'": [^\[]|^\d', line)
    ]
    return any(RANKED.search(words(line)) for line in headings)


def _whole_list_pattern(pages: list[_Lines], shuffled: set[str]) -> str | None:
    """Return a pattern that matches only the whole list, so that an item that comes or goes still shows."""
    items = _region(pages[-1], shuffled)
    if any(map(protected_spans, items)) or any(
        sorted(_region(page, shuffled)) != sorted(items) for page in pages
    ):
        return None
    pattern = rf"(?:^{any_of(map(literal, items))}$\n?){{{len(items)}}}"
    return pattern if set(items) == shuffled and len(pattern) <= MAX_EXPRESSION_LENGTH else None


def _json_joins(shuffled: set[str]) -> Iterator[tuple[Replacement, ...]]:
    """Yield filters that put each object on one line, so that two cannot trade values unseen."""
    depths = {len(line) - len(line.lstrip()) for line in shuffled if re.search(r'": (?!\[$)', line)}
    for depth in sorted(depths):
        yield (Replacement(pattern=rf"\n {{{depth},}}", replacement=" "),)
    yield from map(_around_arrays, sorted(depths))
    if not depths:
        yield ()


def _around_arrays(depth: int) -> tuple[Replacement, ...]:
    """Join an object whose own arrays are shuffled too, by first moving its plain members above them."""
    key = rf'\n {{{depth}}}"[^"\n]*": '
    plain = rf"{key}.*[^\[{{\n]$"
    array = rf"{key}\[(?:\n {{{depth + 1},}}.*)*\n {{{depth}}}\]"
    hoist = Replacement(pattern=rf"((?:{array})+)((?:{plain})+)", replacement=r"\2\1")
    return hoist, hoist, Replacement(pattern=rf'\n {{{depth}}}(".*[^\[{{\n])$', replacement=r" \1")


def _line_joins(lines: _Lines, moved: set[str]) -> Iterator[tuple[Replacement, ...]]:
    """Yield filters that join a price or a status to its item, so that two cannot trade them unseen."""
    shapes = Counter(_shape(line) for line in lines if line in moved)
    counts = Counter(lines)
    details = {_shape(line) for line in moved if counts[line] > 1 or _is_bare(line, shapes[_shape(line)] > 1)}
    if not details:
        yield ()
    elif len(detail := any_of(details)) < MAX_EXPRESSION_LENGTH - 20:
        yield (Replacement(pattern=rf"\n({detail})$", replacement=r" \1"),)
        yield (Replacement(pattern=rf"^({detail})\n", replacement=r"\1 "),)


def _is_bare(line: str, has_twins: bool) -> bool:
    """Return whether nothing in the line says which item it belongs to."""
    rest = line
    for start, end in reversed(protected_spans(line)):
        rest = rest[:start] + rest[end:]
    if not re.search(r"[^\W\d]", rest):
        return True
    return has_twins and rest != line and not re.search(r"\d", rest)


def _shape(line: str) -> str:
    return r"\d[\d.,]*".join(map(literal, re.split(r"\d[\d.,]*", line)))
