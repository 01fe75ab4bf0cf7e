"""What the sheets of a workbook share: their names, the texts, and how numbers are shown."""

import re
from typing import Literal

from msgspec import Struct

from pagebell.importers.folders import Folder
from pagebell.importers.formats.cells import unlike_thousands
from pagebell.importers.formats.dates import MAC_EPOCH, SPREADSHEET_EPOCH, from_serial, iso_text
from pagebell.importers.formats.xlsx.parts import Element, elements, relation_id, relations
from pagebell_core.errors import InvalidInputError

WORKBOOK = "xl/workbook.xml"
MAX_SHEETS = 100

Shown = Literal["number", "percent", "date", "time"]

_BUILT_IN: dict[str, Shown] = {
    **{str(n): "percent" for n in (9, 10)},
    **{str(n): "date" for n in (*range(14, 18), 22, *range(27, 32), 36, *range(50, 59))},
    **{str(n): "time" for n in (*range(18, 22), 32, 33, 45, 46, 47)},
}


class Tab(Struct, frozen=True):
    name: str
    part: str
    hidden: bool


class Workbook:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.tabs: list[Tab] = []
        self._epoch = SPREADSHEET_EPOCH
        related = relations(folder, WORKBOOK)
        for element in elements(folder, WORKBOOK):
            if element.name == "workbookPr" and element.attributes.get("date1904") in ("1", "true"):
                self._epoch = MAC_EPOCH
            elif element.name == "sheet" and (relation := related.get(relation_id(element))):
                hidden = element.attributes.get("state", "visible") != "visible"
                self.tabs.append(Tab(element.attributes.get("name", ""), relation["Target"], hidden))
            if len(self.tabs) > MAX_SHEETS:
                raise InvalidInputError(f"the workbook has more than {MAX_SHEETS} sheets")
        if len({tab.part for tab in self.tabs}) < len(self.tabs):
            raise InvalidInputError("the workbook lists a sheet twice; save it again")
        parts = {each.get("Type", "").rpartition("/")[2]: each["Target"] for each in related.values()}
        self.texts = _shared_texts(folder, parts["sharedStrings"]) if "sharedStrings" in parts else []
        self._styles = _styles(folder, parts["styles"]) if "styles" in parts else {}

    def number(self, value: str, style: str) -> str:
        """As its cell shows it, in the spelling that Pagebell reads. Raises ValueError or OverflowError."""
        number = float(value)
        match self._styles.get(style):
            case "date":
                return iso_text(from_serial(number, self._epoch))
            case "time":
                seconds = round(number * 86_400)
                return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
            case "percent":
                return f"{number * 100:.12g}%"
        return unlike_thousands(f"{number:.15g}")


def text_in(element: Element) -> str:
    """The piece of a string that the element holds. Phonetic hints are none."""
    if element.name != "t" or element.parent == "rPh":
        return ""
    return re.sub("_x(00[0-9A-F]{2})_", lambda found: chr(int(found[1], 16)), element.text).replace("\r", "")


def _shared_texts(folder: Folder, part: str) -> list[str]:
    texts, pieces = [], []
    for element in elements(folder, part):
        pieces.append(text_in(element))
        if element.name == "si":
            texts.append("".join(pieces))
            pieces.clear()
    return texts


def _styles(folder: Folder, part: str) -> dict[str, Shown]:
    formats, styles = dict(_BUILT_IN), dict[str, Shown]()
    for element in elements(folder, part):
        format_id = element.attributes.get("numFmtId", "")
        if element.parent == "numFmts":
            formats[format_id] = _shown_by(element.attributes.get("formatCode", "")[:255])
        elif element.parent == "cellXfs":
            styles[str(len(styles))] = formats.get(format_id, "number")
    return styles


def _shown_by(code: str) -> Shown:
    symbols = re.sub(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general', "", code.lower())
    if re.search("[yd]", symbols):
        return "date"
    return "time" if re.search("[hs]", symbols) else "percent" if "%" in symbols else "number"
