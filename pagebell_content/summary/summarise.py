"""Summarise what happened between two texts of one task. These functions are pure, and never raise."""

from pagebell_content.summary.items import item_keys, summarise_items
from pagebell_content.summary.json import summarise_json
from pagebell_content.summary.model import ChangeSummary
from pagebell_content.summary.price import only_renamed, summarise_price

__all__ = ["identities", "is_cosmetic", "summarise"]


def summarise(kind: str, previous: str, current: str) -> ChangeSummary | None:
    """Return the summary for this kind of text, or None where a line diff says it best."""
    if previous == current:
        return None
    return {"price": summarise_price, "items": summarise_items}.get(kind, summarise_json)(previous, current)


def is_cosmetic(kind: str, previous: str, current: str) -> bool:
    """Whether the texts differ only in what the task does not watch: the name of a product."""
    return kind == "price" and only_renamed(previous, current)


def identities(kind: str, text: str) -> list[str]:
    """Return what the rule `lines` counts. In a list these are the keys, so an edited item is not new."""
    return item_keys(text) if kind == "items" else text.split("\n")
