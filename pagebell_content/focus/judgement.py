"""Judge whether a change touches a page's content, or only its furniture or its layout."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.diff.compare import UNSPACED, Diff, DiffBlock, diff_lines
from pagebell_content.focus.lines import LineLabel, label_lines
from pagebell_content.focus.outline import ChangeOutline
from pagebell_content.formats.readers import sniff
from pagebell_content.hashing import sha256
from pagebell_content.options import Corrections, ExtractOptions
from pagebell_content.page import PageVersion

_HYPHEN_IN_A_WORD = re.compile(r"(?<=[^\W\d])-\n?(?=[^\W\d])")
_BREAK_WITHOUT_SPACE = re.compile(f"(?<=[{UNSPACED}\u3001\u3002\uff0c])\n")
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


def judge_change(
    old: PageVersion, new: PageVersion, options: ExtractOptions, corrections: Corrections
) -> Judgement:
    """Compare the content of two versions of a page. Raises CheckError.

    Each changed line is judged by the version that it is in. A line that is in both versions counts for
    nothing, even where a redesign makes content of it or furniture.
    """
    diff = diff_lines(old.text, new.text)
    if sniff(old.page).name == sniff(new.page).name == "pdf":
        is_rewrapped = _unwrapped(old.text) == _unwrapped(new.text)
        return Judgement("minor, because the lines only wrap differently" if is_rewrapped else None, diff)
    if _has_only_new_guids(diff) and sniff(new.page).name == "xml":
        return Judgement("minor, because the feed only gave all of its entries new guids", diff)
    before, after = (_lines(version, options, corrections) for version in (old, new))
    if all(line.label == LineLabel() for line in (*before, *after)):
        return Judgement(None, diff)
    blocks = list(_labelled_blocks(diff, before, after))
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
    outline = ChangeOutline.of(texts, headings)
    return Judgement(
        None, changes, replace(outline, content_before=_hash(before), content_after=_hash(after))
    )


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


def _lines(version: PageVersion, options: ExtractOptions, corrections: Corrections) -> list[_Line]:
    lines, heading = [], ""
    labels = label_lines(version, options, corrections)
    for text, label in zip(version.text.split("\n"), labels, strict=False):
        heading = text if label.is_heading and label.is_content else heading
        lines.append(_Line(text, label, heading))
    return lines


def _labelled_blocks(
    diff: Diff, before: list[_Line], after: list[_Line]
) -> Iterator[tuple[list[_Line], list[_Line], bool]]:
    """Yield the blocks of the diff. An equal line counts as changed if only one version has it as content."""
    i = j = 0
    for block in diff.blocks:
        old, new = before[i : i + len(block.old)], after[j : j + len(block.new)]
        around = [(before[i - 1], after[j - 1])] if i and j else []
        i, j = i + len(old), j + len(new)
        if block.changed:
            around += zip(before[i : i + 1], after[j : j + 1], strict=False)
            yield _doubted(old, around), _doubted(new, [pair[::-1] for pair in around]), True
            continue
        pairs = zip(old, new, strict=True)
        for differs, run in groupby(
            pairs, key=lambda pair: pair[0].label.is_content != pair[1].label.is_content
        ):
            gone, come = map(list, zip(*run, strict=True))
            yield gone, come, differs


def _doubted(lines: list[_Line], neighbours: list[tuple[_Line, _Line]]) -> list[_Line]:
    """Count changed lines as content where the other version has the rest of their box as content.

    One more entry can make a list look like a menu. Each neighbour is given in this version, then the other.
    """
    doubted = {own.label.region for own, other in neighbours if other.label.is_content} & _GUESSED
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
