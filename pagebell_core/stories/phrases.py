"""The limits and the wording that all stories share."""

from pagebell_core.text.windows import shared_length

MAX_POINTS = 100
MAX_POINT_LENGTH = 300
MAX_HEADLINE_LENGTH = 120


def short(text: str, limit: int = MAX_POINT_LENGTH) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: 2 * limit].split())
    return line if len(line) <= limit and len(text) <= 2 * limit else line[: limit - 1].rstrip() + "…"


def before_and_after(old: str, new: str, limit: int = 100) -> str:
    """Long values are cut just before they part, or both sides would show the same beginning."""
    if max(len(old), len(new)) > limit and (start := shared_length(old, new) - limit // 4) > 0:
        old, new = f"…{old[start:]}", f"…{new[start:]}"
    return f"{short(old, limit)} → {short(new, limit)}"
