"""The difference between two texts: by line, then by word, at a bounded cost."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import Indel

Kind = Literal["same", "removed", "added"]
_Run = tuple[int, int, int]
"""Where a run of equal items starts in the old and in the new sequence, and its length."""

MAX_CELLS = 400_000_000
"""An exact alignment needs a bit for each pair of items: 50 MB at this size."""
MAX_WORD_DIFF_CHARACTERS = 200_000

_CJK = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_TOKEN = re.compile(rf"[{_CJK}]|\d+(?:[.,:]\d+)+|[^\W{_CJK}]+|.", re.DOTALL)
_COARSE_TOKEN = re.compile(r"\S+\s?|\s")


@dataclass(frozen=True, slots=True)
class Block:
    """A run of items that is the same in both texts, or `old` replaced by `new`."""

    old: Sequence[str]
    new: Sequence[str]
    changed: bool


@dataclass(frozen=True, slots=True)
class Span:
    kind: Kind
    text: str


@dataclass(frozen=True, slots=True)
class Diff:
    blocks: list[Block]

    @property
    def added(self) -> list[str]:
        return [line for block in self.blocks if block.changed for line in block.new]

    @property
    def removed(self) -> list[str]:
        return [line for block in self.blocks if block.changed for line in block.old]

    def summary(self) -> str:
        counts = [(len(self.added), "added"), (len(self.removed), "removed")]
        if counts[0][0] == counts[1][0] and all(len(b.old) == len(b.new) for b in self.blocks):
            counts = [(counts[0][0], "changed")]
        return ", ".join(f"{n} line{'s' * (n != 1)} {verb}" for n, verb in counts if n)


def diff_lines(old: str, new: str) -> Diff:
    return Diff(list(_blocks(old.split("\n") if old else [], new.split("\n") if new else [])))


def diff_words(old: str, new: str) -> list[Span]:
    """Both texts in one run of spans. Chinese and Japanese go by character."""
    if len(old) + len(new) > MAX_WORD_DIFF_CHARACTERS:
        blocks = list(_blocks(_COARSE_TOKEN.findall(old), _COARSE_TOKEN.findall(new), exact=False))
    else:
        blocks = _join_across_spaces(list(_blocks(_TOKEN.findall(old), _TOKEN.findall(new))))
    spans = []
    for block in blocks:
        if block.changed:
            spans += [Span("removed", "".join(block.old)), Span("added", "".join(block.new))]
        else:
            spans.append(Span("same", "".join(block.new)))
    return [span for span in spans if span.text]


def _join_across_spaces(blocks: list[Block]) -> list[Block]:
    """Two rewritten words read better as one phrase than as two changes around a shared space."""
    joined: list[tuple[list[str], list[str], bool]] = []
    for index, block in enumerate(blocks):
        changed = block.changed or (0 < index < len(blocks) - 1 and list(block.old) == [" "])
        if not (changed and joined and joined[-1][2]):
            joined.append(([], [], changed))
        joined[-1][0].extend(block.old)
        joined[-1][1].extend(block.new)
    return [Block(*parts) for parts in joined]


def _blocks(old: list[str], new: list[str], exact: bool = True) -> Iterator[Block]:
    numbers: dict[str, int] = {}
    a, b = ([numbers.setdefault(item, len(numbers)) for item in items] for items in (old, new))
    i = j = 0
    for start_old, start_new, length in [*_merged(_equal_runs(a, b, exact)), (len(a), len(b), 0)]:
        if start_old > i or start_new > j:
            yield Block(old[i:start_old], new[j:start_new], True)
        i, j = start_old + length, start_new + length
        if length:
            yield Block(old[start_old:i], new[start_new:j], False)


def _merged(runs: Iterator[_Run]) -> list[_Run]:
    merged: list[_Run] = []
    for i, j, length in runs:
        if merged and (merged[-1][0] + merged[-1][2], merged[-1][1] + merged[-1][2]) == (i, j):
            merged[-1] = (merged[-1][0], merged[-1][1], merged[-1][2] + length)
        elif length:
            merged.append((i, j, length))
    return merged


def _equal_runs(a: list[int], b: list[int], exact: bool) -> Iterator[_Run]:
    """Long inputs are first cut at the items that each holds once; the gaps share one budget."""
    anchors = _unique_in_order(a, b) if len(a) * len(b) > MAX_CELLS else []
    budget = 10 * MAX_CELLS if exact else MAX_CELLS
    i = j = 0
    for end_old, end_new in [*anchors, (len(a), len(b))]:
        if end_old > i and end_new > j:
            gap_old, gap_new = a[i:end_old], b[j:end_new]
            head, tail = _common_ends(gap_old, gap_new)
            gap_old, gap_new = gap_old[head : len(gap_old) - tail], gap_new[head : len(gap_new) - tail]
            yield i, j, head
            if (cells := len(gap_old) * len(gap_new)) <= min(budget, MAX_CELLS):
                budget -= cells
                for run in Indel.editops(gap_old, gap_new).as_matching_blocks():
                    yield i + head + run.a, j + head + run.b, run.size
            yield end_old - tail, end_new - tail, tail
        yield end_old, end_new, int(end_old < len(a))
        i, j = end_old + 1, end_new + 1


def _common_ends(a: list[int], b: list[int]) -> tuple[int, int]:
    most = min(len(a), len(b))
    head = next((n for n in range(most) if a[n] != b[n]), most)
    return head, next((n for n in range(most - head) if a[-1 - n] != b[-1 - n]), most - head)


def _unique_in_order(a: list[int], b: list[int]) -> list[tuple[int, int]]:
    """The longest chain of items that stand once in each sequence, in the same order (patience sorting)."""
    in_a, in_b = Counter(a), Counter(b)
    place = {item: j for j, item in enumerate(b) if in_b[item] == 1 and in_a[item] == 1}
    pairs = [(i, place[item]) for i, item in enumerate(a) if item in place]
    tops: list[int] = []
    piles = []
    for _, j in pairs:
        pile = bisect_left(tops, j)
        tops[pile : pile + 1] = [j]
        piles.append(pile)
    chain: list[tuple[int, int]] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - 1 - len(chain):
            chain.append(pair)
    return chain[::-1]
