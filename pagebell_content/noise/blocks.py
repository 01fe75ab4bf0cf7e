"""`remove` selectors for the blocks that rotate: adverts, quotes, tips, related links."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from msgspec import Struct

from pagebell_content.noise import vocabulary
from pagebell_content.noise.detection import COUNT, find_spots
from pagebell_content.noise.outline import Part
from pagebell_content.noise.pools import longest_stays, quotes_fixed_prices, reads_as_filler, recurs, settled
from pagebell_content.noise.proposal import HIDES, Proposal, examples_of
from pagebell_content.noise.protected import may_matter
from pagebell_content.noise.samples import MIN_OTHER_TEXT, count_changes
from pagebell_content.noise.times import STAMP
from pagebell_content.noise.vocabulary import ROTATING, words

MAX_BLOCKS = 20
_ROTATES = "a block that rotates, such as an advert, a tip or related links"


class _Block(Struct, frozen=True, dict=True):
    selector: str
    parts: list[Part]

    @cached_property
    def states(self) -> list[tuple[str, ...]]:
        """Its wording at each check, without the values that a pattern can hide more narrowly."""
        return [tuple(map(_wording, part.lines)) for part in self.parts]

    @cached_property
    def changes(self) -> int:
        """Another order of the same items is no rotation: removing them would hide a new one."""
        return count_changes([sorted("".join(state)) for state in self.states])

    @cached_property
    def lines(self) -> set[str]:
        return {line for part in self.parts for line in part.lines}

    @cached_property
    def steady(self) -> set[str]:
        """The lines that stay for long, which a rotation's do not."""
        stays = longest_stays(self.states)
        return {line for line, stay in stays.items() if stay >= max(0.6 * len(self.states), 4)}

    @cached_property
    def has_facts(self) -> bool:
        return any(map(may_matter, self.lines))

    @cached_property
    def moving(self) -> set[str]:
        return {line for state in self.states for line in state} - self.steady

    @cached_property
    def fixtures(self) -> list[str]:
        """The steady lines, apart from a label such as "Advertisement" and a button that each item has."""
        buttons = {line for line in self.steady if all(state.count(line) > 1 for state in self.states)}
        lines = self.steady - buttons if self.is_apart else self.steady
        return [line for line in lines if len(line.split()) > 6 or not ROTATING.search(words(line))]

    @cached_property
    def is_apart(self) -> bool:
        """It is named as filler, or stands beside the content."""
        return any(self.is_called(label, or_its_setting=True) for label in (ROTATING, vocabulary.BESIDE))

    def is_called(self, label: re.Pattern[str], or_its_setting: bool = False) -> bool:
        names = {f"{part.name} {part.setting * or_its_setting}" for part in self.parts if part.lines}
        return bool(names) and all(map(label.search, names))

    def proposal(self, kind: str, hides: str) -> Proposal:
        texts = ["\n".join(part.lines) for part in self.parts]
        changes = count_changes(texts)
        return Proposal(
            kind=kind, hides=hides, examples=examples_of(texts), changes=changes, remove=(self.selector,)
        )


def propose_blocks(outlines: dict[str, list[Part]], texts: Sequence[str]) -> Iterator[Proposal]:
    blocks = [block for block in _changing(outlines) if block.changes >= max(3, 0.15 * len(texts))]
    meaningful = {block.selector: block for block in blocks if _has_meaning(block)}
    # Nor is a block taken apart to get around what it holds.
    spared = [block.moving for block in meaningful.values() if block.is_called(ROTATING)]
    filler = [
        block
        for block in blocks
        if block.selector not in meaningful
        and not any(block.moving <= lines for lines in spared)
        and _rotates(block)
        and not _is_the_subject(block, texts)
    ]
    covered: set[tuple[int, str]] = set()
    for block in sorted(filler, key=_preference)[: MAX_BLOCKS * 10]:
        shown = {(n, line) for n, state in enumerate(block.states) for line in state if line in block.moving}
        if not shown <= covered:
            covered |= shown
            kind = "advert" if block.has_facts else "rotation"
            yield block.proposal(kind, HIDES["advert"] if block.has_facts else _ROTATES)


def propose_fields(outlines: dict[str, list[Part]]) -> Iterator[Proposal]:
    """For a bare number or time that only its markup names, such as a table's column of views."""
    for block in _changing(outlines):
        if ">" in block.selector or count_changes(block.parts) < max(3, len(block.parts) / 2):
            continue
        if block.is_called(vocabulary.AMOUNT) or block.is_called(vocabulary.SCHEDULED, or_its_setting=True):
            continue
        if block.is_called(vocabulary.COUNTER_FIELD):
            if all(re.fullmatch(rf"\W*{COUNT}", line) for line in block.lines):
                yield block.proposal("counter", "a count of views or visitors")
        elif block.is_called(vocabulary.CLOCK_FIELD) and all(
            STAMP.fullmatch("\n".join(part.lines)) for part in block.parts
        ):
            yield block.proposal("clock", "a clock or a time stamp")


def _changing(outlines: dict[str, list[Part]]) -> list[_Block]:
    return [_Block(selector, parts) for selector, parts in outlines.items() if count_changes(parts) >= 3]


def _wording(line: str) -> str:
    for spot in reversed(find_spots(line)):
        if spot.kind != "rotation":
            line = line[: spot.start] + line[spot.end :]
    return line


def _has_meaning(block: _Block) -> bool:
    return (block.has_facts and not _advertises(block)) or _gains_items(block)


def _advertises(block: _Block) -> bool:
    """Whether its prices are those of other things than the page is about."""
    return (
        block.is_apart
        and block.changes >= max(6, 0.4 * len(block.states))
        and not any(part.is_bulk for part in block.parts)
        and not any(map(may_matter, block.steady))
        and reads_as_filler([line for line in block.moving if len(re.findall(r"[^\W\d]", line)) > 3])
        and quotes_fixed_prices(block.states)
    )


def _gains_items(block: _Block) -> bool:
    """A feed pushes new items in at one end, and the others move along."""
    items = [[line for line in state if line not in block.steady] for state in block.states]
    seen: set[str] = set()
    gains = novel = 0
    for old, new in pairwise(items):
        seen.update(old)
        if not seen.issuperset(new):
            novel += 1
            gains += any(old[:n] == new[-n:] or old[-n:] == new[:n] for n in range(1, len(new)) if old)
    return gains >= max(0.6 * novel, 0.4 * block.changes)


def _rotates(block: _Block) -> bool:
    wordings = {re.sub(r"\d+", "", "\n".join(state)) for state in block.states if state}
    is_weather = block.is_called(vocabulary.WEATHER) or all("°" in " ".join(state) for state in block.states)
    if is_weather and block.is_called(vocabulary.MARGINAL, or_its_setting=True):
        return not block.fixtures and all(len(" ".join(state)) <= 60 for state in block.states)
    if block.is_called(vocabulary.URGENT) or len(block.fixtures) > 2:
        return False
    if any(len(line.split()) > 3 or re.search(r"\d", line) for line in block.fixtures):
        return False
    if block.has_facts:  # Only an advert gets here with them.
        return not settled(block.states) - block.steady
    if block.is_called(ROTATING, or_its_setting=True):
        return len(wordings) >= 2 and (not block.fixtures or block.is_called(ROTATING))
    return _rotates_unnamed(block)


def _rotates_unnamed(block: _Block) -> bool:
    """It must draw whole phrases from a pool, or at the margin never rest, and hold nothing that stays."""
    at_the_margin = block.is_called(vocabulary.MARGINAL, or_its_setting=True)
    return (
        not block.fixtures
        and not any(part.is_bulk for part in block.parts)
        and block.changes >= max(6, (0.4 if at_the_margin else 0.6) * len(block.states))
        and (recurs(block.states) or (at_the_margin and block.changes >= max(12, 0.9 * len(block.states))))
        and reads_as_filler(block.moving)
        and not settled(block.states) - block.steady
        and not any(vocabulary.URGENT.search(words(line)) for line in block.lines)
        # In the content, `div > p` would also take a paragraph that is added tomorrow.
        and (at_the_margin or not _is_vague(block.selector))
    )


def _is_vague(selector: str) -> bool:
    return not re.search(r"[.#\[]", selector.rpartition(">")[2])


def _is_the_subject(block: _Block, texts: Sequence[str]) -> bool:
    """As on a page that exists for its quote of the day, or a task that watches only this block."""
    own = max(sum(map(len, part.lines)) for part in block.parts)
    lines = texts[-1].split("\n")
    others = [line for line in lines if line.strip(" ,") not in block.lines]
    rest = sum(map(len, others)) - sum(len(each) for each in block.lines if any(each in o for o in others))
    called = {match[0].rstrip("s") for part in block.parts for match in ROTATING.finditer(part.name)}
    titled = others and any(match[0].rstrip("s") in called for match in ROTATING.finditer(words(others[0])))
    is_known = block.is_apart or block.is_called(vocabulary.MARGINAL, or_its_setting=True)
    return rest < max(MIN_OTHER_TEXT, own / 3 if is_known else own) or bool(titled and rest < 4 * own)


def _preference(block: _Block) -> tuple[object, ...]:
    """The least steady text, the most rotating text, and then the selector most likely to last."""
    selector = block.selector
    fragile = (not ROTATING.search(words(selector)), ":" in selector, selector.count(">"), "[" in selector)
    # `aside > div` would also take a notice that is put there tomorrow.
    is_vague = fragile[0] and _is_vague(selector)
    return (len(block.fixtures), is_vague, -len(block.moving), *fragile, len(selector))
