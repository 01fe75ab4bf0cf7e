"""The editor's controls for `when`: a few conditions in plain words, of which all or any must hold."""

import re
from typing import Any, Literal

from msgspec import Struct
from pydantic import ValidationError

from pagebell.web.editing.controls import ControlGroup, Flat, Texts, joined
from pagebell_content.numbers import number_in
from pagebell_content.patterns import pattern_in
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import as_text, is_blank
from pagebell_core.task.rule import Rule
from pagebell_core.validation import explain

ROWS = tuple((f"rule{number}", f"ruleValue{number}") for number in range(1, 5))
"""The names of each row's two controls: the condition, and its value."""
JOINS = {"": "and", "any": "or"}

_ONE_NUMBER = re.compile(r"[^\d%]{0,5}\d[\d.,'’ ]*[^\d%]{0,8}")
_COMMA = re.compile(r"(?<!\d)[,，]|[,，](?!\d)")
_Part = tuple[str, Any]


class ConditionChoice(Struct, frozen=True):
    group: str
    label: str
    name: str
    """The condition's name in `when`."""
    takes: Literal["", "number", "amount", "words"] = ""
    """What the user types beside it. Without that, the condition has `value`."""
    value: object = True
    kind: str = ""
    """The kind of task that the label speaks of."""

    @property
    def example(self) -> str:
        return {"": "", "number": "200", "amount": "10% or 20", "words": "sale, sold out"}[self.takes]


CONDITIONS = {
    "priceBelow": ConditionChoice("Price", "The price falls below", "below", "number", kind="price"),
    "priceFalls": ConditionChoice("Price", "The price falls by", "falls", "amount", kind="price"),
    "newLowest": ConditionChoice("Price", "The price is the lowest yet", "newLowest", kind="price"),
    "backInStock": ConditionChoice("Price", "It is back in stock", "backInStock", kind="price"),
    "priceAbove": ConditionChoice("Price", "The price rises above", "above", "number", kind="price"),
    "appears": ConditionChoice("Text", "A word appears", "appears", "words"),
    "disappears": ConditionChoice("Text", "A word goes", "disappears", "words"),
    "newItem": ConditionChoice("List", "There is a new item", "lines", value="new", kind="list"),
    "removedItem": ConditionChoice("List", "An item is gone", "lines", value="removed", kind="list"),
    "newLine": ConditionChoice("Text", "There is a new line", "lines", value="new"),
    "below": ConditionChoice("The first number in the text", "The number falls below", "below", "number"),
    "falls": ConditionChoice("The first number in the text", "The number falls by", "falls", "amount"),
    "above": ConditionChoice("The first number in the text", "The number rises above", "above", "number"),
}


def without_price_conditions(texts: Texts) -> Texts:
    """Return the rows as they stand for a task that watches no price."""
    plain = {"priceBelow": "below", "priceFalls": "falls", "priceAbove": "above"}
    plain |= {"newLowest": "", "backInStock": ""}
    return {row: plain[texts[row]] for row, _ in ROWS if texts.get(row) in plain}


def _show(flat: Flat) -> Texts | None:
    when = {} if is_blank(flat.get(("when",))) else flat["when",]
    when = {"all": when} if isinstance(when, list) else when
    if not isinstance(when, dict) or (about := joined(when.get("about"), "")) is None:
        return None
    join, parts = _parts({name: value for name, value in when.items() if name != "about"})
    kind = "list" if flat.get(("items",)) else "price" if flat.get(("price",)) not in (None, False) else ""
    rows = [row for part in parts if (row := _row(part, kind))]
    if not len(rows) == len(parts) <= len(ROWS):
        return None
    texts = {"ruleJoin": join, "about": about}
    for names, row in zip(ROWS, rows + [("", "")] * len(ROWS), strict=False):
        texts |= zip(names, row, strict=True)
    return texts


def _parts(when: dict[str, Any]) -> tuple[str, list[_Part]]:
    """Return how a rule joins its conditions, and each one's name and value."""
    match list(when.items()):
        case [("all" | "any" as join, [*rules])] if all(isinstance(r, dict) and len(r) == 1 for r in rules):
            return "any" * (join == "any"), [part for rule in rules for part in rule.items()]
    return "", list(when.items())


def _row(part: _Part, kind: str) -> tuple[str, str] | None:
    name, value = part
    values = value if isinstance(value, list) else [value]
    for key, choice in CONDITIONS.items():
        if choice.name != name or choice.kind not in ("", kind):
            continue
        if not choice.takes:
            if value == choice.value:
                return key, ""
        elif all(joined(each, "") for each in values):
            # Words that the control would split otherwise, and numbers that it would misread, do not fit.
            text = ", ".join(written := [str(as_text(each)) for each in values])
            try:
                read = _value(choice, text)
            except InvalidInputError:
                return None
            reads = read if isinstance(read, list) else [read]
            return (key, text) if list(map(as_text, reads)) == written else None
    return None


def _value(choice: ConditionChoice, text: str) -> object:
    """Read what is typed beside a condition. Raises InvalidInputError."""
    text = text.strip()
    if choice.takes == "words":
        words = [text] if pattern_in(text) else [each.strip() for each in _COMMA.split(text) if each.strip()]
        if not words:
            raise InvalidInputError("name the word, or several with commas between them")
        return words if words[1:] else words[0]
    bare = re.sub(r"\s*(?:%|per ?cent)$", "", text) if choice.takes == "amount" else text
    decimal = "," if "€" in bare and re.search(r"\d\.\d{3}\b", bare) else "."
    if not _ONE_NUMBER.fullmatch(bare) or (number := number_in(bare, decimal)) is None:
        raise InvalidInputError(f"give a number, such as {choice.example}")
    whole = int(number) if number.is_integer() and abs(number) < 2**53 else number
    return whole if bare == text else f"{whole}%"


def _read(texts: Texts) -> Flat:
    rules = [_rule(texts, row, value) for row, value in ROWS if texts.get(row)]
    merged = {name: value for rule in rules for name, value in rule.items()}
    if texts.get("ruleJoin") == "any" and rules[1:]:
        merged = {"any": rules}
    elif len(merged) < len(rules):
        merged = {"all": rules}
    if about := texts.get("about", "").strip():
        merged |= _checked({"about": about}, "about")
    return {("when",): merged} if merged else {}


def _rule(texts: Texts, row: str, value: str) -> dict[str, object]:
    if (choice := CONDITIONS.get(texts[row])) is None:
        raise InvalidInputError("choose one of the conditions that are offered", row)
    if choice.kind == "price" and texts["kind"] != "price":
        raise InvalidInputError("this needs a price; choose Price under Watch", row)
    try:
        rule = {choice.name: _value(choice, texts.get(value, "")) if choice.takes else choice.value}
    except InvalidInputError as error:
        raise InvalidInputError(str(error), value) from None
    return _checked(rule, value)


def _checked(rule: dict[str, object], control: str) -> dict[str, object]:
    try:
        Rule.model_validate(rule)
    except ValidationError as error:
        raise InvalidInputError(explain(error, lambda _: ""), control) from None
    return rule


RULE_CONTROLS = ControlGroup(
    (*(name for row in ROWS for name in row), "ruleJoin", "about"), (("when",),), _show, _read
)
