"""Pick the parameters that may carry a session or a click's source under a name that proves nothing.

`sid` may as well number a story, and `ref` name a branch. Only the pages with and without one can tell.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from msgspec import Struct

from pagebell_content.discovery.addresses import split_url
from pagebell_content.selectors.links import without_parameters

MAX_SUSPECTS = 5
MANY_PATHS = 3

_DOUBTFUL_NAME = re.compile(
    r"_*(?:s|sid|\w*sess\w*|\w*token|ref|referr?er|source|src|from|via|campaign|cmp|cid|aff\w*|track\w*"
    r"|t|ts|timestamp|cb|nocache|cache\w*|rand\w*|rnd)",
    re.I,
)
_DEFAULTS = ("", "0", "1")
_TOKEN = re.compile(r"(?=.*\d)[\w.-]{6,}")


class SuspectParameter(Struct, frozen=True):
    name: str
    links: tuple[str, ...]
    """Links that have it, with two values if there are two: one of them may be the default."""
    is_likely: bool
    """Its name or its use on many paths speaks for it too. Otherwise it may be an id that a script reads."""


def suspect_parameters(links: Iterable[str]) -> list[SuspectParameter]:
    examples: defaultdict[str, dict[str, str]] = defaultdict(dict)
    paths: defaultdict[str, set[str]] = defaultdict(set)
    for link in links:
        if "?" in link:
            _, path, query = split_url(link)
            for name, _, value in (each.partition("=") for each in query.split("&")):
                if value not in _DEFAULTS and (_DOUBTFUL_NAME.fullmatch(name) or _TOKEN.fullmatch(value)):
                    examples[name].setdefault(value, link)
                    paths[name].add(path)
    return [
        SuspectParameter(
            name,
            tuple(examples[name].values())[:2],
            bool(_DOUBTFUL_NAME.fullmatch(name)) or len(paths[name]) >= MANY_PATHS,
        )
        for name in sorted(examples, key=lambda name: -len(paths[name]))[:MAX_SUSPECTS]
    ]


def without_names(links: Iterable[str], names: Collection[str]) -> list[str]:
    unwanted = re.compile(f"(?:{'|'.join(map(re.escape, names))})=.*")
    return list(dict.fromkeys(without_parameters(link, unwanted) if "?" in link else link for link in links))
