"""Choose the part of a diff that a person reads: an excerpt with context, or a preview for a listing."""

from collections.abc import Iterator
from itertools import islice, zip_longest

from msgspec import Struct
from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from pagebell_content.diff.alignment import shared_length
from pagebell_content.diff.compare import Diff, DiffBlock, DiffSpan, Kind, diff_lines, diff_words

GAP = "…"
SPANS_A_LINE = 4
"""A line is cut where it grows longer than this many spans of full length."""


class ExcerptLine(Struct, frozen=True):
    """A line of the old text, the new text or both, with its changed words marked."""

    kind: Kind
    spans: list[DiffSpan]

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def sign(self) -> str:
        return {"same": " ", "removed": "-", "added": "+"}[self.kind]


class Excerpt(Struct, frozen=True):
    lines: list[ExcerptLine]
    omitted: int
    """Changed lines that did not fit."""


def excerpt(diff: Diff, max_lines: int, max_span: int, context: int = 2) -> Excerpt:
    """Return at most about `max_lines` lines, in which no span is longer than `max_span`."""
    lines: list[ExcerptLine] = []
    for index, block in enumerate(diff.blocks):
        room = max_lines - len(lines)
        if room <= 0:
            break
        if block.changed:
            lines += _changed_lines(block, room)
        else:
            after, before = context * (index > 0), context * (index < len(diff.blocks) - 1)
            same = block.new
            if len(same) > after + before + 1:  # A gap saves nothing in place of one line.
                same = [*same[:after], GAP, *same[len(same) - before :]]
            lines += [ExcerptLine("same", [DiffSpan("same", text)]) for text in same]
    shown = sum(line.kind != "same" for line in lines)
    changed = sum(len(block.old) + len(block.new) for block in diff.blocks if block.changed)
    lines = [ExcerptLine(line.kind, _shortened(line.spans, max_span)) for line in lines]
    return Excerpt(lines, changed - shown)


def _changed_lines(block: DiffBlock, room: int) -> list[ExcerptLine]:
    # The new text matters most, so a long removal leaves it half of the room.
    old = block.old[: max(room - len(block.new), room // 2)]
    new = block.new[: room - len(old)]
    spans = diff_words("\n".join(old), "\n".join(new))
    return _side(spans, "removed", len(old)) + _side(spans, "added", len(new))


def _side(spans: list[DiffSpan], kind: Kind, count: int) -> list[ExcerptLine]:
    lines = [ExcerptLine(kind, [])]
    for span in spans:
        if span.kind in (kind, "same"):
            pieces = span.text.split("\n")
            for piece, following in zip_longest(pieces, pieces[1:]):
                if piece:
                    lines[-1].spans.append(DiffSpan(span.kind, piece))
                if following is not None:
                    lines.append(ExcerptLine(kind, []))
    return lines[:count]


def _shortened(spans: list[DiffSpan], limit: int) -> list[DiffSpan]:
    kept: list[DiffSpan] = []
    room = SPANS_A_LINE * limit
    for span in spans:
        if room <= 0:
            return [*kept, DiffSpan("same", f" {GAP}")]
        text = span.text
        if len(text) > limit:
            text = f"{text[: limit // 2]} {GAP} {text[-(limit // 2) :]}"
        kept.append(DiffSpan(span.kind, text))
        room -= len(text)
    return kept


MAX_LINES = 3
WINDOW = 8_000
"""How many characters are compared, from the first difference on."""
_PASSAGE = 1_200
_CONTEXT = 60
_MARKED = 140
_LINE = 300
_CANDIDATES = 20
_ALIKE = 60
"""A new line rewrites an old one if they are this many percent alike."""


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
    """Cut off the start and the end that both texts share, but for some context within the line."""
    head = shared_length(old, new)
    tail = shared_length(old[head:][::-1], new[head:][::-1])
    start = max(old.rfind("\n", 0, head) + 1, head - 2 * _CONTEXT)
    spare = max(tail - 2 * _CONTEXT, 0)
    return old[start : len(old) - spare], new[start : len(new) - spare]


def _pairs(block: DiffBlock) -> Iterator[tuple[str, str]]:
    """Yield the new lines first, each with the old line that it rewrites, if there is one."""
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
            text = _ends_of(span.text, _CONTEXT * (index > 0), _CONTEXT * (index < len(spans) - 1))
        else:
            text = _ends_of(span.text, _MARKED, 0)
        kept.append(DiffSpan(span.kind, text))
        room -= len(text)
    return kept


def _ends_of(text: str, head: int, tail: int) -> str:
    """Keep about `head` characters of the text's start and `tail` of its end, in whole words if it can."""
    if len(text) <= head + tail + _CONTEXT // 4:
        return text
    start, end = text[:head], text[len(text) - tail :]
    parts = (start.rpartition(" ")[0] or start, GAP, end.partition(" ")[2] or end)
    return " ".join(filter(None, parts))
