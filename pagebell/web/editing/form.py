"""Turn a task into the form's texts, and back. Only what differs from what the form showed is written."""

import json
from collections.abc import Collection, Mapping
from typing import Self

import yaml
from msgspec import Struct

from pagebell.importers.formats.yaml import read_yaml
from pagebell.web.editing.controls import CONTROLS, KINDS, Flat, kind_of
from pagebell_core.errors import InvalidInputError, blaming
from pagebell_core.task.documents import ERROR, NEXT_TIME, Fields, dump_extended, load_extended
from pagebell_core.task.patch import FieldPath, apply_patch, parse_path

Texts = dict[str, str]

MORE = "more"
MAX_MORE_LENGTH = 512 * 1024
_KEPT_BY_PAGEBELL = ("_id", "createdTime", NEXT_TIME, ERROR)
_KIND_CONTROLS = {kind.control for kind in KINDS.values()}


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
        texts[MORE] = _as_yaml(_nested({path: flat[path] for path in flat if path not in covered}))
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
        for name, control in CONTROLS.items():
            about = any(f"{field}.".startswith(".".join(path) + ".") for path in control.paths)
            if about and name in self.shown and _applies(name, self.values["kind"]):
                return name
        return "kind" if field == "kind" else MORE

    def _is_edited(self, name: str) -> bool:
        return self.values.get(name) != self.shown.get(name) and _applies(name, self.values["kind"])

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
        old, new = (_flat(_from_yaml(texts[MORE])) for texts in (self.shown, self.values))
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
    return control not in _KIND_CONTROLS or (kind in KINDS and KINDS[kind].control == control)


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


def _as_yaml(fields: Fields) -> str:
    plain = json.loads(dump_extended(fields))
    return yaml.safe_dump(plain, allow_unicode=True, sort_keys=False, width=1000) if fields else ""


def _from_yaml(text: str) -> Fields:
    if len(text) > MAX_MORE_LENGTH:
        raise InvalidInputError("this is longer than 512 KiB; edit such a task in a file")
    match [document.value for document in read_yaml(text)]:
        case []:
            return {}
        case [dict(fields)]:
            return {name: load_extended(dump_extended(value)) for name, value in fields.items()}
    raise InvalidInputError("write one field a line, such as `priority: high`")
