"""Move rejected messages from the bus into the store, where they wait for review."""

from collections.abc import Sequence

from pagebell_content.hashing import sha256
from pagebell_core.bus.port import Delivery
from pagebell_core.bus.topics import DEAD, RESULTS
from pagebell_core.clock import Clock
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.logs import log
from pagebell_core.records.check import Failure, Result, Ticket, TicketEnvelope
from pagebell_core.records.dead_letter import DeadLetter, Rejection
from pagebell_core.store.ports import RecordTable
from result_saver.saver import Saver

MAX_BODY_BYTES = 12 * 1024 * 1024
"""A MongoDB document stops at 16 MB."""


async def collect(
    deliveries: Sequence[Delivery], table: RecordTable[DeadLetter], saver: Saver, clock: Clock
) -> None:
    for delivery in deliveries:
        rejection = _rejection(delivery.body)
        ticket = _ticket(rejection.body)
        letter = _letter(rejection, ticket, clock())
        if await table.save([letter]):
            task = ticket and id_text(ticket.task_key)
            log.error("a dead letter waits for review", id=letter.id, task=task, cause=rejection.reason)
        if ticket is not None:
            # Its check must end, or the reaper would send the same poison round again.
            message = f"its {letter.kind} became the dead letter {letter.id}: {rejection.reason}"
            await saver.save([Result(ticket=ticket, outcome=Failure(kind="dead_letter", message=message))])
        await delivery.ack()


def _rejection(body: bytes) -> Rejection:
    try:
        return Rejection.unpack(body)
    except InvalidInputError as error:
        return Rejection(queue=DEAD.name, body=body, reason=str(error))


def _ticket(body: bytes) -> Ticket | None:
    try:
        return TicketEnvelope.unpack(body).ticket
    except InvalidInputError:
        return None


def _letter(rejection: Rejection, ticket: Ticket | None, now: int) -> DeadLetter:
    queue, body = rejection.queue, rejection.body
    return DeadLetter(
        id=sha256(queue.encode() + b"\0" + body)[:24],
        kind="check"
        if queue.startswith("checks.")
        else "result"
        if queue.startswith(RESULTS.name)
        else "message",
        rejection=Rejection(
            queue=queue, body=body[:MAX_BODY_BYTES], reason=rejection.reason, deliveries=rejection.deliveries
        ),
        at=now,
        task_key=ticket.task_key if ticket else None,
        truncated=len(body) > MAX_BODY_BYTES,
    )
