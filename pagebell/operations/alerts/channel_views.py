"""Combine a channel with the latest try at each of its recipients, for showing."""

from collections.abc import Sequence
from itertools import chain

from msgspec import Struct

from pagebell.operations.alerts.channels import OPTION_NAMES, recipients_of_channel, written_options
from pagebell.operations.context import Context
from pagebell.operations.target_views import TargetView, view_targets
from pagebell.operations.tasks.credentials import masked
from pagebell_core.alerting.target_statuses import load_statuses
from pagebell_core.records.channel import Channel
from pagebell_core.task.documents import Fields
from pagebell_core.task.target import Target


class ChannelView(Struct, frozen=True):
    """A channel with its credentials masked."""

    name: str
    urls: Sequence[str]
    options: Fields
    """Those that are set, under their names in JSON."""
    recipients: Sequence[TargetView]

    def public(self) -> Fields:
        options = {name: self.options.get(name) for name in OPTION_NAMES}
        recipients = [each.public() for each in self.recipients]
        return {"name": self.name, "urls": list(self.urls), **options, "recipients": recipients}


async def view_channels(context: Context, channels: Sequence[Channel]) -> list[ChannelView]:
    member, recipients = context.actor.scope, [recipients_of_channel(each) for each in channels]
    statuses = await load_statuses(context.store, chain(*recipients), member)
    views = []
    for channel, targets in zip(channels, recipients, strict=True):
        options, *urls = masked({"notify": [written_options(channel), *channel.urls]})["notify"]
        shown = {name: options[name] for name in OPTION_NAMES if name in options}
        addresses = [Target.model_construct(**dict(each)) for each in targets]  # Labelled without the name.
        views.append(ChannelView(channel.name, urls, shown, view_targets(addresses, member, statuses)))
    return views
