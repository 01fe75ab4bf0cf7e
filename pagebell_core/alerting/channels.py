"""Turn a target such as `channel:ops` into the channel's recipients. No I/O and no clock."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from pydantic import ConfigDict, Field

from pagebell_core.records.channel import Channel, ChannelReference, channel_id
from pagebell_core.task.target import CHANNEL, Target

OPTIONS = tuple(name for name in Target.model_fields if name not in ("url", "provider"))
"""The fields of a target that a channel gives to each of its addresses."""


class ChannelRecipient(Target):
    """A target that was reached through a channel. It is stored as a plain target."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    reference: ChannelReference = Field(exclude=True, repr=False)

    @property
    def label(self) -> str:
        return labelled(super().label, self.reference)


def labelled(address: str, reference: ChannelReference | None) -> str:
    """Name a masked address together with its channel, if it has one."""
    if reference is None or address.startswith(f"{CHANNEL}:"):
        return address
    return f"{CHANNEL}:{reference.name} ({address})"


def reference_of(target: Target) -> ChannelReference | None:
    return target.reference if isinstance(target, ChannelRecipient) else None


def channel_ids(name: str, owner: str | None, trusted: bool) -> list[str]:
    """Return the channels that a name may mean, in order. The last is where a new one would be made.

    A member reaches only their own. An admin shares the operator's, and keeps those made as a member.
    """
    return [*([channel_id(name, owner)] if owner else []), *([channel_id(name, None)] if trusted else [])]


def recipients(
    written: Target, ids: Sequence[str], channels: Mapping[str, Channel]
) -> list[ChannelRecipient]:
    """Return the recipients of the first of these channels that exists.

    Without one, the written target stands in for them, and its alerts wait until the channel is made.
    """
    channel = next((channels[each] for each in ids if each in channels), None)
    if channel is None:
        reference = ChannelReference(id=ids[-1], options=written, sole=True)
        return [_recipient(dict(written), reference)]
    singles = split_addresses(channel.urls)
    reference = ChannelReference(
        id=channel.id, revision=channel.revision, options=written, sole=len(singles) == 1
    )
    options = _options_of(channel.options) | _options_of(written)
    return [_recipient(dict(each) | options, reference) for each in singles]


def _recipient(fields: dict[str, Any], reference: ChannelReference) -> ChannelRecipient:
    return ChannelRecipient.model_construct(**fields, reference=reference)


def split_addresses(urls: Iterable[str]) -> list[Target]:
    """Return one target for each distinct recipient of these addresses."""
    return list({single.key: single for url in urls for single in _split(url)}.values())


@lru_cache(maxsize=1024)
def _split(url: str) -> list[Target]:
    return Target(url=url).split()


def _options_of(target: Target) -> dict[str, object]:
    return {name: value for name in OPTIONS if (value := getattr(target, name)) not in (None, {})}
