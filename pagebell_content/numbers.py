"""Read the number in a text, however its digits are grouped."""

import math
import re
from collections.abc import Callable
from decimal import Decimal

SCALE = r"万|(?:[kKM]|bn)\b| (?:[mb]illion|Mio\.|Mrd\.|lakh|crore)"
_SCALES = {3: "k K", 4: "万", 5: "lakh", 6: "m M million Mio.", 7: "crore", 9: "B bn billion Mrd."}
POWERS = {scale: power for power, scales in _SCALES.items() for scale in scales.split()}

# A sign counts only at the start of a word, so that `SKU-12` is not negative. It may stand before a currency.
_NUMBER = re.compile(
    r"(?P<sign>(?<![\w-])[-−])?(?P<currency>[$€£¥₹] ?)?"
    r"(?P<digits>[0-9]{1,3}(?:[ '’][0-9]{3}(?![0-9]))+(?:[.,][0-9]+)?|[0-9]+(?:[.,][0-9]+)*)"
    # Without a currency before it, `m` is metres.
    rf"(?P<scale>{SCALE}|(?(currency)[mB]|B)\b)?"
)
_LONGEST = 60


def number_in(text: str, decimal: str | Callable[[re.Match[str]], str] = ".") -> float | None:
    """Return the first number in the text.

    `decimal` settles only what the digits leave open: whether `1.234` or `1,234` is a fraction. It is
    the decimal sign, or a function that gives it for such a number.
    """
    for found in _NUMBER.finditer(text):
        if len(found[0]) > _LONGEST:
            continue
        digits = re.sub("[ '’]", "", found["digits"])
        value, other = _value(digits, "."), _value(digits, ",")
        if value != other and (decimal if isinstance(decimal, str) else decimal(found)) == ",":
            value = other
        if value is not None and math.isfinite(value):
            power = POWERS[found["scale"].strip()] if found["scale"] else 0
            return float(Decimal(repr(-value if found["sign"] else value)).scaleb(power))
    return None


def _value(digits: str, decimal: str) -> float | None:
    marks, groups = re.findall("[.,]", digits), re.split("[.,]", digits)
    if not marks:
        return float(digits)
    could_group = len(groups[-1]) == 3 and len(groups[0]) <= 3 and not groups[0].startswith("0")
    has_fraction = marks[-1] != marks[0] or (len(marks) == 1 and (marks[0] == decimal or not could_group))
    whole, fraction = (groups[:-1], groups[-1]) if has_fraction else (groups, "0")
    # Indian grouping has pairs before the last three digits. Anything else is a version or a date.
    if len(whole) > 1 and (len(whole[-1]) != 3 or any(len(group) not in (2, 3) for group in whole[1:])):
        return None
    return float(f"{''.join(whole)}.{fraction}")
