import random

import pytest

from pagebell_content.diff.compare import diff_lines, diff_words


def marked(old, new):
    spans = diff_words(old, new)
    assert "".join(span.text for span in spans if span.kind != "added") == old
    assert "".join(span.text for span in spans if span.kind != "removed") == new
    return [span.text for span in spans if span.kind != "same"]


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("今天有票", "今天无票", ["有", "无"]),
        ("ラーメンあり", "ラーメンなし", ["あり", "なし"]),
        ("𠮷野家", "𠮟野家", ["𠮷", "𠮟"]),
        ("오늘 재고 있음", "오늘 재고 없음", ["있음", "없음"]),
        ("วันนี้มีสินค้า", "วันนั้นมีสินค้า", ["นี้", "นั้น"]),
        ("आज किताब है", "आज किताबें है", ["किताब", "किताबें"]),
        ("ok 👍🏻", "ok 👍🏿", ["👍🏻", "👍🏿"]),
    ],
)
def test_each_script_has_its_unit(old, new, changes):
    assert marked(old, new) == changes


@pytest.mark.parametrize("inserted", [1, 600])
def test_edits_among_repeated_lines_stay_small(inserted):
    old = random.Random(0).choices("abcdefghij", k=60_000)
    new = old.copy()
    for at in (55_000, 30_000, 5_000):
        new[at : at + 1] = ["new"] * inserted
    diff = diff_lines("\n".join(old), "\n".join(new))
    assert (len(diff.added), len(diff.removed)) == (3 * inserted, 3)
    assert [line for block in diff.blocks for line in block.new] == new


def test_a_huge_line_without_spaces_goes_by_character():
    text = "".join(random.Random(0).choices([chr(0x4E00 + n) for n in range(500)], k=100_000))
    assert marked(f"{text}有{text}{text}", f"{text}无{text}改{text}") == ["有", "无", "改"]


def test_a_huge_line_still_goes_by_word():
    text = " ".join(random.Random(0).choices(["ferry", "noon", "tide", "quay"], k=20_000))
    old, new = (
        f"{text} {price} {text} {word} {text}" for price, word in (("19.99", "cat"), ("19.49", "car"))
    )
    assert marked(old, new) == ["19.99", "19.49", "cat", "car"]


@pytest.mark.parametrize("seed", range(5))
def test_no_text_is_lost_where_the_windows_lose_their_way(seed):
    draw = random.Random(seed)
    pieces = ["".join(draw.choices("ab \n", k=draw.choice([5, 900, 9_000]))) for _ in range(12)]
    assert marked(*("".join(draw.choices(pieces, k=15)) for _ in range(2)))
