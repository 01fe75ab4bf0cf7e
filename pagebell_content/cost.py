"""Tell which pages may keep a parser busy for long, in a call that only the end of its process can stop."""

import math
import re
from functools import lru_cache

from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.formats.html_limits import count_tags
from pagebell_content.formats.readers import has_slow_format, sniff
from pagebell_content.limits import MAX_HTML_DEPTH
from pagebell_content.options import AUTOMATIC, ExtractOptions
from pagebell_content.page import Page
from pagebell_content.patterns import pattern_in
from pagebell_content.selectors.parsing import parse_selector

HEAVY_PAGE_BYTES = 1024 * 1024
HEAVY_DATA_BYTES = 256 * 1024
"""The limit for formats other than HTML, whose parser gives up in place unless its input is ordinary."""
MAX_OPEN_TAGS = 1500
"""The HTML parser's work grows with the square of the tags that are open at once."""
FEW_TAGS = 4000
"""So few take it about 20 ms even if all are open, which spares most pages a second count."""
MAX_SELECTING_SECONDS = 0.5
"""The selectors run in place only if they should end within this time, however the page is nested."""
SECONDS_A_STEP = 8e-9
"""lexbor takes this long to step to an ancestor or a sibling, and a tenth of it to compare a character."""

_ATTRIBUTE_TEST = re.compile(
    r"""\[(?:[^\]"'\\]|\\.|"(?:[^"\\]|\\.|(?!))*+"|'(?:[^'\\]|\\.|(?!))*+'|(?!))*+\]"""
)
_AMONG_MATCHES = re.compile(r":nth-[\w-]*+\([^()]*of")
_DESCENDANT_STEP = re.compile(r"(?<![\s>+,(])\s++(?![>+,)])")


def is_heavy(page: Page, options: ExtractOptions) -> bool:
    return (
        page.size > HEAVY_PAGE_BYTES
        or has_slow_format(page)
        or any(is_heavy(each, options) for each in page.following)
        or (options.items == AUTOMATIC and page.main_list is None)
        or _may_select_slowly(page.body, _selectors(options, page))
        or _leaves_many_tags_open(page.body)
        or (page.size > HEAVY_DATA_BYTES and not _is_modest_html(page))
    )


def _is_modest_html(page: Page) -> bool:
    if "html" not in page.content_type.lower() or count_tags(page.body) > MAX_HTML_DEPTH:
        return False
    try:
        return sniff(page).name == "html"
    except CheckError:
        return False


def _leaves_many_tags_open(body: bytes) -> bool:
    return (tags := count_tags(body)) > FEW_TAGS and tags - 2 * body.count(b"</") > MAX_OPEN_TAGS


def _may_select_slowly(body: bytes, selectors: list[str]) -> bool:
    """Add up the worst case, in which each walk from an element passes all the others."""
    walks, comparisons = sum(map(_walks_of, selectors)), sum(map(len, selectors)) * len(body)
    steps = MAX_SELECTING_SECONDS / SECONDS_A_STEP - comparisons / 10
    if walks == math.inf or steps < 0:
        return True
    # Most pages are settled without counting their closing tags.
    tags = count_tags(body) if walks else 0
    return walks * tags**2 > steps and walks * (tags - body.count(b"</")) ** 2 > steps


def _selectors(options: ExtractOptions, page: Page) -> list[str]:
    more = (
        page.main_list if options.items == AUTOMATIC else options.items,
        options.item_key,
        options.next_page,
        options.price.stock if options.price else None,
    )
    fields = (written for _, written in options.item_fields if not pattern_in(written))
    return [*options.selectors, *options.remove, *filter(None, more), *fields]


@lru_cache(4096)
def _walks_of(written: str) -> float:
    """Count the walks over ancestors or siblings that an element may cost. Nested ones have no bound."""
    try:
        selector = parse_selector(written)
    except InvalidInputError:
        return 0  # Extraction names it at once.
    query = _ATTRIBUTE_TEST.sub("[]", selector.query).lower()
    if (
        selector.language != "css"
        or selector.needles
        or "~" in query
        or ":has(" in query
        or "-of-type" in query
        or _AMONG_MATCHES.search(query)
    ):
        return math.inf
    # lexbor backtracks, so each descendant step multiplies its work by the page's depth:
    # `x div div div div` takes seconds on 150 nested elements.
    chains = [query] if "(" in query else query.split(",")
    walks = query.count(":nth-")
    for chain in map(str.strip, chains):
        if (descendant_steps := len(_DESCENDANT_STEP.findall(chain))) > 1:
            return math.inf
        walks += descendant_steps * (1 + sum(map(chain.count, ">+,")))
    return walks
