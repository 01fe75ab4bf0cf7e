"""The rules in `when`, which say which changes are worth an alert. `docs/rules.md` describes them."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, FiniteFloat, model_validator

from pagebell_content.hashing import sha256
from pagebell_content.patterns import pattern_in, require_pattern
from pagebell_core.clock import parse_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import Choice, Number, OneOrMore, Section, Text, as_text

MAX_RULES = 50
MAX_WORDINGS = 4
MAX_WORDING_LENGTH = 500


def absolute(amount: str, whole: float) -> float:
    """Return the number that an amount such as `20` or `5%` of `whole` comes to."""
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


def _wording(text: str) -> str:
    if not 0 < len(wording := " ".join(text.split())) <= MAX_WORDING_LENGTH:
        raise InvalidInputError(f"say what the change is about, in up to {MAX_WORDING_LENGTH} characters")
    return wording


def _duration(text: str) -> str:
    parse_duration(text)
    return text


Terms = OneOrMore[Annotated[Text, AfterValidator(_term)]]
Amount = Annotated[str, BeforeValidator(as_text, str | float), AfterValidator(_amount)]
Always = Annotated[Literal[True], BeforeValidator(lambda given: True if given == "true" else given)]
"""A condition without a value. `--when NAME=true` gives it as text."""


def _or_a_list(schema: dict[str, Any]) -> None:
    """Describe the short form of a rule, in which a list of rules means all of them."""
    schema |= {"type": ["object", "array"], "items": {"anyOf": schema["properties"]["while"]["anyOf"]}}


class Rule(Section):
    """A set of conditions. It holds when all of them do."""

    model_config = ConfigDict(serialize_by_alias=True, extra="forbid", json_schema_extra=_or_a_list)

    all: OneOrMore["Rule"] = Field(default=(), description="Each of these rules holds.")
    any: OneOrMore["Rule"] = Field(default=(), description="At least one of these rules holds.")
    while_: "Rule | None" = Field(
        default=None, alias="while", description="Every change alerts for as long as this rule holds."
    )
    changed: Always | None = Field(default=None, description="Anything changed.")
    appears: Terms = Field(
        default=(), description="One of these words or /regular expressions/ is on the page."
    )
    disappears: Terms = Field(
        default=(), description="One of these words or /regular expressions/ is not on the page."
    )
    lines: Choice[Literal["added", "removed", "new"]] | None = Field(
        default=None, description="A line was added or removed, or is new: never seen before."
    )
    min_change: Amount | None = Field(
        default=None, description="At least so many characters changed (20), or this share of the text (5%)."
    )
    not_seen_for: Annotated[Text, AfterValidator(_duration)] | None = Field(
        default=None, description="The page has not had this exact text for so long, such as 1h."
    )
    below: Number[FiniteFloat] | None = Field(default=None, description="The number is below this value.")
    above: Number[FiniteFloat] | None = Field(default=None, description="The number is above this value.")
    moves: Amount | None = Field(
        default=None,
        description="The number differs from the one that last alerted by at least this much: 5 or 10%.",
    )
    rises: Amount | None = Field(
        default=None, description="The number is above the one that last alerted by at least this much."
    )
    falls: Amount | None = Field(
        default=None, description="The number is below the one that last alerted by at least this much."
    )
    new_lowest: Always | None = Field(
        default=None, description="The price is below every one that the task has seen in its currency."
    )
    back_in_stock: Always | None = Field(
        default=None, description="The product is in stock, and was last seen unavailable."
    )
    about: Annotated[Text, AfterValidator(_wording)] | None = Field(
        default=None, description="A language model finds that the change is about this, in plain words."
    )
    number: Annotated[str, AfterValidator(require_pattern)] | None = Field(
        default=None, description="A regular expression that finds the number in the text."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The number's decimal sign. Default: that of the page's language."
    )
    field: Text | None = Field(
        default=None, description="The field of a list's item that the conditions beside this one test."
    )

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
        if not self.model_dump(exclude_defaults=True).keys() - {"number", "decimal", "field"}:
            raise InvalidInputError('a rule needs a condition, such as {"appears": "sale"}')
        if (self.number or self.decimal == ",") and not self.reads_number:
            raise InvalidInputError("number and decimal belong beside below, above, moves, rises or falls")
        if self.field and not (self.reads_number or self.appears or self.disappears or self.changed):
            raise InvalidInputError(
                "field belongs beside appears, disappears, changed or a number's condition"
            )
        if sum(1 for _ in self.walk()) > MAX_RULES:
            raise InvalidInputError(f"the rule has more than {MAX_RULES} parts; simplify it")
        if len(self.wordings) > MAX_WORDINGS:
            raise InvalidInputError(f"the rule has about more than {MAX_WORDINGS} times; join some in words")
        return self

    @property
    def wordings(self) -> tuple[str, ...]:
        """What the rule and its parts ask the language model."""
        return tuple(dict.fromkeys(part.about for part in self.walk() if part.about))

    @property
    def reads_number(self) -> bool:
        return (self.below, self.above, self.moves, self.rises, self.falls) != (None,) * 5

    @property
    def remembers_texts(self) -> bool:
        """Whether the rule keeps quiet about a text because it has seen that text before."""
        return any(part.lines == "new" or part.not_seen_for or part.new_lowest for part in self.walk())

    @property
    def route(self) -> str:
        """A short hash that names the group of targets that share this rule."""
        return sha256(self.model_dump_json(exclude_defaults=True).encode())[:12]

    def walk(self) -> Iterator["Rule"]:
        yield self
        for part in (*self.all, *self.any, *filter(None, [self.while_])):
            yield from part.walk()


def require_known_fields(rules: Iterable[Rule], names: Collection[str]) -> None:
    """Raise InvalidInputError if a rule tests a field that the task's items do not have."""
    for part in (part for rule in rules for part in rule.walk()):
        if part.field and part.field not in names:
            fix = f"use one of {', '.join(names)}" if names else "name it in itemFields"
            raise InvalidInputError(f"when: the items have no field {part.field!r}; {fix}", "when")


def refuse_price_conditions(rules: Iterable[Rule]) -> None:
    """Raise InvalidInputError if a rule of a task that watches no price asks about one."""
    for part in (part for rule in rules for part in rule.walk()):
        if name := "newLowest" if part.new_lowest else "backInStock" if part.back_in_stock else None:
            raise InvalidInputError(f"when: {name} needs a task that watches a price; set price too", "when")
