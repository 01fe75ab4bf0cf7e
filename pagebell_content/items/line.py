"""Write and parse the line of an item in a list, which has the form `text ⟪field: value⟫ <link> ⟦key⟧`."""

import re
from typing import NamedTuple

MAX_LINK_LENGTH = 2_000
PART_SEPARATOR = " · "
"""Stands where the item's own text has a line break."""
LINK = re.compile(rf"https?://[^\s<>⟦⟧]{{1,{MAX_LINK_LENGTH}}}")
ID_NAMES = ("id", "_id", "@id", "uuid", "guid", "sku", "key", "slug", "code", "number")
TITLE_NAMES = ("title", "name", "headline", "label", "subject")
"""The members by which a JSON object is known, and by which it is called."""

_BRACKETS = str.maketrans("⟦⟧⟪⟫", "[]«»")
_FIELD = re.compile(r"⟪([^⟪⟫:]+): ([^⟪⟫]*)⟫")

ItemFields = tuple[tuple[str, str], ...]


class ListItem(NamedTuple):
    text: str
    link: str = ""
    key: str = ""
    fields: ItemFields = ()
    """The name and the value of each field that the item has."""

    @property
    def identity(self) -> str:
        return self.key or self.link or self.text

    @property
    def line(self) -> str:
        link = f" <{self.link}>" if self.link else ""
        key = f" ⟦{self.key.translate(_BRACKETS)}⟧" if self.key and self.key != self.link else ""
        fields = "".join(f" ⟪{name}: {value.translate(_BRACKETS)}⟫" for name, value in self.fields)
        return f"{self.text.translate(_BRACKETS)}{fields}{link}{key}".strip()


def parse_item(line: str) -> ListItem:
    link = key = ""
    if line.endswith("⟧") and "⟦" in line:
        line, _, key = line[:-1].rpartition("⟦")
        line = line.rstrip()
    if line.endswith(">"):
        text, bracket, address = line[:-1].rpartition("<")
        if bracket and LINK.fullmatch(address):
            line, link = text.rstrip(), address
    if line.endswith("⟫") and (fields := tuple(_FIELD.findall(line))):
        return ListItem(line.partition("⟪")[0].rstrip(), link, key, fields)
    return ListItem(line, link, key)


def title_first(text: str, title: str) -> str:
    """Move the title's line to the top. Summaries name an item by its first line, which may be a date."""
    lines, title = text.split("\n"), " ".join(title.split())
    spaced = [" ".join(line.split()) for line in lines] if title else []
    holding = [index for index, line in enumerate(spaced) if title in line]
    # The label of an item's picture often repeats its title.
    index = next((each for each in holding if f"[{title}" not in spaced[each]), holding[0] if holding else 0)
    return "\n".join([lines[index], *lines[:index], *lines[index + 1 :]])
