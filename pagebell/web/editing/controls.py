"""The editor's controls: how each shows its fields of a task as text, and reads them back."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct, field

from pagebell_core.task.fields import as_text, is_blank
from pagebell_core.task.patch import FieldPath, parse_path

Flat = dict[FieldPath, Any]
"""A task's fields by their paths, with each field inside `extra` listed by itself."""

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_LOCAL_HOST = re.compile(r"(?:localhost|[\d.]+|\[[\da-f:]+\])(?::\d+)?(?:[/?#]|$)", re.IGNORECASE)
ENGINES = {"": "Automatic", "http": "Plain HTTP", "browser": "Browser"}


class FormControl(Struct, frozen=True):
    paths: tuple[FieldPath, ...]
    show: Callable[[Flat], str | None]
    """Gives None if the value does not fit the control, and so goes into the box for other fields."""
    read: Callable[[str], Flat]
    """Gives the new values. Any of the control's paths that it leaves out is removed."""


def with_scheme(address: str) -> str:
    """Add https to an address, or http to an IP address or localhost, which seldom have a certificate."""
    address = address.strip()
    if not address or _SCHEME.match(address) or " " in address.partition("/")[0]:
        return address
    address = address.removeprefix("//")
    return f"{'http' if _LOCAL_HOST.match(address) else 'https'}://{address}"


def _joined(value: object, separator: str) -> str | None:
    if is_blank(value):
        return ""
    entries = [as_text(each) for each in (value if isinstance(value, list) else [value])]
    texts = [each for each in entries if isinstance(each, str) and each.isprintable() and each.strip()]
    mark = separator.strip()
    if len(texts) < len(entries) or (
        mark and isinstance(value, list) and any(mark in each for each in texts)
    ):
        return None
    return separator.join(texts)


def _line(field: str, tidy: Callable[[str], str] = str.strip) -> FormControl:
    path = parse_path(field)

    def show(flat: Flat) -> str | None:
        return None if isinstance(flat.get(path), list) else _joined(flat.get(path), "")

    return FormControl((path,), show, lambda text: {path: tidy(text)} if text.strip() else {})


def _several(
    field: str, separator: str, tidy: Callable[[str], str] = str.strip, bare: bool = False
) -> FormControl:
    """Make a control for a list. With `bare`, a single entry is stored without the list."""
    path = parse_path(field)

    def read(text: str) -> Flat:
        entries = [tidy(each) for each in text.split(separator.strip() or separator) if each.strip()]
        return {path: entries[0] if bare and len(entries) == 1 else entries} if entries else {}

    return FormControl((path,), lambda flat: _joined(flat.get(path), separator), read)


def _target(text: str) -> str:
    text = text.strip()
    return f"mailto:{text}" if "@" in text and ":" not in text else text


_CRON = _several("cronSyntax", " | ", bare=True)
_EVERY = _line("every")
_WORDS = _line("extra.detectWord")
_ENGINE = _line("engine")


def _show_schedule(flat: Flat) -> str | None:
    cron, every = _CRON.show(flat), _EVERY.show(flat)
    return None if cron is None or every is None or (cron and every) else cron or every


def _read_schedule(text: str) -> Flat:
    """Read cron lines if the text has a star, a nickname or five fields, and else an interval."""
    is_cron = re.search(r"[*@|]", text) or len(text.split()) >= 5
    return _CRON.read(text) if is_cron else _EVERY.read(_interval(text))


def _interval(text: str) -> str:
    """Shorten an interval in words, such as `every 2 hours` to `2h`."""
    text = re.sub(r"^every\s+", "", text.strip().lower())
    short = re.sub(r"\s*(?<![a-z])(sec(?:ond)?|min(?:ute)?|hour|day|week)s?\b", lambda unit: unit[1][0], text)
    return f"1{short}" if short != text and len(short) == 1 else short


def _show_engine(flat: Flat) -> str | None:
    engine = flat.get(("engine",))
    return "" if is_blank(engine) or engine == "auto" else engine if engine in (*ENGINES,) else None


CONTROLS = {
    "pageURL": _line("pageURL", with_scheme),
    "alias": _line("extra.alias"),
    "cssSelector": _several("cssSelector", "\n", bare=True),
    "remove": _several("remove", "\n"),
    "items": _line("items"),
    "detectWord": FormControl(_WORDS.paths, _several("extra.detectWord", ", ").show, _WORDS.read),
    "schedule": FormControl(_EVERY.paths + _CRON.paths, _show_schedule, _read_schedule),
    "timezone": _line("timezone"),
    "notify": _several("notify", "\n", _target),
    "tags": _several("tags", ", "),
    "ignore": _several("ignore", "\n", str),  # A space at the end of a pattern counts.
    "engine": FormControl(_ENGINE.paths, _show_engine, _ENGINE.read),
}


class WatchKind(Struct, frozen=True):
    """One choice of what to watch, which stands for a few fields of the task."""

    label: str
    hint: str
    sets: Flat = field(default_factory=dict)
    control: str | None = None
    """The control that only this kind has."""
    owns: tuple[str, ...] = ()
    """The fields that are removed when another kind is chosen."""


KINDS = {
    "text": WatchKind("Text", "Alerts when the text changes."),
    "price": WatchKind(
        "Price",
        "Alerts when the price or the stock changes. Pick the price only if it is not found by itself.",
        {("price",): True},
        owns=("price",),
    ),
    "list": WatchKind(
        "List",
        "Alerts when items come, go or change, in whatever order. Click one item.",
        control="items",
        owns=("items", "itemKey"),
    ),
    "picture": WatchKind(
        "Picture",
        "Compares screenshots as well as the text. Needs a browser.",
        {("visual",): True},
        owns=("visual",),
    ),
    "word": WatchKind(
        "A word",
        "Alerts when a word appears, and again only after it has been gone.",
        {("extra", "detectMode"): "2"},
        "detectWord",
        ("extra.detectMode", "extra.detectWord"),
    ),
}


def kind_of(flat: Flat) -> str:
    """Return the task's kind. If it combines several, the rest show among the other fields."""
    found = {
        "list": bool(flat.get(("items",))),
        "price": _is_on(flat.get(("price",))),
        "picture": _is_on(flat.get(("visual",))),
        "word": flat.get(("extra", "detectMode")) in (2, "2"),
    }
    return next((kind for kind, holds in found.items() if holds), "text")


def _is_on(value: object) -> bool:
    return value is True or isinstance(value, dict)
