"""Recognise by their addresses alone the links that lead on without end."""

from collections import Counter, defaultdict

from msgspec import Struct, field

from pagebell_content.discovery.addresses import split_url
from pagebell_content.word_sets import names

MAX_SEGMENTS = 20
MAX_PARAMETERS = 10
MAX_REPEATS = 3
"""A segment or a parameter may occur so often in one address, though not so often in a row."""
FREE_COMBINATIONS = 20

_NOT_FACETS = names("page p pg paged pagenum start offset lang language locale hl")


def repeats_itself(url: str, own_segments: int = 0) -> bool:
    """Tell whether an address has grown by repetition, as it does where any path or query gets a page."""
    _, path, query = split_url(url)
    segments = path.rstrip("/").split("/")[1 + own_segments :]
    parameters = [each.partition("=")[0] for each in query.split("&") if each]
    if len(segments) > MAX_SEGMENTS or len(parameters) > MAX_PARAMETERS:
        return True
    # Numbers repeat in earnest, as in section 1/1/1 or on the date 11/11/11.
    words = [each for each in segments if not each.isdecimal()]
    if any(max(Counter(parts).values(), default=0) > MAX_REPEATS for parts in (words, parameters)):
        return True
    return any(
        words[start : start + size] * MAX_REPEATS == words[start : start + size * MAX_REPEATS]
        for size in range(1, len(words) // MAX_REPEATS + 1)
        for start in range(len(words) - size * MAX_REPEATS + 1)
    )


class _PathQueries(Struct):
    values: set[str] = field(default_factory=set)
    forms: set[frozenset[str]] = field(default_factory=set)
    """The sets of names that the queries have."""
    combinations: int = 0


class FacetCounter:
    """Lets the queries of one path grow with the number of their values, and not with the values' product.

    A query that names a page brings a value of its own, such as an id. Filters only combine known values.
    """

    def __init__(self) -> None:
        self._paths: defaultdict[str, _PathQueries] = defaultdict(_PathQueries)

    def count(self, url: str) -> None:
        path, values = _facets_of(url)
        if values:
            seen = self._paths[path]
            seen.combinations += _is_combination(values, seen)
            seen.values |= values
            seen.forms.add(frozenset(each.partition("=")[0] for each in values))

    def refuses(self, url: str) -> bool:
        path, values = _facets_of(url)
        seen = self._paths.get(path)
        if seen is None or not _is_combination(values, seen):
            return False
        return seen.combinations >= max(FREE_COMBINATIONS, len(seen.values))


def _facets_of(url: str) -> tuple[str, set[str]]:
    """Return the path and each `name=value` of the query. A value with commas is several."""
    _, path, query = split_url(url)
    pairs = (each.replace("%2C", ",").partition("=") for each in query.split("&") if each)
    return path, {
        f"{name}={value}"
        for name, _, values in pairs
        if name.lower() not in _NOT_FACETS
        for value in values.split(",")
    }


def _is_combination(values: set[str], seen: _PathQueries) -> bool:
    # Two parameters that always come together are coordinates, such as a book and its chapter.
    return len(values) > (1 if len(seen.forms) > 2 else 2) and values <= seen.values
