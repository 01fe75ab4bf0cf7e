"""Alerts for the notifier's tests, and one try of one of them."""

from contextlib import asynccontextmanager

from notifier.delivery import AlertDelivery
from notifier.planning import AlertBatch
from notifier.providers.registry import ProviderRegistry
from pagebell_content.diff.compare import diff_lines
from pagebell_content.hashing import sha256
from pagebell_core.records.alert import Alert, Event, OutboxEntry, TaskLabel, TextVersion
from pagebell_core.records.compression import compress
from pagebell_core.settings import Settings
from pagebell_core.task.target import Target

NOW = 1_893_456_000_000
OLD = "Espresso machine\nPrice: 499 EUR"
NEW = "Espresso machine\nPrice: 449 EUR"


def version(text):
    return None if text is None else TextVersion(text_hash=sha256(text.encode()), finish_time=NOW)


def make_alert(target, *, old=OLD, new=NEW, task=1, position=0, alias="Coffee", **event):
    target = Target.model_validate(target)
    check_id = f"{task:016x}-{NOW + position}"
    event = {"type": "page.changed", "reason": diff_lines(old or "", new or "").summary(), **event}
    return Alert(
        id=f"{check_id}-{target.key[:10]}",
        task=TaskLabel(key=f"i:{task}", alias=alias, url="https://example.com/shop", zone="Europe/Berlin"),
        check_id=check_id,
        sequence=position + 1,
        event=Event(at=NOW, previous=version(old), current=version(new), **event),
        target=target,
        thread=f"{task:016x}-{target.key}",
        position=position,
    )


class Texts:
    """The part of the blob store that a delivery reads."""

    def __init__(self, *texts):
        self._blobs = {sha256(text.encode()): compress(text.encode()) for text in texts if text}

    async def get(self, task_key, content_hash):
        return self._blobs.get(content_hash)


@asynccontextmanager
async def open_delivery(settings, clock, texts=(OLD, NEW)):
    providers = ProviderRegistry(settings)
    try:
        yield AlertDelivery(Texts(*texts), providers, settings, clock)
    finally:
        await providers.close()


async def deliver(target, settings=None, *, old=OLD, new=NEW, **alert):
    """The outbox entry after its first try."""
    async with open_delivery(Settings(**settings or {}), lambda: NOW, (old, new)) as delivery:
        entry = OutboxEntry(alert=make_alert(target, old=old, new=new, **alert))
        return (await delivery.attempt(AlertBatch([entry]))).entries[0]
