import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagebell_content.summary.summarise import identities, is_cosmetic, summarise

IN, OUT = "\nAvailability: in stock", "\nAvailability: out of stock"


@pytest.mark.parametrize(
    ("old", "new", "headline"),
    [
        ("249.00 USD", "199.00 USD", "249.00 → 199.00 USD (−20%)"),
        ("100.00", "102.50", "100.00 → 102.50 (+2.5%)"),
        ("1000.00", "999.99", "1000.00 → 999.99"),
        ("0.00 EUR", "5.00 EUR", "0.00 → 5.00 EUR"),
        ("9.00 USD", "8.00 EUR", "9.00 USD → 8.00 EUR"),
        ("10.00 to 20.00", "5.00 to 20.00", "10.00 to 20.00 → 5.00 to 20.00 (lowest −50%)"),
        (f"9.00 USD{OUT}", f"9.00 USD{IN}", "back in stock"),
        (f"none{OUT}", f"9.00 USD{IN}", "back in stock at 9.00 USD"),
        (f"9.00 USD{IN}", f"none{OUT}", "out of stock"),
        (f"8.00{OUT}", f"4.00{OUT}", "8.00 → 4.00 (−50%), still out of stock"),
        (f"8.00{OUT}", f"4.00{IN}", "8.00 → 4.00 (−50%), back in stock"),
    ],
)
def test_price_headlines(old, new, headline):
    assert summarise("price", f"Price: {old}", f"Price: {new}").headline == headline


def test_only_a_new_name_is_cosmetic():
    old = "Price: 9.00\nProduct: Jug"
    assert is_cosmetic("price", old, "Price: 9.00\nProduct: Milk jug")
    assert not is_cosmetic("price", old, "Price: 8.00\nProduct: Milk jug")
    assert not is_cosmetic("text", old, "Price: 9.00\nProduct: Milk jug")


@pytest.mark.parametrize(
    ("old", "new", "points"),
    [
        ({"stock": {"bolts": 4}}, {"stock": {"bolts": 5}}, ["changed stock.bolts: 4 → 5"]),
        ({"a b": 1, "c": 2}, {"a b": True}, ['changed ["a b"]: 1 → true', "removed c: 2"]),
        ([1, 2, 3], [0, 1, 2, 3], ["added [0]: 0"]),
        ([{"id": 1, "n": 1}, {"id": 2}], [{"id": 2}, {"id": 1, "n": 3}], ["changed [id=1].n: 1 → 3"]),
        ([{"id": 1, "n": 1}] * 2, [{"id": 1, "n": 1}, {"id": 1, "n": 2}], ["changed [1].n: 1 → 2"]),
        ({"t": "x" * 900 + "a"}, {"t": "x" * 900 + "b"}, [f'changed t: …{"x" * 25}a" → …{"x" * 25}b"']),
    ],
)
def test_json_paths(old, new, points):
    change_summary = summarise("text", json.dumps(old, indent=2), json.dumps(new, indent=2))
    assert [f"{point.kind} {point.text}" for point in change_summary.points] == points


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("text", "one", "two"),
        ("text", '{"a": 1.0}', '{"a": 1.00}'),
        ("text", "[" * 5_000 + "]" * 5_000, "[]"),
        ("price", "Price: 9.00", "HTTP status 404"),
        ("items", "a", "HTTP status 404"),
    ],
    ids=range(5),
)
def test_a_line_diff_says_it_best(kind, old, new):
    assert summarise(kind, old, new) is None


def test_items_added_changed_and_removed():
    change_summary = summarise(
        "items", "Baker · 10 € ⟦1⟧\nCook ⟦2⟧", "Baker · 12 € ⟦1⟧\nWaiter <https://x.test/w> ⟦3⟧"
    )
    assert change_summary.headline == "1 added: Waiter; 1 changed; 1 removed"
    assert [(point.kind, point.text, point.link) for point in change_summary.points] == [
        ("added", "Waiter", "https://x.test/w"),
        ("changed", "Baker: 10 € → 12 €", None),
        ("removed", "Cook", None),
    ]


def test_items_that_share_a_key_are_all_told():
    old, new = "a ⟦k⟧\nb ⟦k⟧", "b ⟦k⟧\nb ⟦k⟧\nc ⟦k⟧"
    assert summarise("items", old, new).details["counts"] == {"added": 1, "changed": 1, "removed": 0}
    assert len(set(identities("items", new)) - set(identities("items", old))) == 1


def test_a_flood_is_counted_and_cut():
    change_summary = summarise("items", "", "\n".join(f"item {n} {'x' * 500}" for n in range(1_000)))
    assert (len(change_summary.points), change_summary.omitted) == (100, 900)
    assert len(change_summary.headline) <= 120


VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(st.characters(), max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "name", "\n"]), inner),
    max_leaves=6,
)
TEXTS = VALUES.map(json.dumps) | st.text("a\n⟦⟧<>{}[] ·", max_size=12)


@settings(max_examples=60, deadline=None)
@given(st.sampled_from(["text", "price", "items"]), TEXTS, TEXTS)
def test_any_story_can_be_sent(kind, old, new):
    if change_summary := summarise(kind, old, new):
        lines = [change_summary.headline, *(point.text for point in change_summary.points)]
        assert all("\n" not in line for line in lines)
        assert json.dumps([lines, change_summary.details], ensure_ascii=False, allow_nan=False).encode()
