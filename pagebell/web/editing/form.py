"""Turn a task into the texts of the editor's controls, and back. Only what the user changed is written."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, Self

import yaml
from msgspec import Struct, field

from pagebell.importers.formats.yaml import read_yaml
from pagebell_core.errors import InvalidInputError, blaming
from pagebell_core.task.documents import ERROR, NEXT_TIME, Fields, dump_extended, load_extended
from pagebell_core.task.fields import as_text, is_blank
from pagebell_core.task.patch import FieldPath, apply_patch, parse_path

Flat = dict[FieldPath, Any]
"""A task's fields by their paths, with each field inside `extra` listed by itself."""

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_LOCAL_HOST = re.compile(r"(?:localhost|[\d.]+|\[[\da-f:]+\])(?::\d+)?(?:[/?#]|$)", re.IGNORECASE)
ENGINES = {"": "Automatic", "http": "Plain HTTP", "browser": "Browser"}

FOCUSES = {
    "": "The content, unless a part is picked",
    "content": "The content, not menus or footers",
    "page": "Every change",
}

PRICE_RULES: dict[str, tuple[str, object]] = {
    "": ("The price or the stock changes", None),
    "newLowest": ("The price is the lowest yet", {"newLowest": True}),
    "backInStock": ("It is back in stock", {"backInStock": True}),
    "either": ("Lowest yet, or back in stock", {"any": [{"newLowest": True}, {"backInStock": True}]}),
}
"""The label and the `when` of each choice. Any other rule goes among the other fields."""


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


def with_mailto(text: str) -> str:
    text = text.strip()
    return f"mailto:{text}" if "@" in text and ":" not in text else text


_CRON = _several("cronSyntax", " | ", bare=True)
_EVERY = _line("every")
_WORDS = _line("extra.detectWord")
_ENGINE = _line("engine")
_FOCUS = _line("focus")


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


def _show_focus(flat: Flat) -> str | None:
    """Leave the focus of a new task open. A stored task without one counts every change."""
    focus = flat.get(("focus",))
    return ("page" if flat else "") if is_blank(focus) else focus if focus in (*FOCUSES,) else None


def _show_price_rule(flat: Flat) -> str | None:
    return next((name for name, (_, rule) in PRICE_RULES.items() if rule == flat.get(("when",))), None)


def _read_price_rule(text: str) -> Flat:
    if text not in PRICE_RULES:
        raise InvalidInputError("when: choose one of the rules that are offered", "when")
    return {("when",): PRICE_RULES[text][1]}


def _show_about(flat: Flat) -> str | None:
    when = flat.get(("when",)) or {"about": ""}
    return _joined(when["about"], "") if isinstance(when, dict) and when.keys() == {"about"} else None


def _read_about(text: str) -> Flat:
    return {("when",): {"about": text.strip()}} if text.strip() else {}


def _show_site(flat: Flat) -> str | None:
    """A site with an option that has no control, or that fits none, goes among the other fields whole."""
    site = flat.get(("site",))
    if not isinstance(site, dict):
        return "site" if site is True else "" if site is False or is_blank(site) else None
    options: Flat = {("site", name): value for name, value in site.items()}
    fits = all(name in _SITE_OPTIONS and _SITE_OPTIONS[name].show(options) is not None for name in site)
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
    return _joined([f"{name}: {written}" for name, written in fields.items()], "\n")


def _read_item_fields(text: str) -> Flat:
    lines = (re.split("[:=]", f"{line}:", maxsplit=1) for line in text.split("\n") if line.strip())
    fields = {name.strip(): written[:-1].strip() for name, written in lines}
    return {("itemFields",): fields} if fields else {}


_SITE_OPTIONS = {
    "include": _several("site.include", "\n"),
    "exclude": _several("site.exclude", "\n"),
    "limit": _count("site.limit"),
}

CONTROLS = {
    "pageURL": _line("pageURL", with_scheme),
    **{name: _site_option(control) for name, control in _SITE_OPTIONS.items()},
    "site": FormControl((("site",),), _show_site, lambda text: {("site",): True} if text else {}),
    "alias": _line("extra.alias"),
    "cssSelector": _several("cssSelector", "\n", bare=True),
    "remove": _several("remove", "\n"),
    "items": _true_or_selector("items", ""),
    "itemFields": FormControl((("itemFields",),), _show_item_fields, _read_item_fields),
    "nextPage": _true_or_selector("nextPage", "true"),
    "maxPages": _count("maxPages"),
    "priceRule": FormControl((("when",),), _show_price_rule, _read_price_rule),
    "about": FormControl((("when",),), _show_about, _read_about),
    "modelSummary": FormControl(
        (("modelSummary",),),
        lambda flat: {"True": "on", "False": "", "None": ""}.get(repr(flat.get(("modelSummary",)))),
        lambda text: {("modelSummary",): True} if text else {},
    ),
    "detectWord": FormControl(_WORDS.paths, _several("extra.detectWord", ", ").show, _WORDS.read),
    "schedule": FormControl(_EVERY.paths + _CRON.paths, _show_schedule, _read_schedule),
    "timezone": _line("timezone"),
    "notify": _several("notify", "\n", with_mailto),
    "tags": _several("tags", ", "),
    "ignore": _several("ignore", "\n", str),  # A space at the end of a pattern counts.
    "engine": FormControl(_ENGINE.paths, _show_engine, _ENGINE.read),
    "focus": FormControl(_FOCUS.paths, _show_focus, _FOCUS.read),
}


class WatchKind(Struct, frozen=True):
    """One choice of what to watch, which stands for a few fields of the task."""

    label: str
    hint: str
    sets: Flat = field(default_factory=dict)
    controls: tuple[str, ...] = ()
    """The controls that only this kind has."""
    owns: tuple[str, ...] = ()
    """The fields that are removed when another kind is chosen."""


KINDS = {
    "text": WatchKind("Text", "Alerts when the text changes."),
    "price": WatchKind(
        "Price",
        "Follows the price and the stock. Pick the price only if it is not found by itself.",
        {("price",): True},
        ("priceRule",),
        ("price",),
    ),
    "list": WatchKind(
        "List",
        "Alerts when items come, go or change, in whatever order. To watch another list, click one item.",
        {("items",): True},
        ("items", "itemFields"),
        ("items", "itemKey", "itemFields"),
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
        ("detectWord",),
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


Texts = dict[str, str]

MORE = "more"
MAX_MORE_LENGTH = 512 * 1024
_KEPT_BY_PAGEBELL = ("_id", "createdTime", NEXT_TIME, ERROR)
_KIND_CONTROLS = {name for kind in KINDS.values() for name in kind.controls}


class TaskForm(Struct, frozen=True):
    shown: Texts
    """The texts as the form first showed them, without the controls whose values did not fit."""
    values: Texts

    @classmethod
    def of(cls, fields: Fields, hidden: Collection[str] = ()) -> Self:
        flat = _flat(fields)
        kind = kind_of(flat)
        texts = {"kind": kind}
        covered: set[FieldPath] = {(name,) for name in (*_KEPT_BY_PAGEBELL, *hidden)}
        covered |= {path for path, value in KINDS[kind].sets.items() if flat[path] in (value, 2)}
        for name, control in CONTROLS.items():
            if not _applies(name, kind):
                texts[name] = ""
            elif (text := control.show(flat)) is not None:
                texts[name] = text
                covered.update(control.paths)
        texts[MORE] = as_yaml(_nested({path: flat[path] for path in flat if path not in covered}))
        return cls(texts, dict(texts))

    def submitted(self, posted: Mapping[str, object]) -> "TaskForm":
        """Read a posted form. It carries what it showed, because the task may have changed since."""
        shown = _texts(posted["shown"]) if "shown" in posted else self.shown
        given = {name: text for name in shown if isinstance(text := posted.get(name), str)}
        return TaskForm(shown, shown | {name: text.replace("\r\n", "\n") for name, text in given.items()})

    def with_values(self, **values: str) -> "TaskForm":
        given = {name: text for name, text in values.items() if name in self.shown}
        return TaskForm(self.shown, self.values | given)

    def applied_to(self, fields: Fields) -> Fields:
        """Return the fields with the form's edits applied. Raises InvalidInputError."""
        if self.values.get("about") and self.values.get("priceRule") and self.values["kind"] == "price":
            raise InvalidInputError("join this with the price's rule under More options", "when.about")
        patch = self._kind_patch(_flat(fields))
        for name, control in CONTROLS.items():
            if self._is_edited(name):
                patch |= dict.fromkeys(control.paths) | control.read(self.values[name])
        with blaming(MORE):
            removed, written = self._edits_in_more(fields)
        edited = apply_patch(fields, removed | patch | written)
        # The form has no control that could remove an `extra` which it has emptied.
        if edited.get("extra") == {} and fields.get("extra") != {}:
            del edited["extra"]
        return edited

    def control_for(self, field: str | None) -> str | None:
        """Return the control beside which an error about this field belongs."""
        if field is None:
            return None
        if field.partition(".")[0] == "when" and self.values.get("about"):
            return "about"
        if field.partition(".")[0] == "when" and not self.values.get("priceRule"):
            return MORE
        for name, control in CONTROLS.items():
            about = any(f"{field}.".startswith(".".join(path) + ".") for path in control.paths)
            if about and name in self.shown and _applies(name, self.values["kind"]):
                return name
        return "kind" if field == "kind" else MORE

    def _is_edited(self, name: str) -> bool:
        if name in _SITE_OPTIONS and not self.values.get("site"):
            return False
        return self.values.get(name) != self.shown.get(name) and _applies(name, self.values["kind"])

    def _kind_patch(self, flat: Flat) -> Flat:
        old, new = self.shown["kind"], self.values["kind"]
        if new not in KINDS:
            raise InvalidInputError(f"choose one of {', '.join(KINDS)}", "kind")
        if old == new:
            return {}
        switches = {path: on for path, on in KINDS[new].sets.items() if not isinstance(flat.get(path), dict)}
        owned = (*KINDS[old].owns, *["when"] * bool(self.shown.get("priceRule")))
        return dict.fromkeys(map(parse_path, owned)) | switches

    def _edits_in_more(self, fields: Fields) -> tuple[Flat, Flat]:
        """Return two patches for the box of other fields: what the user deleted, and what they wrote."""
        if self.values[MORE] == self.shown[MORE]:
            return {}, {}
        old, new = (_flat(from_yaml(texts[MORE])) for texts in (self.shown, self.values))
        # A new null, such as an `extra:` with nothing left under it, must not remove what a control shows.
        written = {path: value for path, value in new.items() if old.get(path) != value}
        for name, control in CONTROLS.items():
            clash = written.keys() & control.paths
            if clash and self.values.get(name, "").strip() and _applies(name, self.values["kind"]):
                raise InvalidInputError(f"{'.'.join(min(clash))} is also set above; empty one of the two")
        if "_id" in fields and written.get(("_id",), fields["_id"]) != fields["_id"]:
            raise InvalidInputError("_id: a task keeps its id; remove it")
        switches = KINDS[self.values["kind"]].sets if self.values["kind"] != self.shown["kind"] else {}
        return dict.fromkeys(old.keys() - new.keys() - switches.keys()), written


def _applies(control: str, kind: str) -> bool:
    return control not in _KIND_CONTROLS or (kind in KINDS and control in KINDS[kind].controls)


def _texts(sent: object) -> Texts:
    try:
        texts = json.loads(str(sent))
        "".join(texts.values()).encode()  # Only valid text gets past this.
        if texts["kind"] in KINDS and MORE in texts:
            return {name: text for name, text in texts.items() if name in ("kind", MORE, *CONTROLS)}
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        pass
    raise InvalidInputError("the form is damaged; open it again")


def _flat(fields: Fields) -> Flat:
    flat: Flat = {(name,): value for name, value in fields.items()}
    if isinstance(extra := fields.get("extra"), dict):
        del flat["extra",]
        flat |= {("extra", name): value for name, value in extra.items()}
    return flat


def _nested(flat: Flat) -> Fields:
    fields = {path[0]: value for path, value in flat.items() if len(path) == 1}
    extra = {path[1]: value for path, value in flat.items() if len(path) == 2}
    return fields | {"extra": extra} if extra else fields


def as_yaml(fields: Fields) -> str:
    plain = json.loads(dump_extended(fields))
    return yaml.safe_dump(plain, allow_unicode=True, sort_keys=False, width=1000) if fields else ""


def from_yaml(text: str) -> Fields:
    if len(text) > MAX_MORE_LENGTH:
        raise InvalidInputError("this is longer than 512 KiB; edit such a task in a file")
    match [document.value for document in read_yaml(text)]:
        case []:
            return {}
        case [dict(fields)]:
            return {name: load_extended(dump_extended(value)) for name, value in fields.items()}
    raise InvalidInputError("write one field a line, such as `priority: high`")
