"""The saver role: takes results from the bus and acknowledges each once it is on disk."""

from collections.abc import Sequence

from pagebell_core.bus.inbox import Delivery
from pagebell_core.bus.port import Bus
from pagebell_core.bus.topics import RESULTS
from pagebell_core.errors import InvalidInputError
from pagebell_core.logs import log
from pagebell_core.models.check import Result
from pagebell_core.shift import POLL_SECONDS, Shift
from result_saver.saver import Saver


async def save_results(saver: Saver, bus: Bus, shift: Shift) -> None:
    async with bus.subscribe({RESULTS: shift.batch}) as inbox:
        while not shift.over:
            await _save_batch(saver, await inbox.take(shift.batch, POLL_SECONDS), shift)
        await _save_batch(saver, await inbox.take(shift.batch, 0), shift)


async def _save_batch(saver: Saver, deliveries: Sequence[Delivery], shift: Shift) -> None:
    readable: list[tuple[Delivery, Result]] = []
    for delivery in deliveries:
        try:
            readable.append((delivery, Result.unpack(delivery.body)))
        except InvalidInputError as error:
            await _reject(delivery, str(error))
    refused = await shift.insist(lambda: saver.save([result for _, result in readable]))
    if refused is None:
        return  # The shift ended during an outage, and the bus takes the results back.
    for position, (delivery, _) in enumerate(readable):
        await (_reject(delivery, refused[position]) if position in refused else delivery.ack())


async def _reject(delivery: Delivery, reason: str) -> None:
    log.error("a result cannot be used", cause=reason)
    await delivery.reject(reason)
