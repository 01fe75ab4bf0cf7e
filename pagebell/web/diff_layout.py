"""A diff as rows for a page, of a bounded size. The same rows serve inline and side by side."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct, field

from pagebell_content.diff.compare import Diff, DiffBlock
from pagebell_content.diff.excerpt import GAP, ExcerptLine, excerpt

CONTEXT = 3
MAX_LINES = 2000
MAX_CHARACTERS = 300_000
"""This limit and MAX_LINES apply once to the shown lines, and once more to the folded ones."""
MAX_SPAN = 2000


class DiffRow(Struct, frozen=True):
    kind: Literal["same", "folded", "changed"]
    same: Sequence[str] = ()
    """Empty in a fold that is too long to be unfolded."""
    count: int = 0
    old: Sequence[ExcerptLine] = ()
    new: Sequence[ExcerptLine] = ()


class DiffLayout(Struct, frozen=True):
    rows: list[DiffRow] = field(default_factory=list)
    omitted: int = 0
    """Changed lines that did not fit."""


class _SizeBudget(Struct):
    lines: int = MAX_LINES
    characters: int = MAX_CHARACTERS

    @property
    def used_up(self) -> bool:
        return self.lines <= 0 or self.characters <= 0

    def fits_all(self, lines: Sequence[str]) -> bool:
        return len(lines) <= self.lines and sum(map(len, lines)) <= self.characters

    def take(self, lines: Sequence[str]) -> None:
        self.lines -= len(lines)
        self.characters -= sum(map(len, lines))


def lay_out(diff: Diff) -> DiffLayout:
    rows: list[DiffRow] = []
    budget, fold_budget = _SizeBudget(), _SizeBudget()
    for index, block in enumerate(diff.blocks):
        if budget.used_up:
            break
        if block.changed:
            rows += _changed(block, budget)
        else:
            rows += _same(block.new, index > 0, index < len(diff.blocks) - 1, budget, fold_budget)
    changed = sum(len(block.old) + len(block.new) for block in diff.blocks if block.changed)
    return DiffLayout(rows, changed - sum(len(row.old) + len(row.new) for row in rows))


def _changed(block: DiffBlock, budget: _SizeBudget) -> Iterator[DiffRow]:
    """Lay out a changed block. If both sides have as many lines, they are paired one by one."""
    pairs = (DiffBlock([old], [new], True) for old, new in zip(block.old, block.new, strict=False))
    for part in pairs if len(block.old) == len(block.new) else [block]:
        if budget.used_up:
            return
        longest = min(max(map(len, (*part.old, *part.new))), 5 * MAX_SPAN)
        fitting = max(min(budget.lines, budget.characters // max(longest, 1)), 2)
        fits = budget.fits_all([*part.old, *part.new])
        lines = excerpt(Diff([part]), budget.lines if fits else fitting, MAX_SPAN).lines
        budget.take([line.text for line in lines])
        old, new = ([line for line in lines if line.kind == kind] for kind in ("removed", "added"))
        yield DiffRow("changed", old=old, new=new)


def _same(
    lines: Sequence[str], follows: bool, precedes: bool, budget: _SizeBudget, fold_budget: _SizeBudget
) -> Iterator[DiffRow]:
    head, tail = CONTEXT * follows, CONTEXT * precedes
    if len(lines) <= head + tail + 2:  # A fold saves nothing in place of two lines.
        head, tail = len(lines), 0
    middle = lines[head : len(lines) - tail]
    yield from _context(lines[:head], budget)
    if middle:
        kept = middle if fold_budget.fits_all(middle) else ()
        fold_budget.take(kept)
        yield DiffRow("folded", kept, len(middle))
    yield from _context(lines[len(lines) - tail :], budget)


def _context(lines: Sequence[str], budget: _SizeBudget) -> Iterator[DiffRow]:
    if shown := [line if len(line) <= MAX_SPAN else f"{line[:MAX_SPAN]} {GAP}" for line in lines]:
        budget.take(shown)
        yield DiffRow("same", shown)
