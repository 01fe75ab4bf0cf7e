"""Align two long sequences a window at a time, where aligning them whole would cost too much."""

from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Indel

Run = tuple[int, int, int]
"""Where a run of equal items starts in the old and in the new sequence, and its length."""
_Items = Sequence[int] | str

WINDOWS = (500, 3_000, 16_000)
"""Tried in turn. Each finds its way past an insertion of up to a quarter of its size."""
CELLS_A_RUN = 20_000
"""What handling one run in Python costs, in cells of an alignment."""


class WindowAligner:
    """Align sequences within one shared budget. When it is spent, the rest counts as changed."""

    def __init__(self, cells: int) -> None:
        self._cells = cells

    def exact(self, a: _Items, b: _Items) -> list[Run]:
        if not self.affords(len(a) * len(b)):
            return []
        blocks = Indel.editops(a, b).as_matching_blocks()
        self._cells -= len(a) * len(b) + CELLS_A_RUN * (len(blocks) - 1)
        return [(block.a, block.b, block.size) for block in blocks if block.size]

    def affords(self, cells: int) -> bool:
        return cells <= self._cells

    def windowed(self, a: _Items, b: _Items) -> Iterator[Run]:
        i = j = 0
        while i < len(a) and j < len(b) and self.affords(WINDOWS[0] ** 2):
            if same := shared_length(a, b, i, j):
                yield i, j, same
                i, j = i + same, j + same
            runs = self._next_runs(a, b, i, j)
            yield from ((i + x, j + y, length) for x, y, length in runs)
            x, y, length = runs[-1] if runs else (0, 0, WINDOWS[-1] // 2)
            i, j = i + x + length, j + y + length

    def _next_runs(self, a: _Items, b: _Items, i: int, j: int) -> list[Run]:
        for size in WINDOWS:
            old, new = a[i : i + size], b[j : j + size]
            runs = self.exact(old, new)
            if 4 * sum(run[2] for run in runs) >= 3 * min(len(old), len(new)):
                # Towards its end a window lacks what follows, and matches by chance.
                return [run for run in runs if max(run[:2]) < size // 2] or runs[:1]
        return []


def shared_length(a: _Items, b: _Items, i: int = 0, j: int = 0) -> int:
    """Return how far both agree from these indexes on. It compares slices, which is far faster."""
    most = min(len(a) - i, len(b) - j)
    length, step = 0, 1
    while step and length < most:
        end = min(length + step, most)
        if a[i + length : i + end] == b[j + length : j + end]:
            length, step = end, min(2 * step, 65_536)
        else:
            step //= 2
    return length
