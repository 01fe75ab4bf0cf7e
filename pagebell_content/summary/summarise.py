"""What happened between two texts of one task. Pure functions that never raise."""

from pagebell_content.summary.items import item_keys, tell_items
from pagebell_content.summary.json import tell_json
from pagebell_content.summary.model import Story
from pagebell_content.summary.price import only_renamed, tell_price

__all__ = ["identities", "is_cosmetic", "tell"]


def tell(kind: str, previous: str, current: str) -> Story | None:
    """None where a line diff says it best."""
    if previous == current:
        return None
    return {"price": tell_price, "items": tell_items}.get(kind, tell_json)(previous, current)


def is_cosmetic(kind: str, previous: str, current: str) -> bool:
    """Whether the texts differ only in what the task does not watch: the name of a product."""
    return kind == "price" and only_renamed(previous, current)


def identities(kind: str, text: str) -> list[str]:
    """What the rule `lines` counts: the keys of a list's items, so that an edited item is not a new one."""
    return item_keys(text) if kind == "items" else text.split("\n")
