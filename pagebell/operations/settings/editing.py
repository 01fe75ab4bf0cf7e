"""Change the settings in the store. A credential stays with the server for which it was given."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace
from pydantic import ValidationError

from notifier.providers.registry import require_provider
from notifier.providers.smtp.identity import sender_of
from notifier.providers.smtp.oauth import token_url_of, uses_oauth
from pagebell.operations.alerts.channels import MAX_RECIPIENTS, load_channel
from pagebell.operations.context import Context
from pagebell.operations.settings.effects import follow_default_targets, replan_tasks
from pagebell.operations.settings.views import ADDRESSES, SECRETS, masked_value
from pagebell.operations.tasks.credentials import keep_masked, require_unmasked
from pagebell.operations.tasks.target_completion import AddressCompleter
from pagebell_core.errors import ConflictError, InvalidInputError, NotFoundError, blaming
from pagebell_core.masking import MASK
from pagebell_core.records.stored_settings import StoredSettings
from pagebell_core.settings import PREFIX, SECTIONS, STORABLE, Settings
from pagebell_core.store.settings_loading import refresh_settings
from pagebell_core.task.target import CHANNEL
from pagebell_core.task.target_lines import split_targets
from pagebell_core.validation import explain

MAX_LENGTH = 16_000
_SENT_TO = {
    "smtp_client_secret": ("smtp", "smtp_token_url"),
    "smtp_refresh_token": ("smtp", "smtp_token_url"),
    "model_key": ("model_url",),
}
"""The addresses that receive each secret, or the token that is made from it."""
_NOT_FOR_ANOTHER = "a stored one is not sent to another server or for another user"

Values = dict[str, str]


def setting_named(written: str) -> str:
    """Return the field that `mail_from`, `mail-from`, `mailFrom` or `PAGEBELL_MAIL_FROM` stands for."""
    letters = written.upper().removeprefix(PREFIX).lower().replace("_", "").replace("-", "")
    for name in Settings.model_fields:
        if name.replace("_", "") == letters:
            if name in STORABLE:
                return name
            raise InvalidInputError(f"{name} is read at start; set {PREFIX}{name.upper()} instead", name)
    raise InvalidInputError(f"there is no setting {written[:40]!r}; use {', '.join(STORABLE)}")


async def change_settings(context: Context, changes: Mapping[str, str | None]) -> Sequence[str]:
    """Store settings, written as in the environment, and return what their writer must be told.

    None or an empty text removes a value, and a mask stands for the stored one.
    Raises InvalidInputError with the name of the setting, and then changes nothing.
    """
    context.actor.require_admin("change the settings")
    given = {name: (value or "").strip() for name, value in changes.items()}
    for name, value in given.items():
        _require_writable(context.settings, name, value)
    table, completer = context.store.settings, AddressCompleter(context)
    sections = {section for section, names in SECTIONS.items() if not given.keys().isdisjoint(names)}
    notes: list[str] = []
    zone = context.settings.timezone
    while sections:  # Again where another writer got there first.
        stored, edited = await table.load(sections), []
        for section in sections:
            old = stored.get(section) or StoredSettings(id=section)
            own = {name: value for name, value in given.items() if name in SECTIONS[section]}
            values = await _edited(context, old.values, own, completer)
            notes += [_removal(name) for name in old.values.keys() - values.keys() - own.keys()]
            edited += [replace(old, values=values, test=None)] if values != old.values else []
        sections = {each.id for each in edited} - (await table.save(edited)).keys()
    await refresh_settings(context.store, context.settings)
    if context.settings.timezone != zone:
        await replan_tasks(context)
    if "notify" in given:
        await follow_default_targets(context)
    return [*dict.fromkeys(notes), *completer.notes]


def _removal(name: str) -> str:
    what = name.removeprefix("smtp_").removeprefix("model_").replace("_", " ")
    return f"the stored {what} was removed, because the address that it was given for has changed"


def _require_writable(settings: Settings, name: str, value: str) -> None:
    if value and (variable := settings.fixed_by(name)):
        raise ConflictError(f"{name}: the environment has {variable}, which wins; change it there", name)
    if len(value) > MAX_LENGTH:
        raise InvalidInputError(f"{name}: it is longer than {MAX_LENGTH:,} characters; shorten it", name)
    if not "".join(value.split()).isprintable() or ("\n" in value and name != "notify"):
        raise InvalidInputError(f"{name}: it holds a control character; write it as one plain line", name)


async def _edited(context: Context, old: Values, given: Values, completer: AddressCompleter) -> Values:
    written = {name: value for name, value in given.items() if value != MASK or name not in SECRETS}
    _validated({name: value for name, value in written.items() if value and name != "notify"})
    new = {name: value for name, value in (old | written).items() if value}
    for name in filter(written.get, ADDRESSES):
        new[name] = _unmasked_address(name, new[name], old.get(name, ""))
    for name, addresses in _SENT_TO.items():
        differs = any(_server(old.get(each, "")) != _server(new.get(each, "")) for each in addresses)
        moved = differs and any(map(old.get, addresses))
        if given.get(name) == MASK and (moved or name not in old):
            raise InvalidInputError(f"{name}: enter it again; {_NOT_FOR_ANOTHER}", name)
        if moved and name not in written:
            new.pop(name, None)
    if written.get("notify"):
        new["notify"] = await _targets(context, new["notify"], old.get("notify", ""), completer)
    for name, problem in _mail_problems(_validated(new)):
        raise InvalidInputError(f"{name}: {problem}", name)
    return new


def _validated(values: Mapping[str, object]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise InvalidInputError(explain(error, lambda _: name), name) from None


def _server(url: str) -> object:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port, unquote(parts.username or "")


def _unmasked_address(name: str, new: str, old: str) -> str:
    if new == masked_value(name, old):
        return old
    if name == "smtp" and urlsplit(new).password == MASK and _server(new) == _server(old):
        return new.replace(f":{MASK}@", f":{urlsplit(old).password or ''}@", 1)
    if f":{MASK}@" in new or f"/{MASK}@" in new or f"={MASK}" in new:
        raise InvalidInputError(f"{name}: enter the password again; {_NOT_FOR_ANOTHER}", name)
    return new


def _mail_problems(settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield each setting with which no mail could be sent, and what to do about it."""
    try:
        sender_of(settings)
    except InvalidInputError as error:
        yield "mail_from" if settings.mail_from else "smtp", str(error)
    if settings.smtp and uses_oauth(settings):
        if not urlsplit(settings.smtp).username:
            yield "smtp", "OAuth needs the mailbox as the user name"
        if not token_url_of(settings):
            yield "smtp_token_url", "enter the https:// address that issues the mail server's tokens"
        if not (settings.smtp_client_secret or settings.smtp_refresh_token):
            yield "smtp_client_secret", f"enter it, or a refresh token; {_NOT_FOR_ANOTHER}"


async def _targets(context: Context, new: str, old: str, completer: AddressCompleter) -> str:
    fields = keep_masked({"notify": split_targets(new)}, {"notify": old.split()})
    require_unmasked(fields)
    targets = _validated(fields).notify
    if sum(len(target.split()) for target in targets) > MAX_RECIPIENTS:
        raise InvalidInputError(f"notify: more than {MAX_RECIPIENTS} recipients; use a list", "notify")
    with blaming("notify"):
        for target in targets:
            await asyncio.to_thread(require_provider, target)
            if target.provider == CHANNEL:
                await _require_channel(context, target.channel_name)
        return "\n".join(dict.fromkeys([await completer.address(target.url) for target in targets]))


async def _require_channel(context: Context, name: str) -> None:
    try:
        await load_channel(context, name)
    except NotFoundError as error:
        raise InvalidInputError(str(error)) from None
