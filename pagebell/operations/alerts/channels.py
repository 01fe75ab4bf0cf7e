"""List, save and remove named channels. The operator and the admins share theirs; a member has their own."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace
from pydantic import ValidationError

from notifier.providers.registry import require_provider
from pagebell.operations.context import Context
from pagebell.operations.target_views import clear_removed_targets
from pagebell.operations.tasks.credentials import keep_masked, masked, require_headers_stay, require_unmasked
from pagebell.operations.tasks.member_limits import require_members_rule, require_members_target
from pagebell.operations.tasks.target_completion import AddressCompleter
from pagebell_core.alerting.audience import Audience
from pagebell_core.alerting.channels import OPTIONS, channel_ids, recipients, reference_of, split_addresses
from pagebell_core.alerting.corrections import sending_options
from pagebell_core.alerting.readdressing import channel_of, follow_channels
from pagebell_core.alerting.target_secrets import no_such_channel
from pagebell_core.alerting.target_statuses import load_statuses, probe_now
from pagebell_core.errors import ConflictError, InvalidInputError, NotFoundError, blaming
from pagebell_core.ids import id_text
from pagebell_core.records.alert import UNSENT, HeldAlert, OutboxEntry
from pagebell_core.records.channel import Channel
from pagebell_core.records.state import TaskState
from pagebell_core.store.commit import change_states
from pagebell_core.task.documents import Fields
from pagebell_core.task.model import MAX_NOTIFY_LENGTH, WatchTask, read_task
from pagebell_core.task.target import CHANNEL, Target, require_channel_name
from pagebell_core.validation import refusal

T = TypeVar("T")

MAX_RECIPIENTS = 50
MAX_CHANNELS_OF_A_MEMBER = 100
OPTION_NAMES = tuple(Target.model_fields[name].alias or name for name in OPTIONS)
_HOLDS = ("debounce", "quiet_hours", "digest")
_BATCH = 1000


class SavedChannel(Struct, frozen=True):
    channel: Channel
    mended: int
    """How many waiting and dead alerts are on their way again."""
    notes: Sequence[str] = ()
    """What the writer must be told about the addresses."""


def recipients_of_channel(channel: Channel) -> Sequence[Target]:
    return recipients(Target(url=channel.options.url), [channel.id], {channel.id: channel})


async def list_channels(context: Context) -> list[Channel]:
    """Return the channels that the actor's tasks can name, by name."""
    every = [each async for batch in context.store.channels.stream(_BATCH) for each in batch]
    stored = {each.id for each in every}
    return [
        channel
        for channel in every
        if channel.id == next((each for each in _ids(context, channel.name) if each in stored), None)
    ]


async def load_channel(context: Context, name: str) -> Channel:
    """Return the actor's channel of this name. Raises NotFoundError."""
    if channel := await _find(context, _name(name)):
        return channel
    raise NotFoundError(no_such_channel(_name(name)), "name")


async def put_channel(
    context: Context, name: str, urls: Sequence[str] | None, options: Fields
) -> SavedChannel:
    """Make or change a channel, and send its unsent alerts to its new addresses.

    Without `urls` the addresses stay. An option that is left out stays too, and None removes one.
    A mask stands for the stored value. Raises InvalidInputError, and then changes nothing.
    """
    name, table, saved = _name(name), context.store.channels, None
    completer = AddressCompleter(context)
    while not saved:  # Again where another writer got there first.
        old = await _find(context, name)
        if old is None and not context.actor.is_admin:
            await _require_room(context)
        new = await asyncio.to_thread(_edited, context, name, old, urls, options)
        with blaming("urls"):
            completed = tuple([await completer.address(url) for url in new.urls])
        if completed != new.urls:
            new = await asyncio.to_thread(_edited, context, name, old, completed, options)
        saved = await table.save([new])
    if any(getattr(new.options, each) != getattr(old and old.options, each, None) for each in _HOLDS):
        await _retime_held(context, new)
    retry = old is None or sending_options(old.options) != sending_options(new.options)
    mended = await _mend(context, new, retry)
    statuses = await load_statuses(context.store, recipients_of_channel(new), context.actor.scope)
    await probe_now(context.store, statuses.values(), context.clock())
    await clear_removed_targets(context)
    return SavedChannel(saved[new.id], mended, completer.notes)


async def remove_channel(context: Context, name: str, force: bool = False) -> None:
    """Delete a channel. Its unsent alerts wait until one of this name is made again."""
    channel = await load_channel(context, name)
    if not force and (users := await _users_of(context, channel)):
        named = ", ".join(users[:5]) + (f" and {len(users) - 5:,} more" if users[5:] else "")
        raise ConflictError(
            f"the channel {channel.name!r} is in use by {named}; take it out there first, "
            "or remove it by force, and their alerts will wait for it",
            "name",
        )
    await context.store.channels.delete([channel.id])
    waiting = [entry for entry in await _unsent(context, channel) if entry.status == "waiting"]
    await follow_channels(context.store, waiting, context.clock())
    await clear_removed_targets(context)


def _name(text: str) -> str:
    with blaming("name"):
        return require_channel_name(text.strip().removeprefix(f"{CHANNEL}:"))


def _ids(context: Context, name: str) -> list[str]:
    return channel_ids(name, context.actor.user_key, context.actor.is_admin)


async def _find(context: Context, name: str) -> Channel | None:
    found = await context.store.channels.load(ids := _ids(context, name))
    return next((found[each] for each in ids if each in found), None)


async def _require_room(context: Context) -> None:
    if len(await list_channels(context)) >= MAX_CHANNELS_OF_A_MEMBER:
        raise InvalidInputError(f"you have {MAX_CHANNELS_OF_A_MEMBER} channels; remove one first", "name")


def written_options(channel: Channel) -> Fields:
    return channel.options.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def _edited(
    context: Context, name: str, old: Channel | None, urls: Sequence[str] | None, options: Fields
) -> Channel:
    if len(repr((urls, options))) > MAX_NOTIFY_LENGTH:
        raise InvalidInputError(f"the channel is longer than {MAX_NOTIFY_LENGTH:,} characters; shorten it")
    with blaming("urls"):
        addresses = _addresses(context, old.urls if old else (), urls)
    if old:
        stored = masked({"headers": written_options(old).get("headers")})
        require_headers_stay(old.urls, addresses, (stored | options)["headers"])
    target = _options(context, written_options(old) if old else {"url": f"{CHANNEL}:{name}"}, options)
    # Taken from the clock, so that it also rises past that of a removed channel of this name.
    revision = max(context.clock(), old.revision + 1 if old else 1)
    joined = old.joined if old else {}
    return Channel(
        id=old.id if old else _ids(context, name)[-1],
        options=target,
        urls=addresses,
        revision=revision,
        joined={each.key: joined.get(each.key, revision) for each in split_addresses(addresses)},
        version=old.version if old else 0,
    )


def _addresses(context: Context, old: Sequence[str], written: Sequence[str] | None) -> tuple[str, ...]:
    given = list(old) if written is None else _unmasked("urls", [url.strip() for url in written], list(old))
    urls = tuple(dict.fromkeys(filter(None, given)))
    if not urls:
        raise InvalidInputError("a channel needs an address, such as mailto:you@example.com")
    targets = [_target(url) for url in urls]
    if len(split_addresses(urls)) > MAX_RECIPIENTS:
        raise InvalidInputError(f"the channel has more than {MAX_RECIPIENTS} recipients; use a mailing list")
    for target in targets:
        if target.provider == CHANNEL:
            raise InvalidInputError(f"a channel cannot hold another; write out the addresses of {target.url}")
        if target.url in old:
            continue
        if context.actor.is_admin:
            require_provider(target)
        else:
            require_members_target(context, target)
    return urls


def _options(context: Context, old: Fields, written: Fields) -> Target:
    for name in written.keys() - set(OPTION_NAMES):
        raise InvalidInputError(f"a channel has no option {name[:80]!r}; use {', '.join(OPTION_NAMES)}")
    given = {name: value for name, value in (old | written).items() if value not in (None, "")}
    target = _target(_unmasked("secret or headers", given, old))
    if not context.actor.is_admin:
        require_members_target(context, target)
        require_members_rule(context, target.when if given.get("when") != old.get("when") else None)
    return target


def _unmasked(what: str, new: T, old: T) -> T:
    """Replace masks as in a task's `notify`, and refuse one that stands for nothing."""
    fields = keep_masked({"notify": new}, {"notify": old})
    try:
        require_unmasked(fields)
    except InvalidInputError as error:
        raise InvalidInputError(str(error).replace("notify", what, 1)) from None
    kept: T = fields["notify"]
    return kept


def _target(written: object) -> Target:
    try:
        return Target.model_validate(written)
    except ValidationError as error:
        raise refusal(error) from None


async def _unsent(context: Context, channel: Channel) -> list[OutboxEntry]:
    found = []
    for status in UNSENT:
        after = ""
        while entries := await context.store.outbox.find(status, _BATCH, after):
            after = entries[-1].alert.id
            found += [each for each in entries if (own := channel_of(each.alert)) and own.id == channel.id]
    return found


async def _mend(context: Context, channel: Channel, retry: bool) -> int:
    """Move the alerts whose address is gone. With `retry`, the others that have failed get a new try too."""
    entries = await _unsent(context, channel)
    staying = await follow_channels(context.store, entries, context.clock())
    failed = [entry for entry in staying if retry and entry.tried and not entry.claimed]
    await context.store.outbox.save(
        [replace(OutboxEntry.of(each.alert), version=each.version) for each in failed]
    )
    return len(entries) - len(staying) + len(failed)


async def _retime_held(context: Context, channel: Channel) -> None:
    """Give the channel's held alerts its present digest, quiet hours and debounce."""

    def is_ours(held: HeldAlert) -> bool:
        return held.alert.channel is not None and held.alert.channel.id == channel.id

    def refreshed(held: HeldAlert) -> HeldAlert:
        if held.alert.channel is None or not is_ours(held):
            return held
        present = recipients(held.alert.channel.options, [channel.id], {channel.id: channel})[0]
        target = held.alert.target.model_copy(update={name: getattr(present, name) for name in _HOLDS})
        return replace(held, alert=replace(held.alert, target=target))

    def retimed(state: TaskState) -> TaskState:
        return state.hold([refreshed(each) for each in state.held]).after_edit()

    async with aclosing(context.store.states.stream(_BATCH)) as batches:
        keys = [state.key async for states in batches for state in states if any(map(is_ours, state.held))]
    await change_states(context.store, keys, retimed, create=False)


async def _users_of(context: Context, channel: Channel) -> list[str]:
    """Name the settings and the tasks that send to the channel."""
    settings, users = context.settings, []
    for name, targets in (("PAGEBELL_NOTIFY", settings.notify), ("PAGEBELL_OPERATOR", settings.operator)):
        if channel.owner is None and any(each.channel_name == channel.name for each in targets):
            users.append(name)
    async with aclosing(context.store.tasks.stream(_BATCH)) as batches:
        async for documents in batches:
            naming = [
                each
                for each in documents
                if channel.name in str([each.fields.get(name) for name in ("notify", "extra")])
            ]
            tasks = [
                task for each in naming if isinstance(task := read_task(each, settings.timezone), WatchTask)
            ]
            audience = await Audience.of(context.store, tasks, ())
            users += [
                f"task {id_text(task.key)}"
                for task in tasks
                if any(
                    (own := reference_of(each)) and own.id == channel.id
                    for each in audience.expand(task, audience.written(task))
                )
            ]
    return users
