"""What the suggester answers with."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.filters import Replacement
from pagebell_content.options import ExtractOptions

Rules = TypeVar("Rules", bound=ExtractOptions)

EXAMPLES = 3
EXAMPLE_LENGTH = 120
HIDES = {
    "advert": "adverts or related items that rotate, with the prices that they quote",
    "age": "how long ago something happened",
    "clock": "a clock or a time stamp",
    "countdown": "the time that is left until something",
    "counter": "a running count, such as of views, visitors or reactions",
    "rotation": "a rotating advert, quote or tip",
    "server": "which server, cache or address took part",
    "timing": "a render time or another figure of the server's",
    "token": "a token or a request id",
}


class Proposal(Struct, frozen=True, kw_only=True):
    """One kind of noise in one place, and what a task must gain to be rid of it."""

    kind: str
    hides: str
    examples: tuple[str, ...]
    changes: int
    """In how many of the checks it differed from the check before."""
    remove: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    replace: tuple[Replacement, ...] = ()
    sort_lines: bool = False


class ProtectedValue(Struct, frozen=True):
    """Something that changes too, and is never hidden."""

    what: str
    example: str


class NoiseAnalysis(Struct, frozen=True):
    proposals: list[Proposal]
    spared: list[ProtectedValue]


def with_proposals(rules: Rules, proposals: Iterable[Proposal]) -> Rules:
    for each in proposals:
        rules = replace(
            rules,
            remove=rules.remove + each.remove,
            ignore=rules.ignore + each.ignore,
            replace=rules.replace + each.replace,
            sort_lines=rules.sort_lines or each.sort_lines,
        )
    return rules


def examples_of(texts: Iterable[str]) -> tuple[str, ...]:
    distinct = list(dict.fromkeys(filter(None, texts)))[:EXAMPLES]
    return tuple(shortened(" / ".join(map(str.strip, text.split("\n")))) for text in distinct)


def shortened(text: str) -> str:
    return text if len(text) <= EXAMPLE_LENGTH else text[: EXAMPLE_LENGTH - 1] + "…"
