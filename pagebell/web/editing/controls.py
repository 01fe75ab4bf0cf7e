"""The editor's controls. Each shows some fields of a task as text, and reads them back from it."""

import re
from collections.abc import Callable
from typing import Any, Self

from msgspec import Struct

from pagebell_core.clock import format_duration, parse_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import as_text, is_blank
from pagebell_core.task.patch import FieldPath, parse_path
from pagebell_core.task.schedule import cron_for_words, short_duration, with_24_hours, words_for_cron
from pagebell_core.task.target_lines import split_targets

Flat = dict[FieldPath, Any]
"""A task's fields by their paths, with each field inside `extra` listed by itself."""
Texts = dict[str, str]
"""What the controls hold, by their names."""

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_LOCAL_HOST = re.compile(r"(?:localhost|[\d.]+|\[[\da-f:]+\])(?::\d+)?(?:[/?#]|$)", re.IGNORECASE)
ENGINES = {"": "Automatic", "http": "Plain HTTP", "browser": "Browser"}

FOCUSES = {
    "": "The content, unless a part is picked",
    "content": "The content, not menus or footers",
    "page": "Every change",
}


class FormControl(Struct, frozen=True):
    paths: tuple[FieldPath, ...]
    show: Callable[[Flat], str | None]
    """Gives None if the value does not fit the control, and so goes into the box for other fields."""
    read: Callable[[str], Flat]
    """Gives the new values. Any of the control's paths that it leaves out is removed."""


class ControlGroup(Struct, frozen=True):
    """Controls that show and write their fields together."""

    names: tuple[str, ...]
    paths: tuple[FieldPath, ...]
    show: Callable[[Flat], Texts | None]
    read: Callable[[Texts], Flat]
    """May raise an InvalidInputError whose field is the name of a control."""
    error_places: dict[str, str] = {}
    """The control for an error about each of these fields. Any other error goes to the first control."""

    @classmethod
    def of(cls, name: str, control: FormControl) -> Self:
        def show(flat: Flat) -> Texts | None:
            return None if (text := control.show(flat)) is None else {name: text}

        return cls((name,), control.paths, show, lambda texts: control.read(texts[name]))


def with_scheme(address: str) -> str:
    """Add https to an address, or http to an IP address or localhost, which seldom have a certificate."""
    address = address.strip()
    if not address or _SCHEME.match(address) or " " in address.partition("/")[0]:
        return address
    address = address.removeprefix("//")
    return f"{'http' if _LOCAL_HOST.match(address) else 'https'}://{address}"


def joined(value: object, separator: str) -> str | None:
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
        return None if isinstance(flat.get(path), list) else joined(flat.get(path), "")

    return FormControl((path,), show, lambda text: {path: tidy(text)} if text.strip() else {})


def _several(
    field: str, separator: str, tidy: Callable[[str], str] = str.strip, bare: bool = False
) -> FormControl:
    """Make a control for a list. With `bare`, a single entry is stored without the list."""
    path = parse_path(field)

    def read(text: str) -> Flat:
        entries = [tidy(each) for each in text.split(separator.strip() or separator) if each.strip()]
        return {path: entries[0] if bare and len(entries) == 1 else entries} if entries else {}

    return FormControl((path,), lambda flat: joined(flat.get(path), separator), read)


_CRON = _several("cronSyntax", " | ", lambda line: cron_for_words(line) or line.strip(), bare=True)
_DEBOUNCE = _line("extra.alertDebounce", short_duration)
_EVERY = _line("every")
_WORDS = _line("extra.detectWord")
_ENGINE = _line("engine")
_FOCUS = _line("focus")


def _show_schedule(flat: Flat) -> str | None:
    cron, every = _CRON.show(flat), _EVERY.show(flat)
    if cron is None or every is None or (cron and every):
        return None
    return every or " | ".join(words_for_cron(line) or line for line in cron.split(" | "))


def _read_schedule(text: str) -> Flat:
    """Read cron lines if the text names times, or has a star, a nickname or five fields."""
    is_cron = cron_for_words(text) or re.search(r"[*@|]|^\s*(?:[\d,/-]+\s+){3}\S+\s+\S", text)
    return _CRON.read(text) if is_cron else _EVERY.read(short_duration(text.lower()))


def _show_debounce(flat: Flat) -> str | None:
    """A stored number counts milliseconds, so it is shown with its unit."""
    if not (text := _DEBOUNCE.show(flat)) or not re.fullmatch("[0-9]{1,15}", text):
        return text
    return written if parse_duration(written := format_duration(int(text))) == int(text) else f"{text}ms"


def _read_debounce(text: str) -> Flat:
    if text.strip().isdigit() and text.strip("0 "):
        raise InvalidInputError(f"name the unit, as in {text.strip()[:9]} minutes", "debounce")
    return _DEBOUNCE.read(text)


def _span_of_day(text: str) -> str:
    """Read a span such as `from 10pm to 7am` or `22-7`."""
    words = with_24_hours(text.strip().lower().removeprefix("from ").replace("midnight", "0:00"))
    ends = re.split(r"\s+(?:to|until)\s+|\s*[-–]\s*", words.replace("noon", "12:00"))
    # In `10-7am` the first hour could be in either half of the day, so that is left to be refused.
    has_halves = re.search(r"[ap]m\b", text.lower())
    return "-".join(f"{end}:00" if end.isdigit() and not has_halves else end for end in ends)


def _digest_times(text: str) -> str:
    """Read `every day` and the like, which the schedule beside it takes too."""
    return {"1h": "@hourly", "1d": "daily", "1w": "weekly"}.get(short_duration(text), text.strip())


def _read_targets(text: str) -> Flat:
    return {("notify",): targets} if (targets := split_targets(text)) else {}


def _show_engine(flat: Flat) -> str | None:
    engine = flat.get(("engine",))
    return "" if is_blank(engine) or engine == "auto" else engine if engine in (*ENGINES,) else None


def _show_focus(flat: Flat) -> str | None:
    """Leave the focus of a new task open. A stored task without one counts every change."""
    focus = flat.get(("focus",))
    return ("page" if flat else "") if is_blank(focus) else focus if focus in (*FOCUSES,) else None


def _show_site(flat: Flat) -> str | None:
    """A site with an option that has no control, or that fits none, goes among the other fields whole."""
    site = flat.get(("site",))
    if not isinstance(site, dict):
        return "site" if site is True else "" if site is False or is_blank(site) else None
    options: Flat = {("site", name): value for name, value in site.items()}
    fits = all(name in SITE_OPTIONS and SITE_OPTIONS[name].show(options) is not None for name in site)
    return "site" if fits else None


def _site_option(control: FormControl) -> FormControl:
    def show(flat: Flat) -> str | None:
        site = flat.get(("site",))
        options: Flat = {("site", name): site[name] for name in site} if isinstance(site, dict) else {}
        return None if _show_site(flat) is None else control.show(options)

    return FormControl(control.paths, show, control.read)


def _count(field: str) -> FormControl:
    path = parse_path(field)

    def read(text: str) -> Flat:
        digits = re.sub(r"[,\s]", "", text)
        return {path: int(digits) if re.fullmatch("[0-9]{1,9}", digits) else text} if digits else {}

    return FormControl((path,), _line(field).show, read)


def _true_or_selector(field: str, true: str) -> FormControl:
    """Make a control for a field that is true or a selector. The text `true` stands for the former."""
    line, path = _line(field), parse_path(field)

    def read(text: str) -> Flat:
        return {path: True} if text.strip().lower() in (true, "true") else line.read(text)

    return FormControl((path,), lambda flat: true if flat.get(path) is True else line.show(flat), read)


def _show_item_fields(flat: Flat) -> str | None:
    fields = flat.get(("itemFields",)) or {}
    if not (isinstance(fields, dict) and all(isinstance(each, str) for each in fields.values())):
        return None
    return joined([f"{name}: {written}" for name, written in fields.items()], "\n")


def _read_item_fields(text: str) -> Flat:
    lines = (re.split("[:=]", f"{line}:", maxsplit=1) for line in text.split("\n") if line.strip())
    fields = {name.strip(): written[:-1].strip() for name, written in lines}
    return {("itemFields",): fields} if fields else {}


SITE_OPTIONS = {
    "include": _several("site.include", "\n"),
    "exclude": _several("site.exclude", "\n"),
    "limit": _count("site.limit"),
}

CONTROLS = {
    "pageURL": _line("pageURL", with_scheme),
    **{name: _site_option(control) for name, control in SITE_OPTIONS.items()},
    "site": FormControl((("site",),), _show_site, lambda text: {("site",): True} if text else {}),
    "alias": _line("extra.alias"),
    "cssSelector": _several("cssSelector", "\n", bare=True),
    "remove": _several("remove", "\n"),
    "items": _true_or_selector("items", ""),
    "itemFields": FormControl((("itemFields",),), _show_item_fields, _read_item_fields),
    "nextPage": _true_or_selector("nextPage", "true"),
    "maxPages": _count("maxPages"),
    "modelSummary": FormControl(
        (("modelSummary",),),
        lambda flat: {"True": "on", "False": "", "None": ""}.get(repr(flat.get(("modelSummary",)))),
        lambda text: {("modelSummary",): True} if text else {},
    ),
    "detectWord": FormControl(_WORDS.paths, _several("extra.detectWord", ", ").show, _WORDS.read),
    "schedule": FormControl(_EVERY.paths + _CRON.paths, _show_schedule, _read_schedule),
    "timezone": _line("timezone"),
    "notify": FormControl((("notify",),), _several("notify", "\n").show, _read_targets),
    "debounce": FormControl(_DEBOUNCE.paths, _show_debounce, _read_debounce),
    "quietHours": _line("quietHours", _span_of_day),
    "digest": _line("digest", _digest_times),
    "tags": _several("tags", ", "),
    "ignore": _several("ignore", "\n", str),  # A space at the end of a pattern counts.
    "engine": FormControl(_ENGINE.paths, _show_engine, _ENGINE.read),
    "focus": FormControl(_FOCUS.paths, _show_focus, _FOCUS.read),
}
