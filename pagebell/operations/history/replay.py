"""A task's history run again: as it was, or as an edit would have made it."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager

from msgspec import Struct, field

from pagebell.operations.context import Context
from pagebell.operations.history.model_replay import ReplayJudge
from pagebell.operations.history.rows import stream_history
from pagebell.operations.history.times import parse_moment
from pagebell.operations.tasks.credentials import keep_masked
from pagebell.operations.tasks.editing import validate
from pagebell_core.alerting.audience import Audience
from pagebell_core.errors import InvalidInputError, UnavailableError
from pagebell_core.records.history import HistoryRow
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.site_pages import is_site
from pagebell_core.store.task_loading import read_tasks
from pagebell_core.task.definition import Definition
from pagebell_core.task.documents import Fields, TaskDocument, require_storable
from pagebell_core.task.model import WatchTask
from result_saver.replay.edited import EditedReplay, same_page
from result_saver.replay.recorded import RecordedReplay
from result_saver.replay.state import ReplayVerdict

TURN_SECONDS = 30
_TURNS = threading.Semaphore(2)


class ReplayRow(Struct, frozen=True):
    row: HistoryRow
    before: ReplayVerdict
    """Under the definition that the check ran with, or with `from_today` under the task's present one."""
    after: ReplayVerdict
    """Under the edit; without one, the same."""
    incomplete: bool
    """A page that was not kept may have changed `after`."""


class Backtest(Struct):
    """An alert is a check whose page was worth one, however many targets it has."""

    checks: int = 0
    alerting_before: list[str] = field(default_factory=list)
    """The ids of those checks, oldest first."""
    alerting_after: list[str] = field(default_factory=list)
    minor_after: list[str] = field(default_factory=list)
    """The ids of the checks whose change would have been minor."""
    incomplete_checks: int = 0
    unjudged: int = 0
    """Checks that count as alerts because the language model's answer is missing."""
    newly_failed: int = 0
    """Checks that read their page, and would have failed."""
    other_verdicts: int = 0
    """Checks whose verdict is not the one in their row."""

    @property
    def alerts_before(self) -> int:
        return len(self.alerting_before)

    @property
    def alerts_after(self) -> int:
        return len(self.alerting_after)

    @property
    def saves_alerts(self) -> bool:
        return self.alerts_after < self.alerts_before

    @property
    def incomplete(self) -> bool:
        return self.incomplete_checks + self.unjudged > 0

    def count(self, check: ReplayRow) -> None:
        self.checks += 1
        if check.before.alert:
            self.alerting_before.append(check.row.id)
        if check.after.alert:
            self.alerting_after.append(check.row.id)
        if check.after.minor:
            self.minor_after.append(check.row.id)
        self.incomplete_checks += check.incomplete
        self.unjudged += bool(check.after.alert and (model := check.after.alert.model) and model.unjudged)
        self.newly_failed += check.after.verdict == "failed" != check.row.verdict
        self.other_verdicts += check.after.verdict != check.row.verdict


def parse_range(
    since: str | None, until: str | None, now: int, prefix: str = "--"
) -> tuple[int | None, int | None]:
    """Read a range that stops before `until`, so a day is its start at both ends. `prefix` makes a flag."""
    start = None if since is None else parse_moment(since, now, "since", prefix, at_start=True)
    end = None if until is None else parse_moment(until, now, "until", prefix, at_start=True)
    if start is not None and end is not None and start >= end:
        raise InvalidInputError(f"{prefix}since is not before {prefix}until; swap them", "since")
    return start, end


@asynccontextmanager
async def replay_turn() -> AsyncIterator[None]:
    """Bounds a replay that a request asked for. Each has a process of its own, so only a few run at once."""
    if not _TURNS.acquire(blocking=False):
        raise UnavailableError("other replays are running; try again in a moment")
    try:
        async with asyncio.timeout(TURN_SECONDS):
            yield
    except TimeoutError:
        raise InvalidInputError(
            f"the replay takes more than {TURN_SECONDS} s; end it earlier, or run `pagebell replay`", "until"
        ) from None
    finally:
        _TURNS.release()


async def backtest(
    context: Context,
    document: TaskDocument,
    fields: Fields,
    since: int | None = None,
    until: int | None = None,
) -> Backtest:
    """Compare the past alerts of the task as it is with those under `fields`. Raises InvalidInputError."""
    result, trial = Backtest(), await trial_definition(context, document, fields)
    async with aclosing(replay(context, document, trial, since, until, from_today=True)) as checks:
        async for check in checks:
            result.count(check)
    return result


async def trial_definition(context: Context, document: TaskDocument, fields: Fields) -> Definition:
    """Raises InvalidInputError if the edit is invalid, or asks for other pages than the stored ones."""
    fields = keep_masked(fields, document.fields)
    require_storable(fields)
    new = await _deciding_definition(context, await validate(context, fields))
    old = await _definition_today(context, document)
    if fields.get("pageURL") != document.fields.get("pageURL"):
        raise InvalidInputError(
            "another URL cannot be replayed, because its pages were never fetched; try a preview", "pageURL"
        )
    if old and not (
        same_page(new, old) and (new.engine, new.accept_status) == (old.engine, old.accept_status)
    ):
        raise InvalidInputError(
            "another way of fetching cannot be replayed, because it gives other pages; try a preview"
        )
    return new


async def replay(
    context: Context,
    document: TaskDocument,
    trial: Definition | None = None,
    since: int | None = None,
    until: int | None = None,
    from_today: bool = False,
) -> AsyncGenerator[ReplayRow, None]:
    """The checks scheduled from `since` and before `until`, oldest first, one in memory at a time.

    Earlier checks are run too, because baselines and rules depend on them. With `from_today`, the trial is
    compared with the task as it is, so that it gets no credit for the edits that were saved before it.
    Such a backtest runs unasked, so it takes the language model's stored answers and asks for no others.
    """
    if is_site(document):  # Its own text is the list of its pages, so a backtest of an edit finds nothing.
        if from_today:
            return
        raise InvalidInputError("a site is replayed page by page; `pagebell pages` lists their ids")
    pool = ExtractionPool(processes=1)
    today = await _definition_today(context, document)
    recorded = RecordedReplay(context.store.blobs, pool, today)
    expired_before = context.clock() - context.settings.keep_unchanged
    tried = trial and EditedReplay(pool, trial, expired_before)
    judge, present = ReplayJudge(context, document.owner), None
    if from_today and today and await _was_edited(context, document, today):
        present = EditedReplay(pool, today, expired_before)
    try:
        async for rows in stream_history(context, document.key):
            for row in rows:
                if until is not None and row.begin_time >= until:
                    return
                rerun = await recorded.step(row)
                after, incomplete = await tried.step(rerun) if tried else (rerun.judgement, rerun.copied)
                before = (await present.step(rerun))[0] if present else rerun.judgement
                if since is None or row.begin_time >= since:
                    after = await judge.judge(row, after, may_ask=bool(tried) and not from_today)
                    yield ReplayRow(row, await judge.judge(row, before), after, incomplete)
    finally:
        await pool.close()


async def _was_edited(context: Context, document: TaskDocument, today: Definition) -> bool:
    async for rows in stream_history(context, document.key):
        if any(row.text_hash and row.definition != today.fingerprint for row in rows):
            return True
    return False


async def _definition_today(context: Context, document: TaskDocument) -> Definition | None:
    """None for an invalid task, whose history can still be replayed."""
    task = (await read_tasks(context.store, [document], context.settings.timezone))[document.key]
    return await _deciding_definition(context, task) if isinstance(task, WatchTask) else None


async def _deciding_definition(context: Context, task: WatchTask) -> Definition:
    """Return the definition that the saver decides by, which holds the rules of the task's channels."""
    audience = await Audience.of(context.store, [task], context.settings.notify)
    return audience.with_channel_rules(task).definition
