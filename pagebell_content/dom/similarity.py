"""Judge whether one text could be a later value of another."""

import re
from enum import IntEnum

from rapidfuzz.fuzz import ratio

_NUMBER = re.compile(r"[-+−]?\d(?:[\d.,'’]|\s(?=[\d.,]))*")
_WORD = re.compile(r"[^\W\d_]+")


class Similarity(IntEnum):
    NONE = 0
    KIND = 1
    """Both are words, of a similar length."""
    SHAPE = 2
    """Only the numbers differ, or a long text is lightly edited."""
    SAME = 3


def shape(text: str) -> str:
    """Reduce a text to its form: `$1,249.00` and `$ 99` have one shape, and so have `Price:` and `PRICE`."""
    return "".join(_NUMBER.sub("0", text).casefold().split()).rstrip(":")


def similarity(old: str, new: str) -> Similarity:
    if old.replace(" ", "") == new.replace(" ", ""):
        return Similarity.SAME
    if not old or not new:
        return Similarity.NONE
    if shape(old) == shape(new):
        return Similarity.SHAPE
    if _is_figure(old) or _is_figure(new):
        return Similarity.NONE
    if len(old) > 40 and ratio(old, new) > 75:
        return Similarity.SHAPE
    return Similarity.KIND if len(old) < 4 * len(new) and len(new) < 4 * len(old) else Similarity.NONE


def _is_figure(text: str) -> bool:
    """Return whether the text is a number with at most a unit."""
    return bool(_NUMBER.search(text)) and sum(map(len, _WORD.findall(text))) <= 4
