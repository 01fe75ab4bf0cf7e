"""One task's part in a plan, and its differences as they may be shown."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from pagebell.operations.files.apply.matching import alias_of
from pagebell.operations.tasks.changed_fields import differ
from pagebell.operations.tasks.credentials import masked
from pagebell_core.task.documents import ERROR, NEXT_TIME, Fields, TaskDocument, tagged

Action = Literal["add", "change", "remove"]

_NOT_SHOWN = ("_id", "createdTime")


class FieldDifference(Struct, frozen=True):
    """Values are masked, and None where the field is absent. They are equal if only a credential differs."""

    field: str
    old: object
    new: object


class ApplyStep(Struct, frozen=True, dict=True):
    old: TaskDocument | None
    new: TaskDocument | None

    @property
    def action(self) -> Action:
        return "add" if self.old is None else "remove" if self.new is None else "change"

    @property
    def document(self) -> TaskDocument:
        document = self.new or self.old
        assert document is not None
        return document

    @property
    def key(self) -> str:
        return self.document.key

    @property
    def label(self) -> str:
        return label_of(self.document)

    @cached_property
    def values(self) -> Fields:
        """The fields to set."""
        old, new = _fields(self.old), _fields(self.new)
        return {name: value for name, value in new.items() if _differ(value, old.get(name))}

    @cached_property
    def unset(self) -> list[str]:
        new = _fields(self.new)
        return [name for name, value in _fields(self.old).items() if name not in new and value is not None]

    @property
    def changes(self) -> bool:
        return bool(self.values or self.unset)

    def differences(self) -> list[FieldDifference]:
        old, new = _fields(self.old), _fields(self.new)
        if self.action == "add":
            new = {name: value for name, value in new.items() if name not in _NOT_SHOWN}
        return [] if self.new is None else [*_differences("", old, new, masked(old), masked(new))]


def label_of(document: TaskDocument) -> str:
    """On one line, so that no name can pass for part of the plan."""
    return " ".join((alias_of(document.fields) or str(masked(document.fields).get("pageURL"))).split())


def _fields(document: TaskDocument | None) -> Fields:
    fields = document.fields if document else {}
    return {name: value for name, value in fields.items() if name not in (NEXT_TIME, ERROR)}


def _differ(one: object, other: object) -> bool:
    return differ(one, other) and differ(tagged(one), tagged(other))  # NaN is unequal to itself.


def _differences(
    prefix: str, old: Fields, new: Fields, was: Fields, now: Fields
) -> Iterator[FieldDifference]:
    """`was` and `now` are `old` and `new` as shown."""
    for name in new | old:
        if not _differ(old.get(name), new.get(name)):
            continue
        sides: list[Any] = [{} if side.get(name) is None else side[name] for side in (old, new, was, now)]
        inner = [*_differences(f"{prefix}{name}.", *sides)] if all(isinstance(s, dict) for s in sides) else []
        yield from inner or [FieldDifference(prefix + name, was.get(name), now.get(name))]
