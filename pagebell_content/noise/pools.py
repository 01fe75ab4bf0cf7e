"""Lines that are drawn from a pool: they come, go and come back, as news and changes do not."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.noise import vocabulary
from pagebell_content.noise.proposal import Proposal, examples_of
from pagebell_content.noise.protected import may_matter
from pagebell_content.noise.samples import MIN_OTHER_TEXT, count_changes
from pagebell_content.noise.series import any_of, literal

MAX_POOLS = 10
MAX_POOL_LINES = 80
_BRIEF = 3

States = Sequence[Sequence[str]]
"""The lines of one place, at each check."""


def arrivals(states: States) -> Counter[str]:
    return Counter(line for old, new in pairwise([(), *states]) for line in set(new) - set(old))


def longest_stays(states: States) -> Counter[str]:
    runs: Counter[str] = Counter()
    longest: Counter[str] = Counter()
    for state in states:
        runs = Counter({line: runs[line] + 1 for line in state})
        for line, run in runs.items():
            longest[line] = max(longest[line], run)
    return longest


def recurs(states: States) -> bool:
    counts = arrivals(states)
    return sum(count > 1 for count in counts.values()) >= max(2, len(counts) / 4)


def settled(states: States) -> set[str]:
    """The lines that came once and stayed a while, as the page's own do."""
    counts = arrivals(states)
    return {line for line, stay in longest_stays(states).items() if counts[line] == 1 and stay > _BRIEF + 2}


def reads_as_filler(lines: Collection[str]) -> bool:
    """Different phrases: not states, nor one sentence with other figures."""
    wordings = {re.sub(r"\d+", "", line) for line in lines}
    length = sum(len(line.split()) + len(re.findall(f"[{vocabulary.UNSPACED}]", line)) / 2 for line in lines)
    reports = sum(bool(vocabulary.STATE.search(line) or vocabulary.URGENT.search(line)) for line in lines)
    return len(wordings) >= max(3, len(lines) / 2) and length >= 2 * len(lines) and reports <= len(lines) / 4


def quotes_fixed_prices(states: States) -> bool:
    """Whether each price comes and goes with its own item, and never changes. The page's own would not."""
    priced = set(filter(may_matter, {line for state in states for line in state}))
    if priced & settled(states) or not recurs(states):
        return False
    return any(_is_tied(states, priced, direction) for direction in (1, -1))


def _is_tied(states: States, priced: set[str], direction: int) -> bool:
    everywhere = set(states[0]).intersection(*states)
    prices: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for state in states:
        item = ""
        for line in state[::direction]:
            if line in priced:
                wording = re.sub(r"[\d.,]+", "", line)
                prices[item if len(wording.split()) < 3 else "", wording].add(line)
            elif line not in everywhere and not re.fullmatch(r"[\W\d]*", line):
                item = line
    return all(len(each) == 1 for each in prices.values())


def propose_pools(texts: Sequence[str]) -> Iterator[Proposal]:
    """Where no selector fits. The patterns name the lines that were seen, so any other line still alerts."""
    pages = [[line.strip().rstrip(",") for line in text.split("\n")] for text in texts]
    slots = [slot for slot in _slots(pages) if _is_a_pool(slot, texts)]
    for slot in slots[:MAX_POOLS]:
        counts = arrivals(slot)
        # A line at either end of the history may be one of the page's own, cut short.
        lines = [line for line in counts if counts[line] > 1 or line not in (*slot[0], *slot[-1])]
        yield Proposal(
            kind="rotation",
            hides="lines that take turns in one place; one that was not seen yet still alerts",
            examples=examples_of("\n".join(state) for state in slot),
            changes=count_changes(slot),
            ignore=tuple(_patterns(lines)),
        )


def _slots(pages: list[list[str]]) -> Iterator[list[list[str]]]:
    """The passing lines, by the lasting line above them."""
    stays = longest_stays(pages)
    lasting = settled(pages) | {line for line, stay in stays.items() if stay >= 0.6 * len(pages)}
    fixed = set(pages[0]).intersection(*pages)
    slots: defaultdict[str, list[list[str]]] = defaultdict(lambda: [[] for _ in pages])
    for index, page in enumerate(pages):
        above = ""
        for line in page:
            if line in fixed:
                above = line
            elif line not in lasting:
                slots[above][index].append(line)
    return (slot for above, slot in slots.items() if not vocabulary.RANKED.search(above))


def _is_a_pool(slot: list[list[str]], texts: Sequence[str]) -> bool:
    lines = {line for state in slot for line in state}
    changes = count_changes([sorted("".join(state)) for state in slot])
    if len(lines) > MAX_POOL_LINES or changes < max(6, 0.5 * len(slot)):
        return False
    sizes = [(sum(map(len, state)), len(text)) for state, text in zip(slot, texts, strict=True)]
    if any(whole - own < max(3 * MIN_OTHER_TEXT, own) for own, whole in sizes):
        return False
    return recurs(slot) and reads_as_filler(lines) and not any(map(may_matter, lines))


def _patterns(lines: list[str]) -> Iterator[str]:
    """As few as the limit on a pattern's length allows."""
    batches: list[list[str]] = [[]]
    for line in map(literal, lines):
        if sum(len(each) + 1 for each in (*batches[-1], line)) > MAX_EXPRESSION_LENGTH - 20:
            batches.append([])
        batches[-1].append(line)
    return (f"^ *{any_of(batch)},?$" for batch in batches if batch)
