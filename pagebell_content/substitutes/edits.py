"""Recognise an ordinary edit from its two texts, which rules out a substitute without parsing a page."""

import re

from pagebell_content.substitutes.profile import MAX_TEXT, word_pairs

MAX_SHARE_KEPT = 0.35
"""A page that still has more of the baseline's content is the same page. Twice as much may be left of one
that has lost its title and its heading too."""
MIN_SELECTION = 1000
"""A shorter selection may be a part of the site's frame, which a substitute has too."""
MAX_LINES = 200

_NUMBER = re.compile(r"(?<!\d)(?![45]\d\d(?!\d))\d+")
"""Any number that cannot be the status of an error."""


def is_mere_edit(old: str, new: str, is_whole_page: bool) -> bool:
    """Return whether each line of the old text is still there, but for a few words or its numbers.

    Whichever lines are the content, the new page then keeps more of it than any substitute does.
    """
    if not old or not (is_whole_page or len(old) >= MIN_SELECTION) or len(new) > MAX_TEXT:
        return False
    before, after = set(old.split("\n")), new.split("\n")
    gone, come = before.difference(after), [line for line in after if line not in before]
    if len(gone) + len(come) > MAX_LINES:
        return False
    kept = word_pairs([_NUMBER.sub("0", line) for line in come])
    pairs_by_line = (word_pairs([_NUMBER.sub("0", line)]) for line in gone)
    return all(len(pairs & kept) > 2 * MAX_SHARE_KEPT * len(pairs) for pairs in pairs_by_line)
