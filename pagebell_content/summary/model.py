"""A change described in the terms of what changed: a price, items of a list, or paths in JSON."""

from typing import Any, Literal

from msgspec import Struct, field

from pagebell_content.diff.alignment import shared_length


class SummaryPoint(Struct, frozen=True, kw_only=True):
    kind: Literal["added", "removed", "changed"]
    text: str
    """One line."""
    link: str | None = None
    """Only ever an http or https address."""

    @property
    def sign(self) -> str:
        return {"added": "+", "removed": "-", "changed": "~"}[self.kind]


class ChangeSummary(Struct, frozen=True, kw_only=True):
    headline: str
    """One short line that is the whole news, fit for a subject."""
    points: tuple[SummaryPoint, ...] = ()
    """Shown in place of the line diff."""
    omitted: int = 0
    """Points that were left out to bound the cost."""
    details: dict[str, Any] = field(default_factory=dict)
    """The same for programs: the `details` of a webhook body."""


MAX_POINTS = 100
MAX_POINT_LENGTH = 300
MAX_HEADLINE_LENGTH = 120


def short(text: str, limit: int = MAX_POINT_LENGTH) -> str:
    """Return the text as one line of at most `limit` characters."""
    line = " ".join(text[: 2 * limit].split())
    return line if len(line) <= limit and len(text) <= 2 * limit else line[: limit - 1].rstrip() + "…"


def before_and_after(old: str, new: str, limit: int = 100) -> str:
    """Write `old → new`. Long values are cut just before they differ, so that the change shows."""
    if max(len(old), len(new)) > limit and (start := shared_length(old, new) - limit // 4) > 0:
        old, new = f"…{old[start:]}", f"…{new[start:]}"
    return f"{short(old, limit)} → {short(new, limit)}"
