"""Send alerts that are in the outbox to the address that their target has today."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.hashing import fingerprint
from pagebell_core.alerting.channels import recipients, reference_of
from pagebell_core.records.alert import Alert, HeldAlert, OutboxEntry
from pagebell_core.records.channel import Channel, ChannelReference, channel_id
from pagebell_core.store.ports import Outbox, Store
from pagebell_core.task.target import CHANNEL, Target


class ReaddressedAlert(Struct, frozen=True):
    """An entry whose address is gone, and the alerts that take its place. One of them may have its id."""

    entry: OutboxEntry
    alerts: Sequence[Alert]


async def follow_channels(store: Store, entries: Sequence[OutboxEntry], now: int) -> list[OutboxEntry]:
    """Return the entries whose address stands, with the secret and template that their channel has today.

    The others are moved to their channel's new recipients in the outbox, where they are due at once.
    """
    references = [channel_of(entry.alert) for entry in entries]
    if not any(references):
        return list(entries)
    channels = await store.channels.load({each.id for each in references if each})
    staying, moves = [], []
    for entry, reference in zip(entries, references, strict=True):
        if reference is None:
            staying.append(entry)
        elif target := _present_target(entry.alert, reference, channels):
            staying.append(replace(entry, alert=replace(entry.alert, target=target)))
        else:
            moves.append(ReaddressedAlert(entry, _successors(entry.alert, reference, channels)))
    await move_alerts(store.outbox, moves, now)
    return staying


def follow_held(held: Sequence[HeldAlert], channels: Mapping[str, Channel]) -> list[HeldAlert]:
    """Give held alerts the recipients that their channels have today, or later alerts would overtake them."""
    followed: dict[str, HeldAlert] = {}
    for each in held:
        alert, reference = each.alert, each.alert.channel
        is_moved = reference and reference.id in channels and not _present_target(alert, reference, channels)
        for successor in _successors(alert, reference, channels) if reference and is_moved else [alert]:
            followed.setdefault(successor.id, replace(each, alert=successor))
    return list(followed.values())


def channel_of(alert: Alert) -> ChannelReference | None:
    """Return the alert's channel. One of the operator's may name a channel without having looked it up."""
    if alert.channel or alert.target.provider != CHANNEL or not alert.trusted:
        return alert.channel
    return ChannelReference(id=channel_id(alert.target.channel_name, None), options=alert.target, sole=True)


def _present_target(
    alert: Alert, reference: ChannelReference, channels: Mapping[str, Channel]
) -> Target | None:
    present = recipients(reference.options, [reference.id], channels)
    return next((each for each in present if each.key == alert.target.key), None)


def _successors(alert: Alert, reference: ChannelReference, channels: Mapping[str, Channel]) -> list[Alert]:
    """Address the alert to those who joined its channel after it was raised. The others have their own."""
    present = recipients(reference.options, [reference.id], channels)
    if (channel := channels.get(reference.id)) is None:
        return [replace(addressed_to(alert, present[0]), channel=replace(reference, revision=0))]
    joined = [each for each in present if channel.joined.get(each.key, channel.revision) > reference.revision]
    if reference.sole:
        joined = present
    # The alerts of several former recipients give one id here, so that a new recipient gets only one.
    occasion = (_thread_stem(alert), alert.check_id, alert.event.type, alert.event.at)
    names = [fingerprint(each.key, channel.joined.get(each.key), occasion)[:12] for each in joined]
    ids = [f"{alert.check_id or 'alert'}-{name}" for name in names]
    if reference.sole:
        ids[:1] = [alert.id]
    return [replace(addressed_to(alert, each), id=name) for each, name in zip(joined, ids, strict=False)]


def addressed_to(alert: Alert, target: Target) -> Alert:
    """Return the alert with another target, at the same position in that target's thread."""
    thread = f"{_thread_stem(alert)}-{target.key}"
    return replace(alert, target=target, thread=thread, channel=reference_of(target))


def _thread_stem(alert: Alert) -> str:
    return alert.thread.removesuffix(f"-{alert.target.key}")


async def move_alerts(outbox: Outbox, moves: Sequence[ReaddressedAlert], now: int) -> None:
    """Carry out moves. Copies are stored first, so a crash or a lost race loses nothing."""
    copies, kept, replaced = [], [], []
    for move in sorted(moves, key=lambda move: move.entry.alert.position):
        entry = move.entry
        copies += [alert for alert in move.alerts if alert.id != entry.alert.id]
        if same := next((alert for alert in move.alerts if alert.id == entry.alert.id), None):
            kept.append(replace(OutboxEntry.of(same), version=entry.version))
        else:
            cause = "the address has left its channel, whose other recipients have alerts of their own"
            replaced.append(replace(entry, status="discarded", claimed=False, due_at=now, last_error=cause))
    if moves:
        await outbox.add(copies)
        await outbox.readdress(kept)
        await outbox.save(replaced)
