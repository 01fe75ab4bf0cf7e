"""Sets of names and of words, written as running text."""

import re
from functools import lru_cache

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""The scripts that put no space between words."""
# Case does not matter to these, and ignoring it makes such a wide class several times slower to compile.
START = rf"(?-i:(?<![^\W{UNSPACED}]))"
END = rf"(?-i:(?![^\W{UNSPACED}]))"


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=4096)
def words(text: str) -> str:
    """Split a name into lower-case words: `requestId`, `request_id` and `Request-ID` give `request id`."""
    return _CAMEL.sub(" ", text).lower().replace("_", " ").replace("-", " ")


def _is_unspaced(character: str) -> bool:
    return any(first <= character <= last for first, last in zip(UNSPACED[::3], UNSPACED[2::3], strict=True))


def either(listing: str) -> str:
    """Join alternatives that white space separates into one expression. `~` is a space inside one."""
    entries = sorted(listing.replace("~", "\0").split(), key=len, reverse=True)
    wide = [entry for entry in entries if _is_unspaced(entry[0])]
    spaced = "|".join(entry for entry in entries if entry not in wide)
    return "(?:" + "|".join([f"{START}(?:{spaced}){END}", *wide]).replace("\0", " ") + ")"
