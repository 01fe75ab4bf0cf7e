"""Compare two texts by line, and then by word, at a bounded cost."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from pagebell_content.diff.alignment import Run, WindowAligner, shared_length
from pagebell_content.lazy_regex import lazy_regex

Kind = Literal["same", "removed", "added"]

MAX_CELLS = 400_000_000
"""An exact alignment needs a bit for each pair of items: 50 MB at this size."""
MAX_WORD_DIFF_CHARACTERS = 40_000
"""Longer pairs are first cut at their long equal stretches."""
MAX_REFINED_CHARACTERS = 200_000
MIN_STRETCH = 64

# Chinese and Japanese, and the scripts of South East Asia, put no spaces between words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U000323af"
)
# What belongs to the character before it. `\w` matches none of these.
_MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670\u0e31\u0e33-\u0e3a\u0e47-\u0e4e\u0eb1"
    "\u0eb3-\u0ebc\u0ec8-\u0ece\u102b-\u103e\u17b4-\u17d3\u200c\u200d\u3099\u309a\ufe00-\ufe0f"
    "\U0001f3fb-\U0001f3ff"
)
_INDIC = "\u0900-\u0963\u0970-\u0dff"
_TOKEN = lazy_regex(
    rf"\d+(?:[.,:]\d+)+|(?:[^\W{UNSPACED}]+|[{_INDIC}]+)(?:[^\W{UNSPACED}]+|[{_INDIC}{_MARKS}]+|(?!))*+"
    rf"|\s|[\U0001f1e6-\U0001f1ff]{{2}}|.(?:\u200d\S|[{_MARKS}]|(?!))*+"
)


class DiffBlock(Struct, frozen=True):
    """A run of items that is the same in both texts, or `old` replaced by `new`."""

    old: Sequence[str]
    new: Sequence[str]
    changed: bool


class DiffSpan(Struct, frozen=True):
    kind: Kind
    text: str


class Diff(Struct, frozen=True):
    blocks: list[DiffBlock]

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


def diff_words(old: str, new: str) -> list[DiffSpan]:
    """Return both texts as one run of spans. Scripts without spaces are compared by character."""
    short = len(old) + len(new) <= MAX_WORD_DIFF_CHARACTERS
    blocks = _word_blocks(old, new) if short else _long_blocks(old, new)
    spans = []
    for block in blocks:
        if block.changed:
            spans += [DiffSpan("removed", "".join(block.old)), DiffSpan("added", "".join(block.new))]
        else:
            spans.append(DiffSpan("same", "".join(block.new)))
    return [span for span in spans if span.text]


def _word_blocks(old: str, new: str) -> list[DiffBlock]:
    return _join_across_spaces(list(_blocks(_TOKEN.findall(old), _TOKEN.findall(new))))


def _long_blocks(old: str, new: str) -> Iterator[DiffBlock]:
    """Compare long texts, splitting into words only what lies between their long equal stretches."""
    room = MAX_REFINED_CHARACTERS
    i = j = 0
    for start_old, start_new, length in [*_stretches(old, new), (len(old), len(new), 0)]:
        gone, come = old[i:start_old], new[j:start_new]
        if (size := len(gone) + len(come)) <= min(room, MAX_WORD_DIFF_CHARACTERS):
            room -= size
            yield from _word_blocks(gone, come)
        else:
            yield DiffBlock([gone], [come], True)
        i, j = start_old + length, start_new + length
        yield DiffBlock([old[start_old:i]], [new[start_new:j]], False)


def _stretches(old: str, new: str) -> Iterator[Run]:
    """Yield the long equal stretches, at a cost that is linear in the length of the texts."""
    aligner = WindowAligner(min(500 * (len(old) + len(new)), 10 * MAX_CELLS))
    for i, j, length in _merged(_gap_runs(old, new, aligner, exact=False)):
        if length >= MIN_STRETCH:
            # The words at its ends may be part of the change.
            start = old.find(" ", i, i + MIN_STRETCH // 2) + 1 or i
            end = max(old.rfind(" ", i + length - MIN_STRETCH // 2, i + length), 0) or i + length
            yield start, j + start - i, end - start


def _join_across_spaces(blocks: list[DiffBlock]) -> list[DiffBlock]:
    """Join two changes around a shared space, since they read better as one phrase."""
    joined: list[tuple[list[str], list[str], bool]] = []
    for index, block in enumerate(blocks):
        changed = block.changed or (0 < index < len(blocks) - 1 and list(block.old) == [" "])
        if not (changed and joined and joined[-1][2]):
            joined.append(([], [], changed))
        joined[-1][0].extend(block.old)
        joined[-1][1].extend(block.new)
    return [DiffBlock(*parts) for parts in joined]


def _blocks(old: list[str], new: list[str]) -> Iterator[DiffBlock]:
    numbers: dict[str, int] = {}
    a, b = ([numbers.setdefault(item, len(numbers)) for item in items] for items in (old, new))
    i = j = 0
    for start_old, start_new, length in [*_merged(_equal_runs(a, b)), (len(a), len(b), 0)]:
        if start_old > i or start_new > j:
            yield DiffBlock(old[i:start_old], new[j:start_new], True)
        i, j = start_old + length, start_new + length
        if length:
            yield DiffBlock(old[start_old:i], new[start_new:j], False)


def _merged(runs: Iterator[Run]) -> list[Run]:
    merged: list[Run] = []
    for i, j, length in runs:
        if merged and (merged[-1][0] + merged[-1][2], merged[-1][1] + merged[-1][2]) == (i, j):
            merged[-1] = (merged[-1][0], merged[-1][1], merged[-1][2] + length)
        elif length:
            merged.append((i, j, length))
    return merged


def _equal_runs(a: list[int], b: list[int]) -> Iterator[Run]:
    """Yield the equal runs. Long inputs are first cut at the items that each holds exactly once."""
    anchors = _unique_in_order(a, b) if len(a) * len(b) > MAX_CELLS else []
    aligner = WindowAligner(10 * MAX_CELLS)
    i = j = 0
    for end_old, end_new in [*anchors, (len(a), len(b))]:
        if end_old > i and end_new > j:
            runs = _gap_runs(a[i:end_old], b[j:end_new], aligner, exact=True)
            yield from ((i + x, j + y, length) for x, y, length in runs)
        yield end_old, end_new, int(end_old < len(a))
        i, j = end_old + 1, end_new + 1


def _gap_runs(
    a: Sequence[int] | str, b: Sequence[int] | str, aligner: WindowAligner, exact: bool
) -> Iterator[Run]:
    head = shared_length(a, b)
    a, b = a[head:], b[head:]
    tail = shared_length(a[::-1], b[::-1])
    a, b = a[: len(a) - tail], b[: len(b) - tail]
    whole = exact and len(a) * len(b) <= MAX_CELLS and aligner.affords(len(a) * len(b))
    yield 0, 0, head
    for i, j, length in aligner.exact(a, b) if whole else aligner.windowed(a, b):
        yield head + i, head + j, length
    yield head + len(a), head + len(b), tail


def _unique_in_order(a: list[int], b: list[int]) -> list[tuple[int, int]]:
    """The longest chain of items that stand once in each sequence, in the same order (patience sorting)."""
    in_a, in_b = Counter(a), Counter(b)
    if not any(count == 1 and in_b[item] == 1 for item, count in in_a.items()):
        return []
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
