"""Tell a series of pages that never ends, such as a calendar, from one that is merely long.

Addresses cannot tell: chapter 2 follows chapter 1 as February follows January. But a server that makes pages
up also answers for an address far beyond any real one, and links onward from there. That answer is the
series' blank page. A page that says no more than the blank one is where the real pages have ended.
"""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct

from pagebell_content.discovery.addresses import split_url
from pagebell_content.discovery.links import words_in
from pagebell_content.lazy_regex import lazy_regex

FAR_NUMBER = 987654321
FAR_STEPS = 600
"""As many months or days are beyond any real calendar, and still make a valid date."""
YEARS_AHEAD = 9
FAR_PAST_YEAR = 1971
DATE_WORDS = 4
"""A dated page may name so many months and weekdays that the blank one does not, in whatever language."""
FOLLOWED_YEARS = range(-2, 2)
"""An endless calendar is followed only in these years, counted from the present one."""
DEEP_PATH = 5

_MONTH = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?"
_MONTH += "|oct(?:ober)?|(?:nov|dec)(?:ember)?"
_VARIABLE = lazy_regex(rf"(?<![^\W_])(?:[\da-f-]{{16,}}|[^\W_]*\d[^\W_]*|{_MONTH})(?![^\W_])", re.I)
_YEAR = lazy_regex(r"(?<![\d%])(?:19|20)\d\d(?=(?:\d\d){0,2}(?!\d))")
_DATE = lazy_regex(
    rf"(?<!\d)(?:19|20)\d\d[-/_.](?:W?\d\d?(?!\d)|{_MONTH})|(?:(?<!\d)\d\d?|{_MONTH})[-_.](?:19|20)\d\d(?!\d)"
    r"|(?<!\d)(?:19|20)\d\d(?:0\d|1[0-2])[0-3]\d(?!\d)",
    re.I,
)
_CALENDAR = lazy_regex(r"(?<![a-z])(?:[ck]alend|agenda|(?:cal|date|day|week|month|year|y|ym)(?![a-z]))", re.I)
_PIECES = lazy_regex(r"([/?&=])")
_ESCAPE = lazy_regex(r"%[\dA-F]{2}")
_NUMBER = lazy_regex(r"\d{1,18}")


class SeriesProbe(Struct, frozen=True):
    """A made-up address of a series."""

    url: str
    direction: Literal["up", "down", "any", "deeper"]
    """Where the links of its page must lead, for the series to count as endless."""

    def leads_on(self, links: Iterable[str], known: Collection[str]) -> bool:
        """Tell whether the made-up page's links go on, to addresses that a real page has not `known`."""
        fresh = [each for each in links if each != self.url and each not in known]
        if self.direction == "deeper":
            folder = self.url[: self.url.rindex(str(FAR_NUMBER))] + f"{FAR_NUMBER}/"
            return any(each.startswith(folder) for each in fresh)
        shape, own = shape_of(self.url), _numbers(self.url)
        others = [_numbers(each) for each in fresh if shape_of(each) == shape]
        if self.direction == "any":
            return bool(others)
        return any(each >= own if self.direction == "up" else each <= own for each in others)


class Series(Struct, frozen=True):
    name: str
    probes: tuple[SeriesProbe, ...]
    is_dated: bool = False
    is_nested: bool = False

    @property
    def is_random(self) -> bool:
        """Whether its addresses are tokens, so that no link to one of its blank pages comes twice."""
        return not self.is_dated and self.probes[0].direction == "any"


class BlankPage(Struct, frozen=True):
    """What the server makes up for an address of an endless series."""

    links: frozenset[str]
    words: frozenset[str]


def shape_of(url: str) -> str:
    """Return what the addresses of one series share: the path without its numbers, and the query's names."""
    _, path, query = split_url(url)
    names = sorted({_VARIABLE.sub("#", each.partition("=")[0]) for each in query.split("&") if each})
    return _VARIABLE.sub("#", _ESCAPE.sub(_as_letters, path)) + "?" * bool(names) + "&".join(names)


def _as_letters(escape: re.Match[str]) -> str:
    return escape[0].translate(_DIGITS_AS_LETTERS) + "%"


_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def series_in(url: str, links: Collection[str], own_segments: int, year: int) -> list[Series]:
    """Return the series that the page at `url` continues: by a link like its own address, or one below it."""
    found = []
    shape = shape_of(url)
    if "#" in shape or "?" in shape:
        siblings = (each for each in links if each != url and shape_of(each) == shape)
        if sibling := next(siblings, None):
            found.append(_sibling_series(shape, url, sibling, year))
    folder = url.partition("?")[0].rpartition("/")[0] + "/"
    passed = shape_of(folder).split("/")[1 + own_segments : -1]
    for link in links if passed else ():
        segment, slash, rest = link.removeprefix(folder).partition("/")
        if (
            slash
            and link.startswith(folder)
            and (len(passed) >= DEEP_PATH or _VARIABLE.sub("#", segment) in passed)
        ):
            probe = SeriesProbe(f"{folder}{FAR_NUMBER}/{rest}", "deeper")
            return [*found, Series(f"below {shape_of(folder)}", (probe,), is_nested=True)]
    return found


def _sibling_series(shape: str, url: str, sibling: str, year: int) -> Series:
    start = sibling.index("/", len("https://"))
    origin, rest = sibling[:start], sibling[start:]
    if _year_of(sibling):
        ahead, past = (origin + _YEAR.sub(str(far), rest) for far in (year + YEARS_AHEAD, FAR_PAST_YEAR))
        return Series(f"dated {shape}", (SeriesProbe(ahead, "up"), SeriesProbe(past, "down")), is_dated=True)
    pieces = _PIECES.split(rest)
    own = _PIECES.split(url[start:]) + [""] * len(pieces)
    differing = [new for new, old in zip(pieces, own, strict=False) if new != old]
    counts = all(len(_NUMBER.findall(each)) == 1 and not _is_token(each) for each in differing)
    is_calendar = _CALENDAR.search(rest) is not None

    def probe(far: int) -> SeriesProbe:
        moved = (new if new == old else _moved(new, far) for new, old in zip(pieces, own, strict=False))
        return SeriesProbe(origin + "".join(moved), "up" if counts else "any")

    probes = (probe(FAR_NUMBER), probe(FAR_STEPS)) if is_calendar else (probe(FAR_NUMBER),)
    return Series(shape, probes, is_dated=is_calendar)


def _is_token(piece: str) -> bool:
    return re.fullmatch(r"(?=.*[a-f])[\da-f-]{6,}", piece, re.I) is not None


def _moved(piece: str, far: int) -> str:
    if _is_token(piece):
        return piece.translate(str.maketrans("0123456789abcdef", "123456789abcdef0"))
    moved = re.sub(r"(%[\dA-F]{2})|\d+", lambda found: found[1] or str(far), piece)
    return moved if moved != piece else f"{piece}{far}"


def _numbers(url: str) -> list[int]:
    """Return the numbers of an address, with its year first."""
    return [_year_of(url), *map(int, _NUMBER.findall("?".join(split_url(url)[1:])))]


def _year_of(url: str) -> int:
    """Return the year of the date in an address, or 0. A number by itself may as well count pages."""
    rest = "?".join(split_url(url)[1:])
    found = _YEAR.search(rest)
    return int(found[0]) if found and (_DATE.search(rest) or _CALENDAR.search(rest)) else 0


def is_blank(
    url: str, links: Collection[str], words: frozenset[str], series: Series, blank: BlankPage
) -> bool:
    """Tell whether a page of an endless series has no more words or kinds of links than its blank page."""
    if len(words - blank.words - words_in(url)) > DATE_WORDS * series.is_dated:
        return False
    return series.is_nested or set(map(shape_of, links)) <= set(map(shape_of, blank.links))


def in_followed_years(links: Iterable[str], blank: BlankPage, year: int) -> list[str]:
    """Leave out the links that an endless calendar makes to distant years."""
    shapes = set(map(shape_of, blank.links))
    return [
        each
        for each in links
        if shape_of(each) not in shapes or (_year_of(each) or year) - year in FOLLOWED_YEARS
    ]
