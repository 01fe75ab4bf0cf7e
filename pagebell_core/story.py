"""A change in the words of what changed: a price, items of a list, paths in JSON."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True, kw_only=True)
class Point:
    kind: Literal["added", "removed", "changed"]
    text: str
    """One line."""
    link: str | None = None
    """Only ever an http or https address."""

    @property
    def sign(self) -> str:
        return {"added": "+", "removed": "-", "changed": "~"}[self.kind]


@dataclass(frozen=True, slots=True, kw_only=True)
class Story:
    headline: str
    """One short line that is the whole news, fit for a subject."""
    points: tuple[Point, ...] = ()
    """Shown in place of the line diff."""
    omitted: int = 0
    """Points that were left out to bound the cost."""
    details: dict[str, Any] = field(default_factory=dict)
    """The same for programs: the `details` of a webhook body."""
