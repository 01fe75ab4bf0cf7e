"""Find a line of a page's text among the texts of its tree, and the other way round."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

MAX_OCCURRENCES = 1000


class JoinedTexts:
    """A sequence of texts as one string, without the spaces and the marks that only the writer adds."""

    def __init__(self, texts: Sequence[str]) -> None:
        bare = "\n".join(texts).replace(" ", "").replace("|", "").replace("~", "").split("\n")
        self._starts = [0, *accumulate(map(len, bare))]
        self._joined = "".join(bare)

    def places_in(self, other: "JoinedTexts", index: int) -> list[int]:
        """Return the indexes of the other's texts that spell this one, or none where that is in doubt.

        Its third occurrence here is the third one there, provided that both have it equally often.
        """
        start, end = self._starts[index : index + 2]
        own, found = (each._occurrences(self._joined[start:end]) for each in (self, other))
        if start == end or not len(own) == len(found) < MAX_OCCURRENCES:
            return []
        at = found[own.index(start)]
        first, last = (bisect_right(other._starts, offset) - 1 for offset in (at, at + end - start - 1))
        # A text that is only a mark, such as the bar between two links, may belong to either line.
        bounds = other._starts[max(first - 1, 0) : first + 1], other._starts[last + 1 : last + 3]
        return [] if any(len(set(each)) < len(each) for each in bounds) else list(range(first, last + 1))

    def _occurrences(self, text: str) -> list[int]:
        found: list[int] = []
        at = -1
        while len(found) < MAX_OCCURRENCES and (at := self._joined.find(text, at + 1)) >= 0:
            found.append(at)
        return found
