"""Write `ignore` patterns from a page's text, and apply them as a check would."""

import re
from collections.abc import Callable, Iterable

from pagebell_content.items.line import PART_SEPARATOR, parse_item
from pagebell_content.normalise import normalise, normalise_indented
from pagebell_content.patterns import PatternMatcher


def literal(text: str) -> str:
    """Escape text in the syntax that RE2 and Python share. Spaces stay, to keep the pattern readable."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text).replace("\n", r"\n")


def any_of(patterns: Iterable[str]) -> str:
    distinct = sorted(set(patterns), key=lambda each: (-len(each), each))
    return distinct[0] if len(distinct) == 1 else f"(?:{'|'.join(distinct)})"


def normaliser_for(text: str) -> Callable[[str], str]:
    """Choose the normaliser that keeps this text's form. Only the text of JSON has indented lines."""
    return normalise_indented if "\n " in text else normalise


def rewritten(text: str, pattern: str, template: str = "") -> str:
    return normaliser_for(text)(PatternMatcher(pattern).replace(text, template))


def item_fields(text: str, separator: str) -> list[str]:
    """Split a list's text into what patterns run on: each item's text, link and key.

    The list shows a line break within an item as ` · `, which the page may also have written itself.
    Callers therefore try both readings, by passing each of `SEPARATOR_READINGS`.
    """
    fields = (field for line in text.split("\n") for field in parse_item(line))
    return [field.replace(PART_SEPARATOR, separator) for field in fields if field]


SEPARATOR_READINGS = ("\n", PART_SEPARATOR)
