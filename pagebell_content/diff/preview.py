"""A change in a few lines, old and new words side by side, at a cost that suits a row of a listing."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from pagebell_content.diff.alignment import shared_length
from pagebell_content.diff.compare import DiffBlock, DiffSpan, diff_lines, diff_words
from pagebell_content.diff.excerpt import GAP

MAX_LINES = 3
WINDOW = 8_000
"""How many characters are compared, from the first difference on."""
_PASSAGE = 1_200
_CONTEXT = 60
_MARKED = 140
_LINE = 300
_CANDIDATES = 20
_ALIKE = 60
"""Percent."""


class DiffPreview(Struct, frozen=True):
    lines: list[list[DiffSpan]]
    has_more: bool


def diff_preview(previous: str, current: str) -> DiffPreview:
    old, new = _differing(previous, current)
    blocks = [block for block in diff_lines(old[:WINDOW], new[:WINDOW]).blocks if block.changed]
    is_cut = max(len(old), len(new)) > WINDOW
    if is_cut and len(blocks) > 1:  # The last may only be where the two windows end unevenly.
        blocks.pop()
    pairs = list(islice((pair for block in blocks for pair in _pairs(block)), MAX_LINES + 1))
    return DiffPreview([_line(*pair) for pair in pairs[:MAX_LINES]], is_cut or len(pairs) > MAX_LINES)


def _differing(old: str, new: str) -> tuple[str, str]:
    """Both without the start and the end that they share, but for some context within the line."""
    head = shared_length(old, new)
    tail = shared_length(old[head:][::-1], new[head:][::-1])
    start = max(old.rfind("\n", 0, head) + 1, head - 2 * _CONTEXT)
    spare = max(tail - 2 * _CONTEXT, 0)
    return old[start : len(old) - spare], new[start : len(new) - spare]


def _pairs(block: DiffBlock) -> Iterator[tuple[str, str]]:
    """New lines come first, each with the old line that it rewrites, if there is one."""
    if len(block.old) == len(block.new):
        yield from zip(block.old, block.new, strict=True)
        return
    old = list(block.old)
    for line in block.new:
        match = extractOne(line, old[:_CANDIDATES], scorer=ratio, score_cutoff=_ALIKE)
        yield old.pop(match[2]) if match else "", line
    yield from ((line, "") for line in old)


def _line(old: str, new: str) -> list[DiffSpan]:
    old, new = _differing(old, new)
    spans = diff_words(old[:_PASSAGE], new[:_PASSAGE])
    kept: list[DiffSpan] = []
    room = _LINE
    for index, span in enumerate(spans):
        # What was removed is not shown without what replaced it.
        if room <= 0 and spans[index - 1].kind != "removed":
            return [*kept, DiffSpan("same", f" {GAP}")]
        if span.kind == "same":
            text = _shortened(span.text, _CONTEXT * (index > 0), _CONTEXT * (index < len(spans) - 1))
        else:
            text = _shortened(span.text, _MARKED, 0)
        kept.append(DiffSpan(span.kind, text))
        room -= len(text)
    return kept


def _shortened(text: str, head: int, tail: int) -> str:
    """About so many characters of its start and of its end, in whole words where it has words."""
    if len(text) <= head + tail + _CONTEXT // 4:
        return text
    start, end = text[:head], text[len(text) - tail :]
    parts = (start.rpartition(" ")[0] or start, GAP, end.partition(" ")[2] or end)
    return " ".join(filter(None, parts))
