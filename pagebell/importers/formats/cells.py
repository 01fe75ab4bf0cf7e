"""Parse what people type into a spreadsheet's cells. Ambiguous text raises InvalidInputError."""

import re
from decimal import Decimal
from unicodedata import normalize

from pagebell_core.clock import SECOND, format_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid
from pagebell_core.task.documents import load_extended

_YES = re.compile(r"true|t|yes|y|1|1\.0|on|x|✓|✔|ja|wahr|oui|vrai|si|sí|是")
_NO = re.compile(r"false|f|no|n|0|0\.0|off|-|nein|falsch|non|faux|否")
_GUARDED = re.compile(r"""'([=+\-@\t0-9].*(?<!')|https?://.*(?<!'))|="([^"]*)\"""", re.S)
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060"
_HOST = re.compile(r"(?:[\w-]{1,63}\.){1,10}[^\W\d_]{2,24}(?::[0-9]{1,5})?(?:[/?#]\S*)?")
_LOCAL_HOST = re.compile(
    r"(?:(?:localhost|[0-9]{1,3}(?:\.[0-9]{1,3}){3}|\[[0-9a-f]*:[0-9a-f:]+\])(?::[0-9]{1,5})?"
    r"|[a-z][a-z0-9-]{0,62}:[0-9]{2,5}(?=/))(?:[/?#]\S*)?",
    re.I,
)
_QUOTED = re.compile(r"""<(.*)>|"(.*)"|'(.*)'|“(.*)”""")
_PYTHON_LIST = re.compile(r"\['[^'\\]*'(?:, '[^'\\]*')*\]")
"""Matches a list of texts as pandas and Python's own CSV writer leave it."""
_MAIL = re.compile(r"[^\s@:/]+@[^\s@:/]+")
_BETWEEN_TARGETS = re.compile(
    r"(?: ?[,;] | |[,;](?=[a-z][a-z0-9+]{0,30}:|\$\{))(?=[^ :@]{1,200}[:@]|\$\{)", re.I
)
_UNITS = {
    spelling: unit
    for unit, spellings in {
        "ms": "ms millisecond milliseconds",
        "s": "s sec secs second seconds",
        "m": "m min mins minute minutes",
        "h": "h hr hrs hour hours hourly",
        "d": "d day days daily",
        "w": "w week weeks weekly",
    }.items()
    for spelling in spellings.split()
}
_INTERVALS = {
    spelling: interval
    for interval, spellings in {
        "1d": "nightly",
        "2d": "other day",
        "2w": "fortnight,fortnightly,biweekly,bi-weekly,other week",
        "90d": "quarter,quarterly",
        "365d": "year,yearly,annual,annually",
    }.items()
    for spelling in spellings.split(",")
}
_PRIORITIES = {
    **dict.fromkeys(("urgent", "critical", "highest", "very high", "top"), "high"),
    **dict.fromkeys(("normal", "standard", "default", "regular", "med", "mid"), "medium"),
    **dict.fromkeys(("lowest", "very low", "minor"), "low"),
}
_SECONDS = {"h": 3600, "d": 86_400, "w": 604_800}


class AmbiguousCellError(InvalidInputError):
    """The cell holds a value of the right kind, which can be read in two ways."""


def clean(cell: str) -> str:
    """Remove stray spaces, and the guard that keeps a spreadsheet from reading the cell as a formula."""
    text = cell.strip().strip(_INVISIBLE).strip()
    guarded = _GUARDED.fullmatch(text) if text.startswith(("'", "=")) else None
    return (guarded[1] or guarded[2] or "").strip() if guarded else text


def web_address(text: str) -> str:
    """Remove the quotes around an address, and add a missing scheme: `http` if local, else `https`."""
    if quoted := _QUOTED.fullmatch(text):
        text = "".join(quoted.groups("")).strip()
    if _LOCAL_HOST.fullmatch(text):
        return f"http://{text}"
    return f"https://{text}" if _HOST.fullmatch(text) else text


def is_url(text: str) -> bool:
    return web_address(text)[:8].lower().startswith(("http://", "https://"))


def truth(text: str) -> bool:
    if not (_YES.fullmatch(word := text.lower()) or _NO.fullmatch(word)):
        raise InvalidInputError(f"{text!r} is neither yes nor no")
    return bool(_YES.fullmatch(word))


def is_active(text: str) -> bool:
    words = {"active": True, "enabled": True, "inactive": False, "disabled": False, "paused": False}
    return words[text.lower()] if text.lower() in words else truth(text)


def priority(text: str) -> str:
    return _PRIORITIES.get(text.lower(), text.lower())


def _plain_digits(text: str) -> str:
    """Rewrite a number without full-width digits and without an exponent."""
    text = normalize("NFKC", text)
    if re.fullmatch("-?[0-9](?:[.,][0-9]{1,17})?[eE][-+]?[0-9]{1,2}", text):
        return unlike_thousands(f"{Decimal(text.replace(',', '.')).normalize():f}")
    return text


def unlike_thousands(number: str) -> str:
    """Add a zero after exactly three decimals, so that the point cannot pass for a thousands separator."""
    return f"{number}0" if re.search(r"\.[0-9]{3}$", number) else number


def whole_number(text: str) -> int:
    pattern = r"\+?([0-9]{1,15}|[1-9][0-9]{0,2}(?:[.,' ][0-9]{3}){1,4})(?:[.,]00?)?"
    if found := re.fullmatch(pattern, _plain_digits(text)):
        return int(re.sub("[^0-9]", "", found[1]))
    raise InvalidInputError(f"{text!r} is not a whole number")


def amount(text: str) -> str:
    """Rewrite a number with a decimal point and no thousands separators. A percent sign stays."""
    digits = re.sub(r"^[A-Z]{3}|[A-Z]{3}$|[\s'’$€£¥₹]", "", _plain_digits(text)).replace("−", "-")
    if re.fullmatch(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}", digits):
        fix = f"write {re.sub('[.,]', '', digits)}, or one more decimal"
        raise AmbiguousCellError(f"{text!r} may be thousands or a fraction; {fix}")
    for group, point in (",.", ".,"):
        whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+"
        if re.fullmatch(rf"-?(?:{whole})(?:[{point}][0-9]+)?%?", digits):
            return digits.replace(group, "").replace(point, ".")
    raise InvalidInputError(f"{text!r} is not a number")


def unit_named(word: str) -> str | None:
    return _UNITS.get(word.lower())


def duration(text: str, unit: str | None = None) -> str:
    """Convert `15 minutes`, `daily`, `0:15:00`, or a number whose unit the header names, to a duration."""
    words = text.lower().removeprefix("every ").rstrip(".")
    if re.fullmatch(r"(?i:every )?[0-9.,]*\s*M\.?", text):
        raise AmbiguousCellError(f"{text!r} may be minutes or months; write it like 5m, or like 30d")
    if clock := re.fullmatch("([0-9]{1,5}):([0-5][0-9]):([0-5][0-9])", words):
        counts = zip(map(int, clock.groups()), "hms", strict=True)
        return "".join(f"{count}{letter}" for count, letter in counts if count) or "0s"
    if interval := _INTERVALS.get(words) or _from_rate(words):
        return interval
    if words in _UNITS:
        return f"1{_UNITS[words]}"
    if unit and re.fullmatch("[0-9.,]+", words):
        return amount(words) + unit
    parts = re.findall(r"([0-9]{1,15}(?:\.[0-9]+|,[0-9]{1,2})?)\s*([a-z]+)|\S", words)
    if all(name in _UNITS for _, name in parts):
        return "".join(number.replace(",", ".") + _UNITS[name] for number, name in parts)
    return text


def _from_rate(words: str) -> str | None:
    """Convert `twice a day` or `2 months`."""
    if months := re.fullmatch("([0-9]{1,3}) ?months?", words):
        return f"{30 * int(months[1])}d"
    if not (rate := re.fullmatch("(once|twice|[1-9][0-9]? ?(?:x|times)) (?:an? |per )?([a-z]+)", words)):
        return None
    times = {"once": 1, "twice": 2}.get(rate[1]) or int(re.sub("[^0-9]", "", rate[1]))
    if seconds := _SECONDS.get(_UNITS.get(rate[2], "")):
        return format_duration(seconds // times * SECOND)
    return {"month": "monthly", "year": "365d"}.get(rate[2]) if times == 1 else None


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def selectors(text: str) -> str | list[str]:
    """Read one selector from each line. XPaths that `||` joins, as in Wachete's export, become a union."""
    found = [re.sub(r"""('[^']*'|"[^"]*")|\|\|(?= *[/(])""", lambda m: m[1] or " | ", s) for s in lines(text)]
    return found if "\n" in text else found[0]


def labels(text: str) -> list[str]:
    return lines(re.sub("[,;|，；]", "\n", text))


def targets(text: str) -> list[str]:
    """Split a cell into targets. A comma with no space or scheme after it is part of a target."""
    found: list[str] = []
    for target in _BETWEEN_TARGETS.split(" ".join(text.split())):
        addresses = labels(target)
        are_mail = all(_MAIL.fullmatch(address) for address in addresses)
        found += [f"mailto:{address}" for address in addresses] if are_mail else [target]
    return found


def identifier(text: str) -> object:
    if found := re.fullmatch(r"""(?:ObjectI[dD]\(["']?)?([0-9a-fA-F]{24})(?:["']?\))?""", text):
        return Oid.parse(found[1])
    return int(text) if re.fullmatch("0|-?[1-9][0-9]{0,17}", text) else text


def structure(text: str) -> object | None:
    """Return the list or object that a cell holds as JSON. Selectors such as `[data-price]` give None."""
    if _PYTHON_LIST.fullmatch(text):
        return re.findall("'([^']*)'", text)
    if not re.match(r"""\[\s*["{\]]|\{\s*["}]""", text):
        return None
    try:
        value: object = load_extended(text)
    except (ValueError, RecursionError):
        return None
    return value
