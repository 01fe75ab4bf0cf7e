"""Recognise a feed's entry that release 0.1.0 has seen, and so has remembered without its guid."""

import re
from itertools import pairwise

from pagebell_content.hashing import line_hash
from pagebell_content.items.line import parse_item
from pagebell_content.normalise import without_marks

_OF_ONE_ARTICLE = re.compile(r"//[^/]+/.*(?:\d|-\w+-)")
"""A link such as `/alerts` may stand in every entry, and so identifies none."""


def returning_entries(kind: str, text: str, before: str, seen: set[str]) -> set[str]:
    """Return the guids, as the rule `lines` names them, whose entries were last seen without one."""
    shown = set(_former_names(kind, before).values())
    return {
        guid
        for guid, name in _former_names(kind, text).items()
        if name not in shown and line_hash(name) in seen and _seen_with_guid(name) not in seen
    }


def with_guids_known(kind: str, texts: str, hashes: list[str]) -> list[str]:
    """Amend the hashes to remember, so that a later guid for an entry of these texts is a new one."""
    names = _former_names(kind, texts).values()
    if kind != "items":
        return [*map(_seen_with_guid, names), *hashes]
    replaced = set(map(line_hash, names)) - {line_hash(parse_item(x).identity) for x in texts.split("\n")}
    return [each for each in hashes if each not in replaced]


def _former_names(kind: str, text: str) -> dict[str, str]:
    """Map each guid to the item's link or words, or in a plain text to the entry's last line."""
    lines = text.split("\n") if "⟦" in text else []
    if kind != "items":
        return {line: without_marks(last) for last, line in pairwise(lines) if line[:1] == "⟦"}
    items = (each for each in map(parse_item, lines) if each.key)
    return {
        each.key: each.link or without_marks(each.text)
        for each in items
        if not each.link or _OF_ONE_ARTICLE.search(each.link)
    }


def _seen_with_guid(name: str) -> str:
    return line_hash(f"⟦⟧{name}")
