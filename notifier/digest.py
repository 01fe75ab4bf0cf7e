"""Combine several alerts to one target into a digest. Each stays in the outbox until the digest is sent."""

from collections.abc import Sequence

from pagebell_content.hashing import fingerprint
from pagebell_core.alerting.holds import GATHER
from pagebell_core.records.alert import Alert, Event, OutboxEntry, TaskLabel
from pagebell_core.store.ports import Outbox

MAX_CHANGES = 50
"""A digest shows every change, so further ones go into another. Most health alerts are only counted."""
MAX_MEMBERS = 5000


async def digest_members(outbox: Outbox, first: OutboxEntry, now: int) -> list[OutboxEntry]:
    """Load the entries that go out together with `first`."""
    members = [
        entry
        for entry in await outbox.bundled(first.alert.target.key, now + GATHER, MAX_MEMBERS)
        if _delivery_options(entry.alert) == _delivery_options(first.alert)
        and (entry.due_at <= now or not entry.claimed)
    ]
    members.sort(key=lambda entry: (entry.alert.event.at, entry.alert.position, entry.alert.id))
    changes = [entry for entry in members if entry.alert.event.current]
    return changes[:MAX_CHANGES] + [entry for entry in members if not entry.alert.event.current]


def digest_alert(members: Sequence[Alert]) -> Alert:
    """Build the alert that stands for a digest. The same members give it the same id on every retry."""
    first, changes = members[0], sum(member.event.current is not None for member in members)
    counts = ((changes, "change{s}"), (len(members) - changes, "alert{s} about failing tasks"))
    reason = " and ".join(f"{count} {noun.format(s='s' * (count > 1))}" for count, noun in counts if count)
    return Alert(
        id=f"digest-{fingerprint(sorted(member.id for member in members))}",
        task=TaskLabel(key=first.task.key, alias="Pagebell", url="", zone=first.task.zone),
        check_id="",
        sequence=0,
        event=Event(type="digest", at=max(member.event.at for member in members), reason=reason),
        target=first.target,
        thread=f"digest-{first.target.key}",
        position=0,
        trusted=first.trusted,
    )


def _delivery_options(alert: Alert) -> object:
    """Return what must be equal within a digest: tasks may differ in secrets, templates or rights."""
    return alert.target.secret, alert.target.headers, alert.target.template, alert.trusted
