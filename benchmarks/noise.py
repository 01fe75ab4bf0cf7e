"""How many false alerts the suggested rules save on generated histories, and how many real ones they lose.

Run `python -m benchmarks.noise [--seed N] [--each] [HALF…]` from the repository's root.
"""

import argparse
import importlib
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass

from pagebell.operations.history.suggestions import edit_for
from pagebell_content.extract import extract
from pagebell_content.noise.suggester import suggest
from pagebell_content.page import Page
from pagebell_core.task.definition import Definition
from pagebell_core.task.documents import Fields
from pagebell_core.task.model import parse_task

SEED = 1
LEARNT_FROM = 30
HALVES = {"tuned": ("tuned", "tuned_more"), "held_out": ("held_out_a", "held_out_b")}
TASK = {"_id": 1, "pageURL": "https://example.com/"}

History = Callable[[random.Random], list[tuple[str, str, bool]]]


@dataclass(frozen=True, slots=True)
class Score:
    false_before: int
    false_after: int
    planted: int
    lost: int

    @property
    def reduction(self) -> float:
        return 1 - self.false_after / self.false_before if self.false_before else 1

    def row(self, name: str, checks: str) -> str:
        false = f"{self.false_before:,} | {self.false_after:,} | {self.reduction:.1%}"
        return f"| {name} | {checks} | {false} | {self.planted} | {self.lost} |"


def histories_of(half: str) -> list[History]:
    modules = [importlib.import_module(f"tests.pagebell_content.noise.{name}") for name in HALVES[half]]
    return [history for module in modules for history in module.HISTORIES]


def measure(history: History, seed: int) -> tuple[Score, Score]:
    """Over all checks, and over those that the suggester did not see."""
    checks = history(random.Random(f"{seed} {history.__name__}"))
    pages = [Page(body=body.encode(), content_type=content_type) for body, content_type, _ in checks]
    proposals = suggest(pages[:LEARNT_FROM], _definition({})).proposals
    before, after = _alerts(pages, {}), _alerts(pages, edit_for(TASK, proposals))
    outcomes = list(zip((planted for _, _, planted in checks[1:]), before, after, strict=True))
    return _score(outcomes), _score(outcomes[LEARNT_FROM - 1 :])


def total(scores: Iterable[Score]) -> Score:
    return Score(*map(sum, zip(*map(astuple, scores), strict=True)))


def _definition(edit: Fields) -> Definition:
    return parse_task(TASK | edit, "UTC").definition


def _alerts(pages: Sequence[Page], edit: Fields) -> list[bool]:
    """For each check but the first."""
    definition = _definition(edit)
    texts = [extract(page, definition).text for page in pages]
    return [text != texts[index] for index, text in enumerate(texts[1:])]


def _score(outcomes: Sequence[tuple[bool, bool, bool]]) -> Score:
    return Score(
        false_before=sum(before and not planted for planted, before, _ in outcomes),
        false_after=sum(after and not planted for planted, _, after in outcomes),
        planted=sum(planted for planted, _, _ in outcomes),
        lost=sum(planted and not after for planted, _, after in outcomes),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("halves", nargs="*", default=list(HALVES), metavar="HALF", help=" or ".join(HALVES))
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--each", action="store_true", help="also one row for each history")
    options = parser.parse_args()
    print("| half | checks | false alerts before | after | fewer | planted changes | lost |")
    print("| --- " * 7 + "|")
    for half in options.halves:
        histories = histories_of(half)
        scores = [measure(history, options.seed) for history in histories]
        for history, (everything, _) in zip(histories, scores, strict=True) if options.each else ():
            print(everything.row(history.__name__, "all"))
        for checks, column in zip(("all", "unseen"), zip(*scores, strict=True), strict=True):
            print(total(column).row(f"{half} ({len(histories)} histories)", checks))


if __name__ == "__main__":
    main()
