"""Summarise each change of a listing in a few lines."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.history.query import SearchMatch
from pagebell_content.diff.compare import DiffSpan, diff_lines
from pagebell_content.summary.model import SummaryPoint
from pagebell_content.summary.passages import arrange
from pagebell_content.summary.summarise import summarise
from pagebell_content.summary.text import MAX_LINES, PreviewLine, headline, preview
from pagebell_core.records.compression import decompress, expanded_size
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.reasons import sentence
from pagebell_core.task.definition import Definition

MAX_TEXT_BYTES = 1024 * 1024
MAX_BLOB_BYTES = 384 * 1024
"""Prose of MAX_TEXT_BYTES compresses to less than this."""
MAX_SUMMARY_LENGTH = 50_000
"""Longer texts are previewed by line, because comparing them by item or by path costs far more."""


class ChangePreview(Struct, frozen=True):
    """A change in brief. It has only a note if the texts are too large, gone, or the same."""

    note: str
    """What the row's reason says beyond the rest."""
    headline: str | None = None
    points: Sequence[SummaryPoint] = ()
    lines: Sequence[PreviewLine] = ()
    has_more: bool = False


async def preview_changes(context: Context, rows: Sequence[HistoryRow]) -> list[ChangePreview]:
    """Preview each row's change. The caller must have checked that the actor may see the rows."""
    names = {(row.task_key, name) for row in rows for name in _names(row) if name}
    blobs = await context.store.blobs.load(names, MAX_BLOB_BYTES) if names else []
    data = {(blob.task_key, blob.hash): blob.data for blob in blobs}
    return await asyncio.to_thread(lambda: [_preview(row, data) for row in rows])


def _names(row: HistoryRow) -> tuple[str | None, ...]:
    return row.previous_hash, row.text_hash, row.definition


def _preview(row: HistoryRow, blobs: Mapping[tuple[str, str], bytes]) -> ChangePreview:
    old, new, definition = (_expanded(blobs.get((row.task_key, name or ""))) for name in _names(row))
    if old is None or new is None or old == new:
        return ChangePreview(row.reason)
    previous, current = old.decode(), new.decode()
    if max(len(previous), len(current)) <= MAX_SUMMARY_LENGTH:
        kind = Definition.unpack(definition).kind if definition else "text"
        if summary := summarise(kind, previous, current):
            has_more = len(summary.points) + summary.omitted > MAX_LINES
            note = row.reason if has_more else _note(row, summary.headline)
            return ChangePreview(note, summary.headline, summary.points[:MAX_LINES], has_more=has_more)
    passages = arrange(diff_lines(previous, current), row.outline)
    shown = preview(passages)
    has_more = shown.has_more or {each.part for each in passages} >= {"content", "layout"}
    note = row.reason if has_more else _note(row)
    return ChangePreview(note, headline(passages), lines=shown.lines, has_more=has_more)


def preview_match(match: SearchMatch, whole: ChangePreview, row: HistoryRow) -> ChangePreview:
    """Preview a change that a search has found, so that the words are in sight."""
    shown = whole
    if match.excerpt:
        lines = preview(arrange(diff_lines(*match.excerpt), None)).lines
        shown = ChangePreview(row.reason, lines=lines, has_more=True)
    if any(map(match.search.is_in, _texts_shown(shown))):
        return shown
    removed, added = (list(filter(None, side.split("\n"))) for side in match.lines)
    spans = [*(DiffSpan("added", line) for line in added), *(DiffSpan("removed", line) for line in removed)]
    if match.side == "removed":
        spans.sort(key=lambda span: span.kind != "removed")
    lines = [
        PreviewLine([DiffSpan(each.kind, match.search.cut_to_match(each.text))]) for each in spans[:MAX_LINES]
    ]
    return ChangePreview(row.reason, lines=lines, has_more=True) if lines else shown


def _texts_shown(shown: ChangePreview) -> Iterator[str]:
    yield from (point.text for point in shown.points)
    for line, hidden in product(shown.lines, ("added", "removed")):
        yield "".join(span.text for span in line.spans if span.kind != hidden)


def _note(row: HistoryRow, headline: str = "") -> str:
    """Return what the row's reason adds to the preview, such as why no alert went out."""
    shown = ("line_counts", "headline") if headline else ("line_counts",)
    return sentence(each for each in row.clauses if each.code not in shown and each.text not in headline)


def _expanded(data: bytes | None) -> bytes | None:
    return decompress(data) if data and expanded_size(data) <= MAX_TEXT_BYTES else None
