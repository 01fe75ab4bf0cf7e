"""Label each line of a page's text as content or furniture, and as a heading or not."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby

from msgspec import Struct

from pagebell_content.dom.tree import DomTree, Element
from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.filters import apply_filters, filter_steps
from pagebell_content.focus.places import JoinedTexts
from pagebell_content.focus.regions import FurnitureFinder, Region
from pagebell_content.formats.html import HtmlPage
from pagebell_content.formats.readers import SniffedPage
from pagebell_content.formats.request import ReadRequest
from pagebell_content.normalise import normalise
from pagebell_content.options import Corrections, ExtractOptions
from pagebell_content.page import Page, PageVersion

# Unicode reserves these two characters for a program's own use. They enclose an element's number where it
# starts, and nothing where it ends. `HtmlTextWriter` knows them as `TRACER`.
_MARKER = re.compile("\ufdd0([0-9]{0,6})\ufdd1")


class LineLabel(Struct, frozen=True):
    region: Region = "content"
    is_heading: bool = False

    @property
    def is_content(self) -> bool:
        return self.region == "content"


class FurnitureRun(Struct, frozen=True):
    """The lines from index `start` to just before `end`."""

    region: Region
    start: int
    end: int


class LabelledPage:
    """An HTML page whose text can be traced back to its elements. Only one call may trace its lines."""

    def __init__(self, sniffed: SniffedPage, options: ExtractOptions, corrections: Corrections) -> None:
        request = ReadRequest.of(options, sniffed.page.url)
        self._options = options
        self._html = HtmlPage(sniffed.html, request)
        found = [self._html.find(selector) for selector in request.selectors] or [self._html.whole()]
        self._matches = [match for matches in self._html.remove(request.remove, found) for match in matches]
        self.tree = DomTree(self._html.tree, self._html.writer)
        self._corrected: dict[Element, Region] = {
            **dict.fromkeys(self._selected(corrections.furniture), "part marked as furniture"),
            **dict.fromkeys(self._selected(corrections.matters), "content"),
        }
        self._finder = FurnitureFinder(self.tree)
        is_whole = all(each.is_whole_page for each in request.selectors) and options.output == "text"
        self.is_verbatim = is_whole and not any(filter_steps(options))
        """Whether the watched text is all the texts of the tree, in their order."""

    @cached_property
    def regions(self) -> dict[Element, Region]:
        judged, corrected = self._finder.regions().items(), self._corrected.keys()
        kept = {element: region for element, region in judged if corrected.isdisjoint(element.lineage())}
        return kept | self._corrected

    def label_of_text(self, index: int) -> LineLabel:
        """Return the label of one of the tree's texts, without judging the rest of the page."""
        around = self.tree.owners[index].lineage()
        corrected = next((self._corrected[each] for each in around if each in self._corrected), None)
        return LineLabel(corrected or self._finder.region_of(around[0]), any(e.is_heading for e in around))

    def labels(self, text: str) -> list[LineLabel]:
        """Return a label for each line of `text`, which is this page's text after the filters."""
        found = self.labels_by_line()
        return [found[line].popleft() if found[line] else LineLabel() for line in text.split("\n")]

    def labels_by_line(self) -> defaultdict[str, deque[LineLabel]]:
        """Return the labels of each filtered line, one for each time that it occurs."""
        traced = self._traced_lines([*self.regions, *self.tree.headings])
        labelled = [(line, self._label(owners)) for line, owners in traced]
        found: defaultdict[str, deque[LineLabel]] = defaultdict(deque)
        for label, run in groupby(labelled, key=lambda pair: pair[1]):
            for line in self._filtered("\n".join(line for line, _ in run)):
                found[line].append(label)
        if self._options.unique_lines:  # One line stands for all of its occurrences.
            found = defaultdict(
                deque, {line: deque(sorted(each, key=_content_first)) for line, each in found.items()}
            )
        return found

    def elements_of(self, lines: set[str]) -> list[tuple[Element, LineLabel]]:
        """Return the innermost elements that hold these lines of the filtered text, with their labels."""
        traced = self._traced_lines(
            each for each in self.tree.elements if each.depth > 1 and each.start < each.end
        )
        wanted = (owners for line, owners in traced if not lines.isdisjoint(self._filtered(line)))
        return [(owner, self._label(owners)) for owners in wanted for owner in owners if owner]

    def _selected(self, selectors: tuple[str, ...]) -> set[Element]:
        return {element for written in selectors for element in self.tree.matching(written)}

    def _filtered(self, text: str) -> list[str]:
        return apply_filters(text, self._options, normalise).split("\n")

    def _label(self, owners: list[Element | None]) -> LineLabel:
        """A line is content if any part of it is."""
        labels = []
        for owner in owners:
            around = owner.lineage() if owner else []
            region: Region = next((self.regions[each] for each in around if each in self.regions), "content")
            labels.append(LineLabel(region, any(each.is_heading for each in around[:4])))
        return min(labels, key=_content_first)

    def _traced_lines(self, elements: Iterable[Element]) -> Iterator[tuple[str, list[Element | None]]]:
        """Yield each line before the filters, with the innermost of these elements around each of its parts.

        Markers are put into the page, and it is then read by the code that `extract` uses. So the lines are
        always the same as those of the watched text.
        """
        marked = list(dict.fromkeys(elements))
        for number, element in enumerate(marked):
            element.node.insert_before(f"\ufdd0{number}\ufdd1")
            element.node.insert_after("\ufdd0\ufdd1")
        entered: list[Element | None] = []
        for written in "\n".join(map(self._html.text, self._matches)).split("\n"):
            pieces, owners = _MARKER.split(written), []
            for index, piece in enumerate(pieces):
                if index % 2 == 0:
                    owners += [entered[-1] if entered else None] * bool(piece.strip())
                elif piece:
                    entered.append(marked[int(piece)] if int(piece) < len(marked) else None)
                else:
                    del entered[-1:]
            if line := normalise("".join(pieces[::2])):
                yield line, owners


def labelled_page(page: Page, options: ExtractOptions, corrections: Corrections) -> LabelledPage | None:
    """Return None where all of the text is content: in other formats and kinds, and beyond the limits."""
    if options.kind != "text" or options.output == "source" or not 200 <= page.status < 300:
        return None
    try:
        sniffed = SniffedPage(page, wants_tree=bool(options.selectors))
        return LabelledPage(sniffed, options, corrections) if sniffed.format.name == "html" else None
    except (CheckError, InvalidInputError):
        return None


class LabelledText:
    """The lines of a version's text, labelled when they are asked about. Each call may raise CheckError.

    One line is looked up in the page's tree. Only where that leaves a doubt are all the lines traced.
    """

    def __init__(self, version: PageVersion, options: ExtractOptions, corrections: Corrections) -> None:
        self._version, self._options, self._corrections = version, options, corrections
        self.lines = version.text.split("\n") if version.text else []

    @cached_property
    def labels(self) -> list[LineLabel]:
        if self.lines and self._version.page.following:
            return _labels_across_pages(self._version, self._options, self._corrections)
        return self._page.labels(self._version.text) if self._page else [LineLabel()] * len(self.lines)

    @property
    def is_labelled(self) -> bool:
        """False where all of the text is content, such as in a format other than HTML."""
        return bool(self._version.page.following or self._page)

    def label(self, index: int) -> LineLabel:
        if self._page and (places := self._places(index)):
            return min(map(self._page.label_of_text, places), key=_content_first)
        return self.labels[index]

    def heading(self, index: int) -> str:
        """Return the nearest heading of the content: the line itself, or one above it."""
        if (page := self._page) and self._joined and (places := self._places(index)):
            ends = (each.end - 1 for each in reversed(page.tree.headings) if each.start <= places[-1])
            if (end := next((each for each in ends if page.label_of_text(each).is_content), None)) is None:
                return ""
            if found := self._joined[1].places_in(self._joined[0], end):
                return self.lines[min(found[-1], index)]
        above = (n for n in range(index, -1, -1) if self.labels[n] == LineLabel(is_heading=True))
        return next((self.lines[n] for n in above), "")

    @cached_property
    def _page(self) -> LabelledPage | None:
        page = self._version.page
        is_single = self.lines and not page.following
        return labelled_page(page, self._options, self._corrections) if is_single else None

    @cached_property
    def _joined(self) -> tuple[JoinedTexts, JoinedTexts] | None:
        page = self._page
        return (JoinedTexts(self.lines), JoinedTexts(page.tree.texts)) if page and page.is_verbatim else None

    def _places(self, index: int) -> list[int]:
        return self._joined[0].places_in(self._joined[1], index) if self._joined else []


def label_lines(version: PageVersion, options: ExtractOptions, corrections: Corrections) -> list[LineLabel]:
    """Return a label for each line of the text. Raises CheckError."""
    return LabelledText(version, options, corrections).labels


def _labels_across_pages(
    version: PageVersion, options: ExtractOptions, corrections: Corrections
) -> list[LineLabel]:
    """Label the text of a run of "next" links. A line is content if any of the pages has it as content."""
    found: defaultdict[str, list[LineLabel]] = defaultdict(list)
    for page in version.page.pages:
        if labelled := labelled_page(page, options, corrections):
            for line, labels in labelled.labels_by_line().items():
                found[line] += labels
    return [min(found[line], key=_content_first, default=LineLabel()) for line in version.text.split("\n")]


def furniture_runs(
    version: PageVersion, options: ExtractOptions, corrections: Corrections
) -> list[FurnitureRun]:
    """Return the runs of lines in the text that are furniture. Raises CheckError."""
    runs, start = [], 0
    for region, labels in groupby(label.region for label in label_lines(version, options, corrections)):
        end = start + len(list(labels))
        runs += [FurnitureRun(region, start, end)] * (region != "content")
        start = end
    return runs


def _content_first(label: LineLabel) -> bool:
    return not label.is_content
