"""Retrying dead letters, or giving them up."""

from pagebell.operations.context import Context
from pagebell.operations.system.dead_letters import Letter, Selection, page_letters
from pagebell_core.bus.port import Bus, Message
from pagebell_core.bus.topics import DEAD, topic_of_queue
from pagebell_core.copying import replace
from pagebell_core.errors import InvalidInputError
from pagebell_core.models.alert import OutboxEntry
from pagebell_core.store.commit import change_states

_BATCH = 500


async def retry_letter(context: Context, bus: Bus, letter: Letter) -> None:
    """Send it back where it came from. Raises InvalidInputError where that cannot be done."""
    store, stored = context.store, letter.stored
    if isinstance(stored, OutboxEntry):
        await store.outbox.save([_revived(stored)])
        return
    if stored.task_key is not None and await store.tasks.load([stored.task_key]):
        # Its check has been closed as failed, and an old result must never replace a newer baseline.
        await change_states(store, [stored.task_key], lambda state: replace(state, requested=True))
    else:
        topic, priority = topic_of_queue(stored.rejection.queue)
        if stored.truncated or topic == DEAD or not context.settings.broker:
            raise InvalidInputError(f"{letter.id} has no queue to go back to; discard it")
        # Deleted first, or a message that dies again at once would be taken for this letter.
        await store.dead_letters.delete([stored.id])
        try:
            await bus.publish([Message(topic, stored.rejection.body, priority)])
        except BaseException:
            await store.dead_letters.save([replace(stored, version=0)])
            raise
        return
    await store.dead_letters.delete([stored.id])


async def discard_letter(context: Context, letter: Letter) -> None:
    if isinstance(letter.stored, OutboxEntry):
        await context.store.outbox.save([_given_up(letter.stored, context.clock())])
    else:
        await context.store.dead_letters.delete([letter.id])


async def settle_all(context: Context, bus: Bus, retry: bool, until: int) -> tuple[int, int]:
    """Retry or discard the letters that died up to this time. Returns how many went, and how many cannot."""
    done = left = 0
    cursor: str | None = ""
    while cursor is not None:
        page, cursor = await page_letters(context, Selection(), _BATCH, cursor)
        letters = [letter for letter in page if letter.at <= until]
        entries = [letter.stored for letter in letters if isinstance(letter.stored, OutboxEntry)]
        settled = [_revived(entry) if retry else _given_up(entry, context.clock()) for entry in entries]
        done += len(await context.store.outbox.save(settled))
        for letter in letters[len(entries) :]:
            try:
                await (retry_letter(context, bus, letter) if retry else discard_letter(context, letter))
                done += 1
            except InvalidInputError:
                left += 1
    return done, left


def _revived(entry: OutboxEntry) -> OutboxEntry:
    return replace(entry, status="waiting", attempts=0, due_at=0, last_error=None)


def _given_up(entry: OutboxEntry, now: int) -> OutboxEntry:
    return replace(entry, status="discarded", due_at=now)
