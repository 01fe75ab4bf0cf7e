"""The rows of one sheet, as they look on the screen."""

import re
from collections.abc import Iterator

from msgspec import Struct, field

from pagebell.importers.formats.cells import clean
from pagebell.importers.formats.header import MAX_COLUMNS, Row
from pagebell.importers.formats.xlsx.parts import Element, elements, relation_id, relations
from pagebell.importers.formats.xlsx.workbook import Workbook, text_in

_LONGEST_CELL = 32_767
_REFERENCE = re.compile(r"\$?([A-Z]{1,3})\$?([0-9]{1,7})")
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*(?:[,;]\s*"([^"]*)"\s*\)$|[,;)])', re.I)

Position = tuple[int, int]
"""A row's number and a column's index."""


class _Draft(Struct):
    """A row, as far as it has been read."""

    cells: dict[int, str] = field(default_factory=dict)
    links: dict[int, str] = field(default_factory=dict)
    fault: str | None = None
    column: int = -1


class Sheet:
    def __init__(self, workbook: Workbook, part: str) -> None:
        """Reads the sheet once, because its links and merged cells are listed after its rows."""
        self._workbook, self._part = workbook, part
        self._links: dict[Position, tuple[str, int]] = {}
        self._merged_down_to: dict[Position, int] = {}
        related = relations(workbook.folder, part)
        for element in elements(workbook.folder, part):
            if element.name in ("hyperlink", "mergeCell") and (span := _positions(element, "ref")):
                if element.name == "mergeCell":
                    self._merged_down_to[span[0]] = span[-1][0]
                elif relation := related.get(relation_id(element)):
                    fragment = element.attributes.get("location")
                    url = relation["Target"] + (f"#{fragment}" if fragment else "")
                    self._links[span[0]] = (url, span[-1][0])

    def rows(self) -> Iterator[Row]:
        number, draft, inside = 0, _Draft(), list[Element]()
        merged: dict[int, tuple[str, int]] = {}
        linked: dict[int, tuple[str, int]] = {}
        for element in elements(self._workbook.folder, self._part):
            if element.name in ("v", "f", "t"):
                inside.append(element)
            elif element.name == "c":
                self._add(draft, element, inside)
                inside.clear()
            elif element.name == "row":
                written = element.attributes.get("r", "")
                number = int(written) if re.fullmatch("[0-9]{1,7}", written) else number + 1
                for column, text in draft.cells.items():
                    if (number, column) in self._merged_down_to:
                        merged[column] = (text, self._merged_down_to[number, column])
                    if (number, column) in self._links:
                        linked[column] = self._links[number, column]
                if draft.cells or draft.fault:
                    cells = _reaching(merged, number) | draft.cells
                    texts = [cells.get(column, "") for column in range(max(cells, default=0) + 1)]
                    yield Row(number, texts, _reaching(linked, number) | draft.links, draft.fault)
                draft = _Draft()

    def _add(self, draft: _Draft, cell: Element, inside: list[Element]) -> None:
        position = _positions(cell, "r")
        draft.column = min(position[0][1] if position else draft.column + 1, MAX_COLUMNS)
        name = cell.attributes.get("r", "a cell")[:12]
        formula = next((each.text for each in inside if each.name == "f"), None)
        value = next((each.text for each in inside if each.name == "v"), "")
        try:
            text = clean(self._text(cell, value) if value else "".join(map(text_in, inside)))
        except (ValueError, OverflowError, IndexError):
            draft.fault, text = f"{name} holds a value that cannot be read; type it again", ""
        if len(text) > _LONGEST_CELL:
            draft.fault, text = f"{name} is longer than {_LONGEST_CELL:,} characters", ""
        if link := _LINK_FORMULA.match(formula or ""):
            draft.links[draft.column] = link[1]
            text = text if text not in ("", "0") else link[2] or link[1]
        elif formula is not None and not value and cell.attributes.get("t") != "str":
            draft.fault = f"the formula in {name} has no stored result; open the workbook and save it again"
        if text:
            draft.cells[draft.column] = text

    def _text(self, cell: Element, value: str) -> str:
        match cell.attributes.get("t", "n"):
            case "s":
                return self._workbook.texts[int(value)]
            case "b":
                return "true" if value.strip() == "1" else "false"
            case "n":
                return self._workbook.number(value, cell.attributes.get("s", "0"))
        return value


def _reaching(spans: dict[int, tuple[str, int]], row: int) -> dict[int, str]:
    return {column: text for column, (text, last_row) in spans.items() if row <= last_row}


def _positions(element: Element, attribute: str) -> list[Position]:
    found = _REFERENCE.findall(element.attributes.get(attribute, "")[:32])
    return [(int(row), _column_index(letters)) for letters, row in found]


def _column_index(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
