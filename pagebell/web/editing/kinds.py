"""What is watched: one choice in the form, and a few fields in the task."""

from msgspec import Struct, field

from pagebell.web.editing.controls import Flat


class WatchKind(Struct, frozen=True):
    label: str
    hint: str
    sets: Flat = field(default_factory=dict)
    control: str | None = None
    """One that only this kind has."""
    owns: tuple[str, ...] = ()
    """Fields that go when another kind is chosen."""


KINDS = {
    "text": WatchKind("Text", "Alerts when the text changes."),
    "price": WatchKind(
        "Price",
        "Alerts when the price or the stock changes. Pick the price only if it is not found by itself.",
        {("price",): True},
        owns=("price",),
    ),
    "list": WatchKind(
        "List",
        "Alerts when items come, go or change, in whatever order. Click one item.",
        control="items",
        owns=("items", "itemKey"),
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
        "detectWord",
        ("extra.detectMode", "extra.detectWord"),
    ),
}


def kind_of(flat: Flat) -> str:
    """Of a task that combines several, the first; the rest shows among the other fields."""
    found = {
        "list": bool(flat.get(("items",))),
        "price": _is_on(flat.get(("price",))),
        "picture": _is_on(flat.get(("visual",))),
        "word": flat.get(("extra", "detectMode")) in (2, "2"),
    }
    return next((kind for kind, holds in found.items() if holds), "text")


def _is_on(value: object) -> bool:
    return value is True or isinstance(value, dict)
