"""Judge whether a change touches a page's content, or only its furniture or its layout."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple, replace

from pagebell_content.diff.compare import UNSPACED, Diff, DiffBlock, diff_lines
from pagebell_content.focus.lines import LabelledText, LineLabel
from pagebell_content.focus.outline import ChangeOutline
from pagebell_content.formats.readers import sniff
from pagebell_content.hashing import sha256
from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.options import Corrections, ExtractOptions
from pagebell_content.page import PageVersion

Purpose = Literal["summary", "verdict", "hold"]
"""What a judgement serves: the order of a summary, also the verdict, or also cancelling a held alert."""

FEW_LINES = 60
"""Up to so many changed lines are labelled one by one."""

_HYPHEN_IN_A_WORD = lazy_regex(r"(?<=[^\W\d])-\n?(?=[^\W\d])")
_BREAK_WITHOUT_SPACE = lazy_regex(f"(?<=[{UNSPACED}\u3001\u3002\uff0c])\n")
_GUESSED = {"menu", "sidebar", "related links", "promotion"}
"""The kinds of furniture that depend on how many links a box has."""


class Judgement(Struct, frozen=True):
    why_minor: str | None
    """The clause that says why the change is minor. None if it touches the content."""
    content: Diff
    """The changed lines that are content."""
    outline: ChangeOutline | None = None


class _Line(Struct, frozen=True):
    text: str
    label: LineLabel
    heading: str
    """The nearest heading of the content: the line itself, or one above it."""


_Block = tuple[list[_Line], list[_Line], bool]
"""The lines of the old and of the new version, and whether they count as changed."""


def judge_change(
    old: PageVersion,
    new: PageVersion,
    options: ExtractOptions,
    corrections: Corrections,
    purpose: Purpose = "hold",
) -> Judgement:
    """Compare the content of two versions of a page. Raises CheckError.

    Each changed line is judged by the version that it is in. A line that is in both versions counts for
    nothing, even where a redesign makes content of it or furniture.
    """
    diff = diff_lines(old.text, new.text)
    if sniff(new.page).name == "pdf" == sniff(old.page).name:
        is_rewrapped = _unwrapped(old.text) == _unwrapped(new.text)
        return Judgement("minor, because the lines only wrap differently" if is_rewrapped else None, diff)
    if _has_only_new_guids(diff) and sniff(new.page).name == "xml":
        return Judgement("minor, because the feed only gave all of its entries new guids", diff)
    old_text, new_text = (LabelledText(version, options, corrections) for version in (old, new))
    if (found := _judge_changed_lines(diff, old_text, new_text, purpose)) and (
        found.why_minor or purpose != "hold"
    ):
        return found
    if {*old_text.labels, *new_text.labels} <= {LineLabel()}:
        return Judgement(None, diff)
    before, after = _lines(old_text), _lines(new_text)
    found = _judgement(diff, list(_labelled_blocks(diff, before, after)))
    if found.why_minor or not found.outline:
        return found
    return replace(
        found, outline=replace(found.outline, content_before=_hash(before), content_after=_hash(after))
    )


def _judge_changed_lines(
    diff: Diff, before: LabelledText, after: LabelledText, purpose: Purpose
) -> Judgement | None:
    """Judge a small change by its own lines. Return None where the other lines could alter the answer."""
    added, removed = diff.added, diff.removed
    if len(added) + len(removed) > FEW_LINES or not set(added).isdisjoint(removed):
        return None
    if not (after if added else before).is_labelled:
        return None
    blocks, i, j = [], 0, 0
    for block in diff.blocks:
        old, new = range(i, i := i + len(block.old)), range(j, j := j + len(block.new))
        if block.changed:
            blocks.append(_changed_block(before, after, old, new, purpose))
    gone = [line for lines, _, _ in blocks for line in lines]
    come = [line for _, lines, _ in blocks for line in lines]
    # The diff may have paired a line of content with its twin in the furniture.
    equal = {text for block in diff.blocks if not block.changed for text in block.new}
    if any(line.text in equal for line in (*gone, *come) if not line.label.is_content):
        return None
    # The same words may have been moved, split or joined.
    if (words := _content_words(gone)) and words == _content_words(come):
        return None
    return _judgement(diff, blocks)


def _changed_block(
    before: LabelledText, after: LabelledText, old: range, new: range, purpose: Purpose
) -> _Block:
    """Label one changed block. A line that was rewritten as content makes the change content in any case."""
    come = [_line(after, index) for index in new]
    if len(old) == len(new) == 1 and (come[0].label.is_content or purpose == "summary"):
        text, (_, label, heading) = before.lines[old[0]], astuple(come[0])
        return [_Line(text, label, text if label.is_heading else heading)], come, True
    gone = [_line(before, index) for index in old]
    if _GUESSED.isdisjoint(line.label.region for line in (*gone, *come)):
        return gone, come, True
    around = [
        (before.label(i), after.label(j))
        for i, j in ((old.start - 1, new.start - 1), (old.stop, new.stop))
        if 0 <= i < len(before.lines) and 0 <= j < len(after.lines)
    ]
    return _doubted(gone, around), _doubted(come, [pair[::-1] for pair in around]), True


def _line(text: LabelledText, index: int) -> _Line:
    label = text.label(index)
    may_count = label.is_content or label.region in _GUESSED
    return _Line(text.lines[index], label, text.heading(index) if may_count else "")


def _content_words(lines: list[_Line]) -> Counter[str]:
    return Counter(word for line in lines if line.label.is_content for word in line.text.split())


def _judgement(diff: Diff, blocks: list[_Block]) -> Judgement:
    removed = [line for gone, _, changed in blocks if changed for line in gone]
    added = [line for _, come, changed in blocks if changed for line in come]
    lost, gained = _content_texts(removed, added), _content_texts(added, removed)

    def content(lines: list[_Line], changed: bool, counted: set[str]) -> list[str]:
        return [
            line.text for line in lines if line.label.is_content and (line.text in counted or not changed)
        ]

    kept = [
        DiffBlock(content(a, changed, lost), content(b, changed, gained), changed) for a, b, changed in blocks
    ]
    if _reads_the_same([x for block in kept for x in block.old], [x for block in kept for x in block.new]):
        return Judgement(_why_minor(diff, [*added, *removed]), Diff([]), ChangeOutline())
    changes = Diff([block for block in kept if block.changed and (block.old or block.new)])
    texts = dict.fromkeys(text for block in changes.blocks for text in (*block.new, *block.old))
    headings = (line.heading for line in (*added, *removed) if line.heading and line.text in texts)
    return Judgement(None, changes, ChangeOutline.of(texts, headings))


def _has_only_new_guids(diff: Diff) -> bool:
    """Return whether a feed makes up its guids with each build. One or two new ones may be new entries."""
    lines = (
        line
        for block in diff.blocks
        for line in (*block.old, *block.new)
        if (line[:1] == "⟦") != block.changed
    )
    return len(diff.added) == len(diff.removed) > 2 and not any(lines)


def _hash(lines: list[_Line]) -> str:
    return sha256("\n".join(line.text for line in lines if line.label.is_content).encode())[:16]


def _lines(labelled: LabelledText) -> list[_Line]:
    lines, heading = [], ""
    for text, label in zip(labelled.lines, labelled.labels, strict=True):
        heading = text if label.is_heading and label.is_content else heading
        lines.append(_Line(text, label, heading))
    return lines


def _labelled_blocks(diff: Diff, before: list[_Line], after: list[_Line]) -> Iterator[_Block]:
    """Yield the blocks of the diff. An equal line counts as changed if only one version has it as content."""
    i = j = 0
    for block in diff.blocks:
        old, new = before[i : i + len(block.old)], after[j : j + len(block.new)]
        around = [(before[i - 1].label, after[j - 1].label)] if i and j else []
        i, j = i + len(old), j + len(new)
        if block.changed:
            around += ((a.label, b.label) for a, b in zip(before[i : i + 1], after[j : j + 1], strict=False))
            yield _doubted(old, around), _doubted(new, [pair[::-1] for pair in around]), True
            continue
        pairs = zip(old, new, strict=True)
        for differs, run in groupby(
            pairs, key=lambda pair: pair[0].label.is_content != pair[1].label.is_content
        ):
            gone, come = map(list, zip(*run, strict=True))
            yield gone, come, differs


def _doubted(lines: list[_Line], neighbours: list[tuple[LineLabel, LineLabel]]) -> list[_Line]:
    """Count changed lines as content where the other version has the rest of their box as content.

    One more entry can make a list look like a menu. Each neighbour is given in this version, then the other.
    """
    doubted = {own.region for own, other in neighbours if other.is_content} & _GUESSED
    return [replace(line, label=LineLabel()) if line.label.region in doubted else line for line in lines]


def _content_texts(one: list[_Line], other: list[_Line]) -> set[str]:
    """Return the content among one version's changed lines, less what the other has gained as furniture."""
    content = Counter(line.text for line in one if line.label.is_content)
    as_furniture = Counter(line.text for line in other if not line.label.is_content)
    as_furniture -= Counter(line.text for line in one if not line.label.is_content)
    return set(content - as_furniture)


def _reads_the_same(old: list[str], new: list[str]) -> bool:
    """Return whether lines were only split or joined. A word that moves to the next line may be a value."""
    if " ".join(old) != " ".join(new):
        return False
    before, after = (set(accumulate(len(line) + 1 for line in lines)) for lines in (old, new))
    sides = [(end in before) - (end in after) for end in sorted(before | after)]
    return all(one * other >= 0 for one, other in pairwise(sides))


def _unwrapped(text: str) -> str:
    return _BREAK_WITHOUT_SPACE.sub("", _HYPHEN_IN_A_WORD.sub("", text)).replace("\n", " ")


def _why_minor(diff: Diff, lines: list[_Line]) -> str:
    changed = set(diff.added) ^ set(diff.removed)
    counts = Counter(
        line.label.region for line in lines if line.text in changed and not line.label.is_content
    )
    parts = [f"the {region}" for region, _ in counts.most_common(3)] or ["the layout"]
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"minor, because only {listed}{' and other furniture' * (len(counts) > 3)} changed"
