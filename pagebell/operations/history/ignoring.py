"""What one more `ignore` pattern would do: to the text of today, and to every past change."""

import asyncio
from collections import deque
from contextlib import aclosing
from itertools import islice

from msgspec import Struct, field

from pagebell.operations.context import Context
from pagebell.operations.history.replay import Backtest, replay, trial_definition
from pagebell.operations.history.suggestions import ignoring
from pagebell_content.diff.compare import diff_lines
from pagebell_content.diff.excerpt import Excerpt, excerpt
from pagebell_content.noise.patterns import rewritten
from pagebell_content.noise.proposal import examples_of
from pagebell_content.noise.protected import erases_protected
from pagebell_content.patterns import PatternMatcher, require_pattern
from pagebell_core.task.documents import TaskDocument
from result_saver.replay.state import ReplayVerdict

SHOWN = 5
MAX_MATCHES = 1000


class PastChange(Struct, frozen=True):
    begin_time: int
    excerpt: Excerpt


class ChangeSample(Struct):
    count: int = 0
    newest: deque[tuple[int, ReplayVerdict]] = field(default_factory=lambda: deque(maxlen=SHOWN))

    def add(self, begin_time: int, judgement: ReplayVerdict) -> None:
        self.count += 1
        self.newest.appendleft((begin_time, judgement))

    def shown(self) -> list[PastChange]:
        return [
            PastChange(time, excerpt(diff_lines(each.before or "", each.text or ""), 6, 160, context=0))
            for time, each in self.newest
        ]


class IgnoreEffect(Struct, frozen=True, kw_only=True):
    backtest: Backtest
    silenced: int
    kept: int
    newest_silenced: list[PastChange]
    newest_kept: list[PastChange]
    """As they would have read."""
    matches: int
    """In today's text, up to MAX_MATCHES."""
    examples: tuple[str, ...]
    takes_facts: bool
    """It erases a price, a version or a stock level from today's text."""


async def try_ignoring(context: Context, document: TaskDocument, pattern: str, text: str) -> IgnoreEffect:
    """Changes nothing. `text` is today's. Raises InvalidInputError and CheckError."""
    trial = await trial_definition(context, document, ignoring(document.fields, require_pattern(pattern)))
    backtest, silenced, kept = Backtest(), ChangeSample(), ChangeSample()
    async with aclosing(replay(context, document, trial)) as checks:
        async for check in checks:
            backtest.count(check)
            if check.after.verdict == "changed":
                kept.add(check.row.begin_time, check.after)
            elif check.before.verdict == "changed":
                silenced.add(check.row.begin_time, check.before)

    def summed_up() -> IgnoreEffect:
        matches = islice(PatternMatcher(pattern, trial.ignore_case).matches(text), MAX_MATCHES)
        found = [match.group() for match in matches if match.group()]
        return IgnoreEffect(
            backtest=backtest,
            silenced=silenced.count,
            kept=kept.count,
            newest_silenced=silenced.shown(),
            newest_kept=kept.shown(),
            matches=len(found),
            examples=examples_of(found),
            takes_facts=erases_protected(text, rewritten(text, pattern)),
        )

    return await asyncio.to_thread(summed_up)
