"""Summarise what happened between two texts of one task. These functions are pure, and never raise."""

from pagebell_content.price.quote import parse_quote
from pagebell_content.summary.items import item_keys, summarise_items
from pagebell_content.summary.json import summarise_json
from pagebell_content.summary.model import ChangeSummary
from pagebell_content.summary.price import summarise_price


def summarise(kind: str, previous: str, current: str) -> ChangeSummary | None:
    """Return the summary for this kind of text, or None where a line diff says it best."""
    if previous == current:
        return None
    return {"price": summarise_price, "items": summarise_items}.get(kind, summarise_json)(previous, current)


def is_cosmetic(kind: str, previous: str, current: str) -> bool:
    """Tell whether the texts differ only in what the task does not watch: the name of a product."""
    old, new = (parse_quote(text) if kind == "price" else None for text in (previous, current))
    return bool(old and new and old.name != new.name and (old.price, old.stock) == (new.price, new.stock))


def identities(kind: str, text: str) -> list[str]:
    """Return what the rule `lines` counts. In a list these are the keys, so an edited item is not new."""
    return item_keys(text) if kind == "items" else text.split("\n")
