"""Whether one text could be a later value of another."""

import re
from enum import IntEnum

from rapidfuzz.fuzz import ratio

_NUMBER = re.compile(r"[-+−]?\d(?:[\d.,'’]|\s(?=[\d.,]))*")
_WORD = re.compile(r"[^\W\d_]+")


class Likeness(IntEnum):
    NONE = 0
    KIND = 1
    """Words in place of words."""
    SHAPE = 2
    """Other numbers in the same frame, or a light edit."""
    SAME = 3


def shape(text: str) -> str:
    """`$1,249.00` and `$ 99` have one shape. So have `Price:` and `PRICE`."""
    return "".join(_NUMBER.sub("0", text).casefold().split()).rstrip(":")


def likeness(old: str, new: str) -> Likeness:
    if old.replace(" ", "") == new.replace(" ", ""):
        return Likeness.SAME
    if not old or not new:
        return Likeness.NONE
    if shape(old) == shape(new):
        return Likeness.SHAPE
    if _is_figure(old) or _is_figure(new):
        return Likeness.NONE
    if len(old) > 40 and ratio(old, new) > 75:
        return Likeness.SHAPE
    return Likeness.KIND if len(old) < 4 * len(new) and len(new) < 4 * len(old) else Likeness.NONE


def _is_figure(text: str) -> bool:
    """A number with at most a unit."""
    return bool(_NUMBER.search(text)) and sum(map(len, _WORD.findall(text))) <= 4
