"""`when`: which changes are worth an alert. `docs/rules.md` describes each condition."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, FiniteFloat, model_validator

from pagebell_content.hashing import sha256
from pagebell_content.patterns import require_pattern
from pagebell_core.clock import parse_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import Choice, Number, OneOrMore, Section, Text, as_text

MAX_RULES = 50


def pattern_in(term: str) -> str | None:
    """A term between slashes is a regular expression; any other is a word."""
    return term[1:-1] if len(term) > 2 and term[0] == term[-1] == "/" else None


def absolute(amount: str, whole: float) -> float:
    """What `20` or `5%` comes to."""
    number = float(amount.rstrip("% "))
    return whole * number / 100 if amount.endswith("%") else number


def _term(term: str) -> str:
    if not term:
        raise InvalidInputError("a word is empty; give one, or a /regular expression/")
    if pattern := pattern_in(term):
        require_pattern(pattern)
    return term


def _amount(amount: str) -> str:
    if not re.fullmatch(r"[0-9]{1,15}(\.[0-9]{1,9})? ?%?", amount):
        raise InvalidInputError(f"{amount!r} is not an amount; write it like 20 or 5%")
    return amount


def _duration(text: str) -> str:
    parse_duration(text)
    return text


Terms = OneOrMore[Annotated[Text, AfterValidator(_term)]]
Amount = Annotated[str, BeforeValidator(as_text), AfterValidator(_amount)]


class Rule(Section):
    """Holds when all of its conditions do."""

    model_config = ConfigDict(serialize_by_alias=True)

    all: OneOrMore["Rule"] = ()
    any: OneOrMore["Rule"] = ()
    while_: "Rule | None" = Field(default=None, alias="while")
    changed: Literal[True] | None = None
    appears: Terms = ()
    disappears: Terms = ()
    lines: Choice[Literal["added", "removed", "new"]] | None = None
    min_change: Amount | None = None
    not_seen_for: Annotated[Text, AfterValidator(_duration)] | None = None
    below: Number[FiniteFloat] | None = None
    above: Number[FiniteFloat] | None = None
    moves: Amount | None = None
    rises: Amount | None = None
    falls: Amount | None = None
    number: Annotated[str, AfterValidator(require_pattern)] | None = None
    decimal: Literal[".", ","] = "."

    @model_validator(mode="before")
    @classmethod
    def _know_every_name(cls, fields: object) -> object:
        """Unlike an unknown task field, a misspelt condition would change what alerts, so it is refused."""
        if isinstance(fields, list | tuple):
            return {"all": fields}
        names = [field.alias or name for name, field in cls.model_fields.items()]
        for name in fields if isinstance(fields, dict) else ():
            if name not in names:
                close = get_close_matches(name[:100], names, 1)
                fix = f"did you mean {close[0]}?" if close else f"use one of {', '.join(names)}"
                raise InvalidInputError(f"{name!r} is not a condition; {fix}")
        return fields

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if not self.model_dump(exclude_defaults=True).keys() - {"number", "decimal"}:
            raise InvalidInputError('a rule needs a condition, such as {"appears": "sale"}')
        if (self.number or self.decimal != ".") and not self.reads_number:
            raise InvalidInputError("number and decimal belong beside below, above, moves, rises or falls")
        if sum(1 for _ in self.walk()) > MAX_RULES:
            raise InvalidInputError(f"the rule has more than {MAX_RULES} parts; simplify it")
        return self

    @property
    def reads_number(self) -> bool:
        return (self.below, self.above, self.moves, self.rises, self.falls) != (None,) * 5

    @property
    def tells_once(self) -> bool:
        """Whether it keeps quiet about a text because it has seen it before."""
        return any(part.lines == "new" or part.not_seen_for for part in self.walk())

    @property
    def route(self) -> str:
        """Names the targets that share this rule."""
        return sha256(self.model_dump_json(exclude_defaults=True).encode())[:12]

    def walk(self) -> Iterator["Rule"]:
        yield self
        for part in (*self.all, *self.any, *filter(None, [self.while_])):
            yield from part.walk()
