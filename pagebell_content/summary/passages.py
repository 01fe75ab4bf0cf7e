"""Put the parts of a change in the order in which a person should read them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, get_args

from msgspec import Struct

from pagebell_content.diff.compare import Diff, DiffBlock
from pagebell_content.focus.outline import ChangeOutline

Part = Literal["content", "layout", "furniture"]
"""In reading order. The layout is content that only moved, or whose spaces and line breaks changed."""

MIN_MOVED_CHARACTERS = 40
"""Shorter lines that leave one place and turn up in another are often values, such as "Yes" in a table."""


class Passage(Struct, frozen=True):
    """Lines that changed in one place. Lines that moved are only in `new`."""

    part: Part
    moved: bool
    heading: str
    old: Sequence[str]
    new: Sequence[str]
    above: Sequence[str]
    """The unchanged lines since the change before."""
    below: Sequence[str]


class _Line(Struct):
    text: str
    heading: str
    block: DiffBlock
    is_content: bool
    moved: bool = False


def arrange(diff: Diff, outline: ChangeOutline | None) -> list[Passage]:
    """Return the changed content under its headings, then the content that moved, then the furniture.

    Every summary of a text uses this order. Without an outline, all is content and nothing has a heading.
    """
    changes = list(_changes(diff, outline))
    removed = [line for _, old, _ in changes for line in old]
    _mark_moves(diff, removed, [line for _, _, new in changes for line in new])
    passages = []
    for index, old, new in changes:
        above = diff.blocks[index - 1].new if index else ()
        below = diff.blocks[index + 1].new if index + 1 < len(diff.blocks) else ()
        for part, moved, gone, come in _parts(old, new):
            if gone or come:
                heading = "" if part == "furniture" else (come or gone)[0].heading
                passages.append(Passage(part, moved, heading, _texts(gone), _texts(come), above, below))
    return sorted(passages, key=lambda passage: get_args(Part).index(passage.part))


def split_furniture(diff: Diff, outline: ChangeOutline | None) -> tuple[Diff, Diff]:
    """Part a diff into the content with its context, and the furniture. A minor change stays whole."""
    content: dict[int, DiffBlock] = {}
    furniture: dict[int, DiffBlock] = {}
    for index, old, new in _changes(diff, outline):
        for is_content, blocks in ((True, content), (False, furniture)):
            gone, come = (
                [each.text for each in side if each.is_content == is_content] for side in (old, new)
            )
            if gone or come:
                blocks[index] = DiffBlock(gone, come, True)
    if not content:
        return diff, Diff([])
    kept = (content.get(index) if block.changed else block for index, block in enumerate(diff.blocks))
    joined: list[DiffBlock] = []
    for changed, run in groupby(filter(None, kept), key=lambda block: block.changed):
        if changed:
            joined += run
        else:
            same = [line for block in run for line in block.new]
            joined.append(DiffBlock(same, same, False))
    return Diff(joined), Diff([*furniture.values()])


def _changes(diff: Diff, outline: ChangeOutline | None) -> Iterator[tuple[int, list[_Line], list[_Line]]]:
    """Yield the index of each changed block, with its old and its new lines."""
    headings, rest_is_content = ["", ""], outline is None
    for index, block in enumerate(diff.blocks):
        if not block.changed:
            if outline and (heading := next(filter(outline.is_heading, reversed(block.new)), "")):
                headings = [heading, heading]
            continue
        new: list[_Line] = []
        old: list[_Line] = []
        for side, (texts, lines) in enumerate([(block.new, new), (block.old, old)]):
            for text in texts:
                is_content = rest_is_content or bool(outline and outline.is_content(text))
                # An outline that ran out of room still tells where the content starts.
                rest_is_content |= bool(is_content and outline and outline.partial)
                is_heading = bool(outline and outline.is_heading(text))
                headings[side] = text if is_heading else headings[side]
                lines.append(_Line(text, "" if is_heading else headings[side], block, is_content))
        yield index, old, new


def _mark_moves(diff: Diff, removed: list[_Line], added: list[_Line]) -> None:
    places: defaultdict[str, list[int]] = defaultdict(list)
    for i in reversed(range(len(removed))):
        places[removed[i].text].append(i)
    pairs = [(places[line.text].pop(), j) for j, line in enumerate(added) if places.get(line.text)]
    counts = Counter(line for block in diff.blocks for line in block.new) if pairs else Counter()
    for _, run in groupby(enumerate(pairs), key=lambda each: (each[1][0] - each[0], each[1][1] - each[0])):
        lines = [line for _, (i, j) in run for line in (removed[i], added[j])]
        # Two lines that swap places, such as "Open" and "Closed", are two edits.
        if any(len(line.block.old) == len(line.block.new) == 1 for line in lines):
            continue
        is_long = sum(len(line.text) for line in lines) >= 2 * MIN_MOVED_CHARACTERS
        if is_long or all(counts[line.text] == 1 for line in lines):
            for line in lines:
                line.moved = True


def _parts(old: list[_Line], new: list[_Line]) -> Iterator[tuple[Part, bool, list[_Line], list[_Line]]]:
    for is_content in (True, False):
        gone, come = (
            [line for line in side if line.is_content == is_content and not line.moved] for side in (old, new)
        )
        lesser: Part = "layout" if is_content else "furniture"
        if _unspaced(*gone) == _unspaced(*come) or not is_content:
            yield lesser, False, gone, come
        else:
            before = {_unspaced(line): line.text for line in gone}
            respaced = {key for line in come if before.get(key := _unspaced(line), line.text) != line.text}
            parts: tuple[Part, Part] = ("content", lesser)
            for part in parts:
                sides = [
                    [line for line in side if (_unspaced(line) in respaced) == (part == lesser)]
                    for side in (gone, come)
                ]
                yield part, False, sides[0], sides[1]
        yield lesser, True, [], [line for line in new if line.is_content == is_content and line.moved]


def _unspaced(*lines: _Line) -> str:
    return "".join(line.text for line in lines).replace(" ", "")


def _texts(lines: list[_Line]) -> list[str]:
    return [line.text for line in lines]
