"""Work out what one more `ignore` pattern would do to a task's current text and to its past changes."""

import asyncio
from collections import deque
from contextlib import aclosing
from itertools import islice

from msgspec import Struct, field

from pagebell.operations.context import Context
from pagebell.operations.history.replay import Backtest, replay, trial_definition
from pagebell.operations.history.suggestions import with_pattern_ignored
from pagebell_content.diff.compare import diff_lines
from pagebell_content.diff.excerpt import Excerpt, excerpt
from pagebell_content.noise.patterns import SEPARATOR_READINGS, item_fields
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

    def add(self, begin_time: int, verdict: ReplayVerdict) -> None:
        self.count += 1
        self.newest.appendleft((begin_time, verdict))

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
    """These changes as they would have read with the pattern."""
    matches: int
    """The number of matches in the current text, up to MAX_MATCHES."""
    examples: tuple[str, ...]
    erases_protected: bool
    """The pattern erases a price, a version or a stock level from the current text."""
    erases_everything: bool


async def try_ignoring(context: Context, document: TaskDocument, pattern: str, text: str) -> IgnoreEffect:
    """Try a pattern on the history and on the current `text`, without saving it.

    Raises InvalidInputError and CheckError.
    """
    trial = await trial_definition(
        context, document, with_pattern_ignored(document.fields, require_pattern(pattern))
    )
    backtest, silenced, kept = Backtest(), ChangeSample(), ChangeSample()
    async with aclosing(replay(context, document, trial)) as checks:
        async for check in checks:
            backtest.count(check)
            if check.after.verdict == "changed":
                kept.add(check.row.begin_time, check.after)
            elif check.before.verdict == "changed":
                silenced.add(check.row.begin_time, check.before)

    def summarise() -> IgnoreEffect:
        matcher = PatternMatcher(pattern, trial.ignore_case)
        readings = (
            [item_fields(text, each) for each in SEPARATOR_READINGS] if trial.kind == "items" else [[text]]
        )
        found, fields = max(
            ((_matches(matcher, each), each) for each in readings), key=lambda pair: len(pair[0])
        )
        rest = "\n".join(matcher.replace(each, "") for each in fields)
        return IgnoreEffect(
            backtest=backtest,
            silenced=silenced.count,
            kept=kept.count,
            newest_silenced=silenced.shown(),
            newest_kept=kept.shown(),
            matches=len(found),
            examples=examples_of(found),
            erases_protected=erases_protected("\n".join(fields), rest),
            erases_everything=bool(found) and not any(map(str.isalnum, rest)),
        )

    return await asyncio.to_thread(summarise)


def _matches(matcher: PatternMatcher, fields: list[str]) -> list[str]:
    found = (match.group() for each in fields for match in matcher.matches(each))
    return list(filter(None, islice(found, MAX_MATCHES)))
