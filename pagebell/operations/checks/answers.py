"""Wait for the language model's answers about the checks that a command has run."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable

from pagebell.operations.context import Context
from pagebell_core.clock import SECOND
from pagebell_core.records.history import HistoryRow
from pagebell_core.store.questions import waiting_questions

POLL_SECONDS = 0.05


async def await_answers(
    context: Context, keys: Collection[str], ensure_notifier: Callable[[], Awaitable[None]], end: float
) -> None:
    """Wait while the tasks' questions are being answered."""
    store, settings = context.store, context.settings
    # A question may be leased to a process that has died, and is then asked again.
    patience = 2 * (settings.model_timeout + settings.lease) / SECOND
    count, deadline = 0, end
    while (waiting := len(await waiting_questions(store, keys))) and time.monotonic() < min(deadline, end):
        if waiting != count:
            count, deadline = waiting, time.monotonic() + patience
        await ensure_notifier()
        await asyncio.sleep(POLL_SECONDS)


async def with_answers(context: Context, rows: Iterable[HistoryRow]) -> dict[str, HistoryRow]:
    """Load again the rows that were waiting for the model, by task."""
    return {
        row.task_key: await context.store.history.at(row.task_key, row.begin_time) or row
        for row in rows
        if row.model and row.model.is_pending
    }
