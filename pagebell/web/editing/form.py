"""Turn a task into the texts of the editor's controls, and back. Only what the user changed is written."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Self

import yaml
from msgspec import Struct, field

from pagebell.importers.formats.yaml import read_yaml
from pagebell.web.editing.controls import CONTROLS, SITE_OPTIONS, ControlGroup, Flat, Texts
from pagebell.web.editing.rule_controls import ROWS, RULE_CONTROLS, without_price_conditions
from pagebell.web.editing.step_controls import LOGIN_CONTROLS, STEP_CONTROLS
from pagebell_core.errors import InvalidInputError, blaming
from pagebell_core.task.documents import ERROR, NEXT_TIME, Fields, dump_extended, load_extended
from pagebell_core.task.patch import FieldPath, apply_patch, parse_path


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
        owns=("price",),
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


MORE = "more"
MAX_MORE_LENGTH = 512 * 1024
_KEPT_BY_PAGEBELL = ("_id", "createdTime", NEXT_TIME, ERROR)
_GROUPS = (
    *(ControlGroup.of(*each) for each in CONTROLS.items()),
    RULE_CONTROLS,
    LOGIN_CONTROLS,
    STEP_CONTROLS,
)
_NAMES = {"kind", MORE, *(name for group in _GROUPS for name in group.names)}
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
        for group in _GROUPS:
            if not _applies(group.names[0], kind):
                texts |= dict.fromkeys(group.names, "")
            elif (shown := group.show(flat)) is not None:
                texts |= shown
                covered.update(group.paths)
        if fields.get("mode") == "geek" and _has_steps(fields):
            covered.add(("mode",))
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
        patch, values = self._kind_patch(_flat(fields)), self._effective_values()
        for group in _GROUPS:
            if any(self._is_edited(name, values) for name in group.names):
                patch |= dict.fromkeys(group.paths) | group.read(values)
        with blaming(MORE):
            removed, written = self._edits_in_more(fields)
        edited = apply_patch(fields, removed | patch | written)
        if _has_steps(edited) != _has_steps(fields) and ("mode",) not in written:
            edited = apply_patch(edited, {("mode",): "geek" if _has_steps(edited) else None})
        # The form has no control that could remove an `extra` which it has emptied.
        if edited.get("extra") == {} and fields.get("extra") != {}:
            del edited["extra"]
        return edited

    def control_for(self, field: str | None) -> str | None:
        """Return the control beside which an error about this field belongs."""
        if field is None:
            return None
        if field in self.shown:
            return field
        for group in _GROUPS:
            about = any(f"{field}.".startswith(".".join(path) + ".") for path in group.paths)
            if about and self._holds(group):
                return group.error_places.get(field, group.names[0])
        return MORE

    def _holds(self, group: ControlGroup) -> bool:
        """Tell whether the group's controls hold its fields, which the box of other fields does otherwise."""
        first = group.names[0]
        is_in_more = re.search(rf"(?m)^{group.paths[0][0]}:", self.values[MORE]) and len(group.paths[0]) == 1
        return first in self.shown and _applies(first, self.values["kind"]) and not is_in_more

    def _effective_values(self) -> Texts:
        """Return the values, without the conditions on a price that the task has ceased to watch."""
        if self.shown["kind"] != "price" or self.values["kind"] == "price":
            return self.values
        untouched = {
            row: self.values[row] for row, _ in ROWS if self.values.get(row, "") == self.shown.get(row)
        }
        return self.values | without_price_conditions(untouched)

    def _is_edited(self, name: str, values: Texts) -> bool:
        if name in SITE_OPTIONS and not values.get("site"):
            return False
        return values.get(name) != self.shown.get(name) and _applies(name, values["kind"])

    def _kind_patch(self, flat: Flat) -> Flat:
        old, new = self.shown["kind"], self.values["kind"]
        if new not in KINDS:
            raise InvalidInputError(f"choose one of {', '.join(KINDS)}", "kind")
        if old == new:
            return {}
        switches = {path: on for path, on in KINDS[new].sets.items() if not isinstance(flat.get(path), dict)}
        return dict.fromkeys(map(parse_path, KINDS[old].owns)) | switches

    def _edits_in_more(self, fields: Fields) -> tuple[Flat, Flat]:
        """Return two patches for the box of other fields: what the user deleted, and what they wrote."""
        if self.values[MORE] == self.shown[MORE]:
            return {}, {}
        old, new = (_flat(from_yaml(texts[MORE])) for texts in (self.shown, self.values))
        # A new null, such as an `extra:` with nothing left under it, must not remove what a control shows.
        written = {path: value for path, value in new.items() if old.get(path) != value}
        for group in _GROUPS:
            clash = written.keys() & group.paths
            is_set = any(self.values.get(name, "").strip() for name in group.names)
            if clash and is_set and _applies(group.names[0], self.values["kind"]):
                raise InvalidInputError(f"{'.'.join(min(clash))} is also set above; empty one of the two")
        if "_id" in fields and written.get(("_id",), fields["_id"]) != fields["_id"]:
            raise InvalidInputError("_id: a task keeps its id; remove it")
        switches = KINDS[self.values["kind"]].sets if self.values["kind"] != self.shown["kind"] else {}
        return dict.fromkeys(old.keys() - new.keys() - switches.keys()), written


def _has_steps(fields: Fields) -> bool:
    return bool(fields.get("steps") or fields.get("login"))


def _applies(control: str, kind: str) -> bool:
    return control not in _KIND_CONTROLS or (kind in KINDS and control in KINDS[kind].controls)


def _texts(sent: object) -> Texts:
    try:
        texts = json.loads(str(sent))
        "".join(texts.values()).encode()  # Only valid text gets past this.
        if texts["kind"] in KINDS and MORE in texts:
            return {name: text for name, text in texts.items() if name in _NAMES}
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
