"""Describe a schedule or a rule in one line of plain English."""

import json
import re

from pagebell_core.clock import DAY, HOUR, MINUTE, SECOND
from pagebell_core.task.rule import Rule
from pagebell_core.task.schedule import Schedule


def rule_in_words(rule: Rule) -> str:
    """List the rule's conditions as `--when` takes them, such as `appears=in stock, below=200`."""
    conditions = rule.model_dump(mode="json", exclude_defaults=True)
    if conditions.keys() == {"any"} and all(len(part) == 1 for part in conditions["any"]):
        return " or ".join(map(rule_in_words, rule.any))
    return ", ".join(
        name if value is True else f"{name}={_value(value)}" for name, value in conditions.items()
    )


_CLAUSES = {
    "changed": "anything changes",
    "appears": "{} appears",
    "disappears": "{} goes",
    "lines": "{line} is {}",
    "min_change": "the change has a size of at least {}",
    "not_seen_for": "the text was not seen for {}",
    "below": "{number} is below {}",
    "above": "{number} is above {}",
    "moves": "{number} moves by {}",
    "rises": "{number} rises by {}",
    "falls": "{number} falls by {}",
    "new_lowest": "the price is the lowest yet",
    "back_in_stock": "it is back in stock",
    "about": "the change is about “{}”",
}


def rule_as_clause(rule: Rule, kind: str = "text") -> str:
    """Complete the words "Alert when", for a reader who knows no condition's name."""

    def nested(part: Rule) -> str:
        text = rule_as_clause(part, kind)
        return f"({text})" if re.search(" (?:and|or) ", re.sub("“.*?”", "", text)) else text

    nouns = {
        "number": "the price" if kind == "price" else "the number",
        "line": "an item" if kind == "items" else "a line",
    }
    clauses = [
        clause.format(
            " or ".join(f"“{term}”" for term in value) if isinstance(value, tuple) else _value(value), **nouns
        )
        for name, clause in _CLAUSES.items()
        if (value := getattr(rule, name)) not in (None, ())
    ]
    if rule.field:
        clauses = [f"{' and '.join(clauses)} in the field {rule.field}"]
    clauses += map(nested, rule.all)
    if rule.while_:
        clauses.append(f"anything changes while {nested(rule.while_)}")
    if either := " or ".join(map(nested, rule.any)):
        clauses.append(f"({either})" if clauses else either)
    return " and ".join(clauses)


def _value(value: object) -> str:
    if isinstance(value, list) and len(value) == 1:
        return _value(value[0])
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1}
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * sun",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def schedule_in_words(schedule: Schedule) -> str:
    if schedule.crons:
        text = "; and ".join(map(_cron_words, schedule.crons))
        return f"{text[0].upper()}{text[1:]} ({schedule.zone})"
    return f"Every {interval_words(schedule.every).removeprefix('1 ')}"


def interval_words(interval: int) -> str:
    unit, size = next((unit, size) for unit, size in _UNITS.items() if interval % size == 0)
    return f"{interval // size} {unit}{'s' * (interval != size)}"


def _cron_words(line: str) -> str:
    from cron_descriptor import FormatError, Options, get_description

    fields = _NICKNAMES.get(line.lower(), line).split()
    try:
        text = get_description(" ".join(fields), Options(use_24hour_time_format=True, locale_code="en_US"))
    except (FormatError, ValueError, LookupError):
        return f"by the cron line {line}"
    daily = text.startswith("At ") and fields[-3:] == ["*"] * 3 and fields[-4][0].isdigit()
    return f"{'every day ' * daily}{text[0].lower()}{text[1:]}"
