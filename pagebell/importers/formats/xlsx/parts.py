"""The XML files inside a workbook, read as a stream."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple
from xml.parsers import expat

from pagebell.importers.folders import MIB, Folder
from pagebell_core.errors import InvalidInputError

MAX_PART_BYTES = 128 * MIB
MAX_DEPTH = 64

_PIECE = 256 * 1024


class Element(NamedTuple):
    """Names come without their namespace, which differs between the editions of the format."""

    name: str
    parent: str
    attributes: dict[str, str]
    text: str


def elements(folder: Folder, part: str) -> Iterator[Element]:
    """Each as it ends, so children come first. Raises InvalidInputError."""
    ended: list[Element] = []
    opened: list[tuple[str, dict[str, str]]] = [("", {})]
    text: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(opened) > MAX_DEPTH:
            raise InvalidInputError(f"{part} nests more than {MAX_DEPTH} levels deep")
        opened.append((name.rpartition(":")[2], attributes))
        text.clear()

    def end(_: str) -> None:
        name, attributes = opened.pop()
        ended.append(Element(name, opened[-1][0], attributes, "".join(text)))
        text.clear()

    def refuse_doctype(*_: object) -> None:
        raise InvalidInputError(f"{part} declares a document type, which no workbook does")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = text.append, refuse_doctype
    with folder.open(part, MAX_PART_BYTES) as file:
        while True:
            piece = file.read(_PIECE)
            try:
                parser.Parse(piece, not piece)
            except (expat.ExpatError, LookupError) as error:
                raise InvalidInputError(f"{part} is damaged ({error}); save the workbook again") from None
            yield from ended
            ended.clear()
            if not piece:
                return


def relations(folder: Folder, part: str) -> dict[str, dict[str, str]]:
    """What a part refers to, by id. A `Target` inside the workbook is made a name in the folder."""
    directory, name = posixpath.split(part)
    listing = f"{directory}/_rels/{name}.rels"
    found = {}
    for element in elements(folder, listing) if listing in folder else ():
        if target := element.attributes.get("Target"):
            if element.attributes.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(directory, target)).lstrip("/")
            found[element.attributes.get("Id", "")] = element.attributes | {"Target": target}
    return found


def relation_id(element: Element) -> str:
    return next((value for name, value in element.attributes.items() if name.endswith(":id")), "")
