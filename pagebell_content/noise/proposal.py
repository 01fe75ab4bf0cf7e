"""The filters that the suggester proposes, and the values that it refuses to hide."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.filters import Replacement
from pagebell_content.options import ExtractOptions

Options = TypeVar("Options", bound=ExtractOptions)

EXAMPLES = 3
EXAMPLE_LENGTH = 120
HIDES = {
    "age": "how long ago something happened",
    "clock": "a clock or a time stamp",
    "counter": "a running count, such as of views, visitors or reactions",
    "rotation": "a block that rotates, such as an advert, a tip or related links",
    "server": "which server or cache answered",
    "timing": "a render time or another figure of the server's",
    "token": "a token or a request id",
}


class Proposal(Struct, frozen=True, kw_only=True):
    """One kind of noise in one place, and the filters that hide it."""

    kind: str
    hides: str
    examples: tuple[str, ...]
    changes: int
    """The number of checks at which the noise differed from the check before."""
    remove: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    replace: tuple[Replacement, ...] = ()
    sort_lines: bool = False


class ProtectedValue(Struct, frozen=True):
    """A price, a version or a stock level that changes too, and is never hidden."""

    what: str
    example: str


class NoiseAnalysis(Struct, frozen=True):
    proposals: list[Proposal]
    protected: list[ProtectedValue]


def with_proposals(options: Options, proposals: Iterable[Proposal]) -> Options:
    for each in proposals:
        options = replace(
            options,
            remove=options.remove + each.remove,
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
