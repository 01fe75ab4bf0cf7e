"""Find the edits that most pages of a site share, and judge a change without them."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from msgspec.structs import replace

from pagebell_content.diff.compare import Diff, DiffBlock, diff_lines
from pagebell_content.focus.judgement import Judgement
from pagebell_content.focus.outline import ChangeOutline
from pagebell_content.hashing import line_hash
from result_saver.decide import Evidence

MAX_EDITS = 1000
"""How many changed lines of one page are compared with those of the others."""
MAX_COUNTED = 200_000
THRESHOLDS = ((5, 0.8), (25, 0.5))
"""An edit is furniture if at least so many pages have it, and they are this share of the pages compared."""


def edit_hashes(diff: Diff) -> str:
    return " ".join(name for _, _, name in islice(_edits(diff), MAX_EDITS))


def _edits(diff: Diff) -> Iterator[tuple[str, str, str]]:
    """Yield the sign, the text and the hash of each changed line.

    A repeated line has another hash each time. So a page whose heading changes together with its entry in
    every page's menu has an edit of its own.
    """
    seen: Counter[str] = Counter()
    for block in diff.blocks:
        for sign, lines in (("-", block.old), ("+", block.new)) if block.changed else ():
            for line in lines:
                seen[sign + line] += 1
                yield sign, line, line_hash(f"{seen[sign + line]}{sign}{line}")


class EditCounter:
    """Counts how many pages have each edit, in bounded memory."""

    def __init__(self) -> None:
        self._pages = 0
        self._counts: Counter[str] = Counter()

    def add_page(self, edits: str) -> None:
        self._pages += 1
        self._counts.update(edits.split())
        if len(self._counts) > MAX_COUNTED:  # Pages come in random order, so a common edit is ahead by now.
            self._counts = Counter(dict(self._counts.most_common(MAX_COUNTED // 10)))

    def furniture(self) -> list[str]:
        least = min(max(pages, share * self._pages) for pages, share in THRESHOLDS)
        return [name for name, count in self._counts.items() if count >= least]


def without_furniture(evidence: Evidence, furniture: Collection[str], marked: Judgement | None) -> Evidence:
    """Take the shared edits out of a change's content. What `marked` has as content stays."""
    if evidence.judgement is None:
        return evidence
    mattering = {*marked.content.added, *marked.content.removed} if marked else set()
    diff = diff_lines(evidence.before, evidence.text)
    return replace(evidence, judgement=_narrowed(evidence.judgement, diff, furniture, mattering))


def _narrowed(judgement: Judgement, diff: Diff, furniture: Collection[str], mattering: set[str]) -> Judgement:
    own = {(sign, line) for sign, line, name in _edits(diff) if name not in furniture or line in mattering}
    shared = {(sign, line) for sign, line, _ in _edits(diff)} - own
    if judgement.why_minor or shared.isdisjoint((sign, line) for sign, line, _ in _edits(judgement.content)):
        return judgement

    def kept(sign: str, lines: Collection[str]) -> list[str]:
        return [line for line in lines if (sign, line) not in shared]

    changed = (block for block in judgement.content.blocks if block.changed)
    blocks = [DiffBlock(kept("-", block.old), kept("+", block.new), True) for block in changed]
    if not (blocks := [block for block in blocks if block.old or block.new]):
        return Judgement(
            "minor, because most pages of the site have the same edit", Diff([]), ChangeOutline()
        )
    outline = ChangeOutline.of((line for block in blocks for line in (*block.new, *block.old)), ())
    headings = judgement.outline.headings if judgement.outline else ""
    return Judgement(None, Diff(blocks), replace(outline, headings=headings))
