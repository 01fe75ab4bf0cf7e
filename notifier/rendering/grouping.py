"""Find what many alerts of one digest have in common, so that it is told once."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

from msgspec import Struct

from pagebell_content.diff.compare import DiffSpan, diff_words
from pagebell_content.hashing import fingerprint
from pagebell_content.summary.passages import Passage

MANY = 3
"""What this many alerts have in common is told once."""
MAX_COMPARED = 2000
"""A longer passage is the same edit only where its whole lines are the same."""


class AlertGroup(Struct, frozen=True):
    """Alerts, by their position in the digest, and the keys that are told for them."""

    members: Sequence[int]
    keys: Collection[Hashable]


def edit_key(passage: Passage) -> str:
    """Name an edit by its changed words and their neighbours.

    The rest of a line may differ between pages, as in a title that ends in a version number. The neighbours
    count because a digest shows one page's edit for all, and two prices that both go from 5 to 6 are two
    pieces of news. A site's round compares edits more loosely, since it only looks for furniture.
    """
    old, new = "\n".join(passage.old), "\n".join(passage.new)
    if len(old) + len(new) > MAX_COMPARED:
        return fingerprint(old, new)
    spans = diff_words(old, new)
    return fingerprint([(span.kind, _near_the_edit(spans, index)) for index, span in enumerate(spans)])


def _near_the_edit(spans: Sequence[DiffSpan], index: int) -> list[str]:
    if spans[index].kind != "same":
        return [spans[index].text]
    words = spans[index].text.split()
    return words[: index > 0] + (words[-1:] if index < len(spans) - 1 else [])


def group_alerts(keys: Sequence[Collection[Hashable]]) -> list[AlertGroup]:
    """Group alerts, given the keys of each. The smaller a group, the earlier it comes.

    An alert stands alone with the keys that few others have, or if it has no keys at all. Keys that the same
    alerts share make one group.
    """
    holders: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, own in enumerate(keys):
        for key in own:
            holders[key].append(index)
    shared: defaultdict[tuple[int, ...], set[Hashable]] = defaultdict(set)
    for key, members in holders.items():
        if len(members) >= MANY:
            shared[tuple(members)].add(key)
    alone = [
        AlertGroup((index,), rare)
        for index, own in enumerate(keys)
        if (rare := {key for key in own if len(holders[key]) < MANY}) or not own
    ]
    return alone + [AlertGroup(each, shared[each]) for each in sorted(shared, key=lambda it: (len(it), it))]
