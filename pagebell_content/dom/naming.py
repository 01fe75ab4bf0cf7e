"""Read the ids and classes in markup: which of them a person wrote, and what they mean."""

import re
from collections.abc import Mapping
from functools import lru_cache

from pagebell_content.word_sets import names

IDENTIFYING = ("itemprop", "data-testid", "data-test", "data-qa", "data-field", "property", "name")
"""Attributes that say what an element is, not how it looks."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_GENERATED = re.compile(
    r"^(?:css|sc|jsx|svelte|emotion|ng|astro)-|^[_:]|\d[a-zA-Z]|[a-zA-Z]\d{2}|\d{3}|[a-zA-Z]{2}\d"
    r"|[A-Z]{2}[a-z]|[a-z][A-Z]{2}|[a-z][A-Z][a-z]?(?![a-z])|(?i:[bcdfghjklmnpqrstvwxz]{5})"
)
_UTILITY = re.compile(
    r"^(?:[mp][trblxy]?|[wh]|col|gap|text|font|bg|d|flex|grid|items|justify|border|rounded)-|[:\[/]"
    r"|^(?:flex|grid|block|row|col|clearfix|bold|relative)$"
)
_STATES = names("active selected current odd even first last up down in out ok red green open closed on off")
STRUCK_WORDS = names("old was struck strike strikethrough through compare previous rrp msrp crossed")


@lru_cache(maxsize=4096)
def words(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORD.findall(name[:500]))


def is_stable_name(name: str) -> bool:
    """Return False for a name that a build tool made up, that only styles, or that goes with a state."""
    if not 1 < len(name) <= 40:
        return False
    # Real words in camel case have vowels; the pieces of a hash seldom do.
    if not name.islower() and not all(len(word) > 2 and set(word) & set("aeiouy") for word in words(name)):
        return False
    return not (_GENERATED.search(name) or _UTILITY.search(name) or words(name) & _STATES)


def name_words(attributes: Mapping[str, str]) -> frozenset[str]:
    """Return the words in an element's names, so that `price` is found in `Price_value__x3Fq9`."""
    found = words(" ".join(attributes.get(name, "") for name in ("id", "class", *IDENTIFYING)))
    return frozenset(word for word in found if len(word) > 3)


def is_struck(tag: str, attributes: Mapping[str, str]) -> bool:
    if tag in ("del", "s", "strike") or "line-through" in attributes.get("style", ""):
        return True
    # On a large block, such a word says nothing about each price in it.
    return tag not in ("html", "body", "main") and bool(words(attributes.get("class", "")) & STRUCK_WORDS)
