"""Why a check got its verdict, and why it did or did not alert.

A reason is a list of clauses. People read their texts as one sentence, and the code reads their codes.
To give a new reason, add its code to `DecisionCode` or `ContextCode` and make a `Clause` with it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, cast, get_args

from msgspec import Struct

DecisionCode = Literal[
    # Why the verdict is what it is.
    "first_text",
    "new_source",
    "same_text",
    "edited",
    "upgraded",
    "engine_switched",
    "failed",
    "superseded",
    # What changed.
    "line_counts",
    "headline",
    "picture",
    "minor",
    # What the rules made of it.
    "rule_met",
    "rule_not_met",
]
"""Codes that follow from the page and the definition, so that a replay gives them again."""

ContextCode = Literal[
    "scripts_not_run",
    "imported",
    "first_after_import",
    "page_too_large",
    "confirmed",
    "not_confirmed",
    "held",
    "reverted",
    "no_target",
    "accepted",
    "doubt",
    "note",
    "model",
]
"""Codes that depend on the workers, the targets or the timing, which a replay does not repeat."""

ReasonCode = DecisionCode | ContextCode | Literal["unknown"]
CONTEXT_CODES: tuple[ContextCode, ...] = get_args(ContextCode)

StoredCodes = tuple[tuple[str, int], ...]
"""The code of each clause and the length of its text, which keeps a row from holding its sentence twice."""

_SEPARATOR = "; "
_UNCODED: dict[ReasonCode, str] = {
    "line_counts": r"(\d+ lines? \w+(, )?)+",
    "scripts_not_run": "the page has scripts, and no worker has a browser to run them",
    "imported": "imported",
    "first_after_import": "no alert on the first check after an import",
    "page_too_large": "the page was too large to keep",
    "confirmed": "a second fetch confirmed it",
    "not_confirmed": "only the first of two fetches differed",
    "held": r"held until \S+",
    "reverted": "no alert, because the page went back before the held change was sent",
    "no_target": "no alert, because no target is set",
}
"""The wording of rows that were stored without codes. It never changes, and a new code needs no entry."""


class Clause(Struct, frozen=True):
    code: ReasonCode
    text: str


def sentence(clauses: Iterable[Clause]) -> str:
    return _SEPARATOR.join(clause.text for clause in clauses)


def stored_codes(clauses: Sequence[Clause]) -> StoredCodes:
    return tuple((clause.code, len(clause.text)) for clause in clauses)


def read_clauses(reason: str, codes: StoredCodes) -> Iterator[Clause]:
    """Split a stored sentence into its clauses: by its codes, or by its wording if it has none."""
    start = 0
    for code, length in codes:
        yield Clause(cast(ReasonCode, code), reason[start : start + length])
        start += length + len(_SEPARATOR)
    if not codes:
        for text in reason.split(_SEPARATOR):
            matches = (code for code, wording in _UNCODED.items() if re.fullmatch(wording, text))
            yield Clause(next(matches, "unknown"), text)
