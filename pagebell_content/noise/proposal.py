"""Describe the filters that are proposed, write their patterns, and apply them as a check would."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.filters import Replacement
from pagebell_content.items.line import PART_SEPARATOR, parse_item
from pagebell_content.normalise import normalise, normalise_indented
from pagebell_content.options import ExtractOptions
from pagebell_content.patterns import PatternMatcher

Options = TypeVar("Options", bound=ExtractOptions)

EXAMPLES = 3
EXAMPLE_LENGTH = 120
HIDES = {
    "age": "how long ago something happened",
    "clock": "a clock or a time stamp",
    "counter": "a running count, such as of views, visitors or reactions",
    "token": "a token or a request id",
}


class FilterProposal(Struct, frozen=True, kw_only=True):
    """One kind of noise in one place, and the filters that hide it."""

    kind: str
    hides: str
    examples: tuple[str, ...]
    changes: int
    """The number of checks at which the noise differed from the check before."""
    ignore: tuple[str, ...] = ()
    replace: tuple[Replacement, ...] = ()
    sort_lines: bool = False


class ProtectedValue(Struct, frozen=True):
    """A price, a version or a stock level that changes too, and is never hidden."""

    what: str
    example: str


class NoiseAnalysis(Struct, frozen=True):
    proposals: list[FilterProposal]
    protected: list[ProtectedValue]


def with_proposals(options: Options, proposals: Iterable[FilterProposal]) -> Options:
    for each in proposals:
        options = replace(
            options,
            ignore=options.ignore + each.ignore,
            replace=options.replace + each.replace,
            sort_lines=options.sort_lines or each.sort_lines,
        )
    return options


def count_changes(values: Sequence[object]) -> int:
    return sum(old != new for old, new in pairwise(values))


def examples_of(texts: Iterable[str]) -> tuple[str, ...]:
    distinct = list(dict.fromkeys(filter(None, texts)))[:EXAMPLES]
    return tuple(shortened(" / ".join(map(str.strip, text.split("\n")))) for text in distinct)


def shortened(text: str) -> str:
    return text if len(text) <= EXAMPLE_LENGTH else text[: EXAMPLE_LENGTH - 1] + "…"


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
    """Split a list's text into what patterns run on: each item's text, link, key and fields.

    The list shows a line break within an item as ` · `, which the page may also have written itself.
    Callers therefore try both readings, by passing each of `SEPARATOR_READINGS`.
    """
    items = map(parse_item, text.split("\n"))
    fields = (
        field for each in items for field in (each.text, each.link, each.key, *dict(each.fields).values())
    )
    return [field.replace(PART_SEPARATOR, separator) for field in fields if field]


SEPARATOR_READINGS = ("\n", PART_SEPARATOR)
