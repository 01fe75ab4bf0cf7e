"""Write the passages of a change as a headline, as a preview for a listing, or as an excerpt.

Texts are compared whole and shortened afterwards, and only the passages that are shown are compared by word.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from typing import Literal

from msgspec import Struct
from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from pagebell_content.diff.compare import UNSPACED, DiffSpan, diff_words
from pagebell_content.diff.excerpt import GAP, Excerpt, ExcerptLine, side_of
from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.summary.model import short
from pagebell_content.summary.passages import Passage
from pagebell_content.summary.shortening import first_words, short_words
from pagebell_content.summary.weight import edit_weight

MAX_LINES = 3
"""How many lines a preview has."""
PART_TITLES = {"layout": "Only moved or spaced differently", "furniture": "Menus, footer and other furniture"}

_CONTEXT = 60
_PREVIEW_SPAN = 140
_HEADING = 60
_MAX_PAIRED = 200
_CANDIDATES = 20
_COMPARED = 1000
_MAX_WEIGHED = 100
_WEIGHED_LENGTH = 5000
_ALIKE = 75
"""A new line rewrites an old one if their starts are this many percent alike."""
_WORD = lazy_regex(rf"[^\W{UNSPACED}]{{2}}")


class _Edit(Struct, frozen=True):
    """A line and the line that it rewrites, or the lines between two such pairs."""

    passage: Passage
    old: Sequence[str]
    new: Sequence[str]

    def spans(self) -> list[DiffSpan]:
        old, new = "\n".join(self.old), "\n".join(self.new)
        runs = groupby(diff_words(old, new) if old and new else [], key=lambda span: span.kind)
        spans = [DiffSpan(kind, "".join(span.text for span in run)) for kind, run in runs]
        shared = sum(len(span.text) for span in spans if span.kind == "same")
        # Marks around the few words that unrelated texts share only make both harder to read.
        if spans and (len(spans) <= 4 or 2 * shared >= min(len(old), len(new))):
            return spans
        return [span for span in (DiffSpan("removed", old), DiffSpan("added", new)) if span.text]


def _edits(passages: Sequence[Passage]) -> Iterator[_Edit]:
    for passage in passages:
        old, new = passage.old, passage.new
        i = start = 0
        for j, line in enumerate(new[:_MAX_PAIRED] if old else ()):
            candidates = [each[:_COMPARED] for each in old[i : i + _CANDIDATES]]
            if match := extractOne(line[:_COMPARED], candidates, scorer=ratio, score_cutoff=_ALIKE):
                found = i + match[2]
                if found > i or j > start:
                    yield _Edit(passage, old[i:found], new[start:j])
                yield _Edit(passage, [old[found]], [line])
                i, start = found + 1, j + 1
        if i < len(old) or start < len(new):
            yield _Edit(passage, old[i:], new[start:])


def leading(passages: Sequence[Passage]) -> list[Passage]:
    """Return the passages of the part that matters most, which are all that a short summary shows."""
    return [passage for passage in passages if passage.part == passages[0].part]


def headline(passages: Sequence[Passage], limit: int = 90, name: str = "") -> str:
    """Name the heading and the changed words of the weightiest edit, in at most `limit` characters.

    A heading that only repeats the task's `name` is left out.
    """
    shown = leading(passages)
    if not (edits := list(islice(_edits(shown), _MAX_WEIGHED))):
        return ""
    edit = max(edits, key=_weight)
    others = sum(max(len(each.old), len(each.new)) for each in shown) - 1
    more = f" and {others:,} more line{'s' * (others > 1)}" if others else ""
    heading = short_words(edit.passage.heading, limit // 3).rstrip(":")
    lead = "" if edit.passage.heading.casefold() in name.casefold() else f"{heading}: "
    return lead + _news(edit, limit - len(lead) - len(more)) + more


def _weight(edit: _Edit) -> int:
    old, new = ("\n".join(side[:_CANDIDATES])[:_WEIGHED_LENGTH] for side in (edit.old, edit.new))
    return edit_weight(old, new)


def _news(edit: _Edit, room: int) -> str:
    if edit.passage.moved:
        return _quoted("moved", edit.new[0], room)
    if len(edit.old) == len(edit.new) == 1 and len(edit.old[0]) + len(edit.new[0]) + 3 <= room:
        return f"{edit.old[0]} → {edit.new[0]}"
    spans = edit.spans()
    marked = [index for index, span in enumerate(spans) if span.kind != "same"]
    start = max(
        (index for index in marked[:_MAX_WEIGHED] if index - 1 not in marked), key=partial(_weight_at, spans)
    )
    end = start + 1 + (start + 1 in marked)
    before = spans[start - 1].text.rpartition("\n")[2] if start else ""
    after = spans[end].text.partition("\n")[0] if end < len(spans) else ""
    texts = {span.kind: span.text for span in spans[start:end]}
    for near in (18, 12, 6):  # A few words mean little without their neighbours.
        head, tail = _last_words(before, near), first_words(after, near)
        if _is_split(before[: -len(head) or None], head) or _is_split(tail, after[len(tail) :]):
            continue
        sides = [short(head + texts.get(kind, "") + tail) for kind in ("removed", "added")]
        if all(sides) and sides[0] != sides[1] and len(news := "“{}” → “{}”".format(*sides)) <= room:
            return news
    old, new = (texts.get(kind, "").strip().partition("\n")[0] for kind in ("removed", "added"))
    if old and new and (before or after or len(old) + len(new) + 7 <= room):
        old = short_words(old, max((room - 7) // 3, room - 7 - len(new)))
        return f"“{old}” → “{short_words(new, room - 7 - len(old))}”"
    if old and not new:
        return _quoted("removed", old, room)
    return _quoted("added" if new and not old else "now", new or edit.new[0], room)


def _weight_at(spans: list[DiffSpan], start: int) -> int:
    """Weigh the removed and the added words in one place of a line."""
    texts = {span.kind: span.text[:_WEIGHED_LENGTH] for span in spans[start : start + 2]}
    return edit_weight(texts.get("removed", ""), texts.get("added", ""))


def _is_split(left: str, right: str) -> bool:
    """Tell whether a cut between these two texts goes through a word."""
    return bool(_WORD.fullmatch(left[-1:] + right[:1]))


def _quoted(verb: str, text: str, room: int) -> str:
    return f"{verb} “{short_words(text.lstrip(',; ') or text, room - len(verb) - 3)}”"


class PreviewLine(Struct, frozen=True):
    spans: list[DiffSpan]
    heading: str = ""
    """Set on the first line under each heading."""
    moved: bool = False


class TextPreview(Struct, frozen=True):
    lines: list[PreviewLine]
    has_more: bool
    """The leading part has edits that the lines do not show."""


def preview(passages: Sequence[Passage]) -> TextPreview:
    lines: list[PreviewLine] = []
    heading, is_cut = "", False
    for edit in _edits(leading(passages)):
        for spans in _inline(edit):
            if len(lines) == MAX_LINES:
                return TextPreview(lines, True)
            kept, is_whole = _shortened(spans, _PREVIEW_SPAN, 2 * _PREVIEW_SPAN)
            title = short_words(edit.passage.heading, _HEADING) if edit.passage.heading != heading else ""
            lines.append(PreviewLine(kept, title, edit.passage.moved))
            heading, is_cut = edit.passage.heading, is_cut or not is_whole
    return TextPreview(lines, is_cut)


def _inline(edit: _Edit) -> Iterator[list[DiffSpan]]:
    """Yield the edit's lines, with the old words beside the new. Of unrelated lines the new come first."""
    spans = edit.spans()
    if edit.passage.moved:
        yield from ([DiffSpan("same", line)] for line in edit.new)
    elif len(edit.old) == len(edit.new) == 1 and len(edit.old[0]) < _CONTEXT:
        yield spans
    elif any(span.kind == "same" for span in spans):
        line: list[DiffSpan] = []
        for span in [*spans, DiffSpan("same", "\n")]:
            for index, piece in enumerate([span.text] if span.kind == "removed" else span.text.split("\n")):
                if index:
                    yield from [line] * any(each.kind != "same" for each in line)
                    line = []
                line += [DiffSpan(span.kind, piece.replace("\n", " "))] * bool(piece)
    else:
        yield from ([DiffSpan("added", line)] for line in edit.new)
        yield from ([DiffSpan("removed", line)] for line in edit.old)


def passage_excerpt(passages: Sequence[Passage], max_lines: int, max_span: int, context: int = 2) -> Excerpt:
    """Return about `max_lines` lines, under their headings. Only the content has lines of context."""
    lines: list[ExcerptLine] = []
    last, omitted = None, sum(len(passage.old) + len(passage.new) for passage in passages)
    for edit in _edits(passages):
        passage = edit.passage
        if last and last.part == "content" != passage.part:  # A redesign must not bury the news.
            max_lines = min(max_lines, len(lines) + max(max_lines // 8, 4))
        if len(lines) >= max_lines:
            break
        if passage is not last:
            lines += _between(last, passage, context)
        last, room = passage, max(max_lines - len(lines), 2)
        if passage.moved:
            lines += [_line("moved", text) for text in edit.new[: min(room, MAX_LINES)]]
            lines += [_line("moved", f"{GAP} {len(edit.new):,} lines in all")] * (len(edit.new) > MAX_LINES)
            omitted -= len(edit.new)
            continue
        # The new text matters most, so a long removal leaves it half of the room.
        old = min(len(edit.old), max(room - len(edit.new), room // 2))
        spans = edit.spans()
        changed = side_of(spans, "removed", old) + side_of(spans, "added", min(len(edit.new), room - old))
        lines, omitted = lines + changed, omitted - len(changed)
    lines += _between(last, None, 0 if omitted else context)
    shortened = [(line.kind, *_shortened(line.spans, max_span, 3 * max_span)) for line in lines]
    kept = [ExcerptLine(kind, spans) for kind, spans, _ in shortened]
    return Excerpt(kept, omitted, not all(is_whole for _, _, is_whole in shortened))


def _between(last: Passage | None, following: Passage | None, context: int) -> list[ExcerptLine]:
    """Return the context below one passage, and the heading and the context above the next."""
    below = last.below if last and last.part == "content" else ()
    above = following.above if following and following.part == "content" else ()
    title = _title(following) if following and _title(following) != (last and _title(last)) else ""
    if following and following.heading in above:
        start = len(above) - above[::-1].index(following.heading)
        below, above = above[: start - 1] if below is above else below, above[start:]
    if below is above and len(above) <= 2 * context + 1:  # A gap saves nothing in place of one line.
        middle = [] if title else above
        return [_line("same", text) for text in middle] + [_line("heading", title)] * bool(title)
    lines = [_line("same", text) for text in below[:context]]
    if title:
        lines.append(_line("heading", title))
    elif (last and following) or max(len(below), len(above)) > context > 0:
        lines.append(_line("same", GAP))
    return lines + [_line("same", text) for text in above[max(len(above) - context, 0) :]]


def _title(passage: Passage) -> str:
    return PART_TITLES.get(passage.part, passage.heading)


def _line(kind: Literal["same", "moved", "heading"], text: str) -> ExcerptLine:
    return ExcerptLine(kind, [DiffSpan("same", text)])


def _shortened(spans: list[DiffSpan], marked: int, room: int) -> tuple[list[DiffSpan], bool]:
    """Cut a line down to its changes and the words around them, and tell whether all changes are left."""
    near, is_whole = max(_CONTEXT, marked // 4), True
    kept: list[DiffSpan] = []
    for index, span in enumerate(spans):
        # What was removed is not shown without what replaced it.
        if room <= 0 and spans[index - 1].kind != "removed":
            return [*kept, DiffSpan("same", f" {GAP}")], all(each.kind == "same" for each in spans[index:])
        if span.kind != "same":
            text = _ends_of(span.text, marked, 0)
            is_whole &= text == span.text
        elif len(spans) == 1:
            text = _ends_of(span.text, 2 * near, 0)
        else:
            text = _ends_of(span.text, near * (index > 0), near * (index < len(spans) - 1))
        kept.append(DiffSpan(span.kind, text))
        room -= len(text)
    return kept, is_whole


def _ends_of(text: str, head: int, tail: int) -> str:
    """Keep about `head` characters of the text's start and `tail` of its end."""
    if len(text) <= head + tail + _CONTEXT // 4:
        return text
    return " ".join(filter(None, (first_words(text, head), GAP, _last_words(text, tail))))


def _last_words(text: str, limit: int) -> str:
    return first_words(text[: -limit - 2 : -1], limit)[::-1]
