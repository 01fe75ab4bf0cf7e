"""Weigh an edit by how much a reader is likely to care, so that the weightiest can lead a subject."""

from collections import Counter

from rapidfuzz.fuzz import ratio

from pagebell_content.diff.compare import UNSPACED
from pagebell_content.lazy_regex import lazy_regex
from pagebell_content.protected import protected_kind
from pagebell_content.word_sets import names

PUNCTUATION, ROUTINE, WORDING, NEW_TEXT, FIGURE, PRICE_OR_STOCK = range(6)

_LABEL_LENGTH = 100
_SENTENCE_WORDS = 6
_MISSPELT = 80
"""Two words are spellings of one if they are this many percent alike."""
_TOKEN = lazy_regex(rf"\d+(?:[.,:]\d+)*|[{UNSPACED}]|[^\W\d{UNSPACED}]+")
_YEAR = lazy_regex(r"(?<!\d)20\d\d(?!\d)")
_DEADLINE = lazy_regex(r"(?i)deadline|\b(?:due|until|closes?|opens?|ends?|starts?|bis|hasta)\b|frist|limite")
_ROUTINE = lazy_regex(
    r"(?i)©|\b(?:copyright|updated?|revised|modified|reviewed|generated|ago|views?|visitors?|likes?|comments?"
    r"|followers?|aktualisiert|aufrufe|besucher|mise? à jour|vues|actualiza\w+|visitas)\b"
)
_REVERSALS = names(
    """no not never cannot without closed cancelled canceled postponed suspended nicht kein keine ohne
    geschlossen abgesagt pas non sans fermé annulé nunca sin cerrado cancelado não niet geen nie не нет"""
)


def edit_weight(old: str, new: str) -> int:
    """Return one of the weights above. Either text may be empty."""
    before, after = (Counter(_TOKEN.findall(text.casefold())) for text in (old, new))
    gone, come = list((before - after).elements()), list((after - before).elements())
    if not (changed := gone + come):
        return PUNCTUATION
    has_figure = any(word[0].isdecimal() for word in changed)
    is_label = max(len(old), len(new)) < _LABEL_LENGTH
    kinds = {protected_kind(text) for text in (old, new)} if is_label else {None}
    if kinds != {None} and (has_figure or len(kinds) > 1 or len(changed) < _SENTENCE_WORDS):
        return PRICE_OR_STOCK
    # The date of a revision changes with every edit, but does not say what the news is.
    is_dated = _YEAR.search(old) and _YEAR.search(new) and not _DEADLINE.search(new)
    if is_label and has_figure and (is_dated or _ROUTINE.search(old)):
        return ROUTINE
    if (has_figure and old and new) or (len(changed) < _SENTENCE_WORDS and _REVERSALS.intersection(changed)):
        return FIGURE
    if len(changed) >= _SENTENCE_WORDS:
        return NEW_TEXT
    return ROUTINE if ratio("".join(gone), "".join(come)) >= _MISSPELT else WORDING
