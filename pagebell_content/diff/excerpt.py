"""Choose the part of a diff that a person reads: an excerpt with context."""

from itertools import zip_longest
from typing import Literal

from msgspec import Struct

from pagebell_content.diff.compare import Diff, DiffBlock, DiffSpan, Kind, diff_words

GAP = "…"
SPANS_A_LINE = 4
"""A line is cut where it grows longer than this many spans of full length."""


class ExcerptLine(Struct, frozen=True):
    """A line of the old text, the new text or both, with its changed words marked."""

    kind: Kind | Literal["moved", "heading"]
    spans: list[DiffSpan]

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def sign(self) -> str:
        return {"same": " ", "removed": "-", "added": "+", "moved": "~", "heading": "§"}[self.kind]


class Excerpt(Struct, frozen=True):
    lines: list[ExcerptLine]
    omitted: int
    """Changed lines that did not fit."""
    is_cut: bool = False
    """A line that is shown lacks some of its changed words."""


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
    return side_of(spans, "removed", len(old)) + side_of(spans, "added", len(new))


def side_of(spans: list[DiffSpan], kind: Kind, count: int) -> list[ExcerptLine]:
    """Return the first lines of the old or the new text that the spans hold."""
    lines = [ExcerptLine(kind, [])]
    for span in spans:
        if span.kind in (kind, "same"):
            pieces = span.text.split("\n", count)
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
