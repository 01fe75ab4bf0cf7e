"""Find the edits that many pages of a site share, and judge a change without those in a page's margins."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice, takewhile
from operator import eq

from msgspec.structs import replace

from pagebell_content.diff.compare import Diff, DiffBlock, diff_lines
from pagebell_content.discovery.margins import margin_lines
from pagebell_content.focus.judgement import Judgement
from pagebell_content.focus.outline import ChangeOutline
from pagebell_content.hashing import line_hash
from pagebell_content.page import PageVersion
from pagebell_core.errors import CheckError
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.task.definition import Definition
from result_saver.decide import Evidence
from result_saver.versions import ComparedVersions

MAX_EDITS = 1000
"""How many edits of one page are compared with those of the others."""
MAX_COUNTED = 200_000
THRESHOLDS = ((3, 0.8), (10, 0.1))
"""An edit is shared if at least so many pages have it, and they are this share of the pages compared."""


_SignedLine = tuple[str, str]


def edit_hashes(diff: Diff) -> str:
    return " ".join(name for _, _, name in islice(_edits(diff), MAX_EDITS))


def _edits(diff: Diff) -> Iterator[tuple[tuple[_SignedLine, ...], str, str]]:
    """Yield the lines, the wording and the hash of each edit.

    An edit that a page repeats has another hash each time. So a page whose heading changes together with its
    entry in every page's menu has an edit of its own.
    """
    seen: Counter[str] = Counter()
    for lines, wording in chain(_changed_lines(diff), _changed_words(diff)):
        seen[wording] += 1
        yield lines, wording, line_hash(f"{seen[wording]}{wording}")


def _changed_lines(diff: Diff) -> Iterator[tuple[tuple[_SignedLine, ...], str]]:
    for sign, lines in (("-", diff.removed), ("+", diff.added)):
        for line in lines:
            yield ((sign, line),), sign + line


def _changed_words(diff: Diff) -> Iterator[tuple[tuple[_SignedLine, ...], str]]:
    """Yield the words that differ in each replaced line, since a footer may also name its own page."""
    for block in diff.blocks:
        if not block.changed or len(block.old) != len(block.new):
            continue
        for old, new in zip(block.old, block.new, strict=True):
            before, after = old.split(), new.split()
            for _ in ("start", "end"):
                same = sum(1 for _ in takewhile(bool, map(eq, before, after)))
                before, after = before[same:][::-1], after[same:][::-1]
            yield (("-", old), ("+", new)), f"~{' '.join(before)}\n{' '.join(after)}"


def shared_lines(diff: Diff, shared_edits: Collection[str]) -> set[_SignedLine]:
    """Return the lines of the edits that the page has no more often than the others."""
    edits = list(_edits(diff))
    own = {wording for _, wording, name in edits if name not in shared_edits}
    return {line for lines, wording, _ in edits if wording not in own for line in lines}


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

    def shared(self) -> list[str]:
        least = min(max(pages, share * self._pages) for pages, share in THRESHOLDS)
        return [name for name, count in self._counts.items() if count >= least]


async def without_furniture(
    versions: ComparedVersions,
    pool: ExtractionPool,
    definition: Definition,
    evidence: Evidence,
    shared_edits: Collection[str],
) -> Evidence:
    """Take the shared edits in the page's margins out of a change's content."""
    if (judgement := evidence.judgement) is None:
        return evidence
    content = {line for (line,), _ in _changed_lines(judgement.content)}
    shared = content & shared_lines(diff_lines(evidence.before, evidence.text), shared_edits)
    old = await versions.old_page() if shared else None
    if old is None or (new := versions.page) is None:
        return evidence
    furniture = set()
    for sign, version in (("-", PageVersion(old, evidence.before)), ("+", PageVersion(new, evidence.text))):
        if any(each == sign for each, _ in shared):
            with suppress(CheckError):  # A page that cannot be judged has no margins.
                margins = await pool.analyse(margin_lines, definition, version)
                furniture |= shared & {(sign, line) for line in margins}
    return replace(evidence, judgement=_narrowed(judgement, furniture)) if furniture else evidence


def _narrowed(judgement: Judgement, furniture: set[_SignedLine]) -> Judgement:
    def kept(sign: str, lines: Collection[str]) -> list[str]:
        return [line for line in lines if (sign, line) not in furniture]

    changed = (block for block in judgement.content.blocks if block.changed)
    blocks = [DiffBlock(kept("-", block.old), kept("+", block.new), True) for block in changed]
    if not (blocks := [block for block in blocks if block.old or block.new]):
        return Judgement(
            "minor, because many pages of the site have the same edit", Diff([]), ChangeOutline()
        )
    outline = ChangeOutline.of((line for block in blocks for line in (*block.new, *block.old)), ())
    headings = judgement.outline.headings if judgement.outline else ""
    return Judgement(None, Diff(blocks), replace(outline, headings=headings))
