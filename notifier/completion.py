"""Complete a target's address when it is saved, so that sending never has to guess."""

import asyncio

from msgspec import Struct

from notifier.sender import without_secrets
from pagebell_core.alerting.target_secrets import ready_to_send
from pagebell_core.errors import DeliveryError, InvalidInputError
from pagebell_core.settings import Settings
from pagebell_core.task.target import Target


class CompletedAddress(Struct, frozen=True):
    url: str
    note: str | None = None
    """What was filled in. The user must be shown this, because the chat may be a stranger's."""


async def complete_address(url: str, settings: Settings, trusted: bool) -> CompletedAddress:
    """Add the chat to a Telegram URL that names none. Raises InvalidInputError unless there is just one."""
    if url.strip().lower().partition("://")[0] not in ("tgram", "telegram"):
        return CompletedAddress(url)
    return await asyncio.to_thread(_with_telegram_chat, Target(url=url), settings, trusted)


def _with_telegram_chat(target: Target, settings: Settings, trusted: bool) -> CompletedAddress:
    from notifier.providers.apprise.services import open_service
    from notifier.providers.apprise.telegram import ask_for_chat, lacks_chat, recent_chats

    try:
        service = open_service(ready_to_send(target, trusted).url)
    except DeliveryError:  # Its secret may be known to the notifier alone.
        return CompletedAddress(target.url)
    if not lacks_chat(service):
        return CompletedAddress(target.url)
    try:
        chats = recent_chats(service)
    except DeliveryError as error:
        cause = without_secrets(str(error), target, settings)
        raise InvalidInputError(
            f"the bot's chat cannot be found: {cause}; write it like tgram://bot_token/chat_id"
        ) from None
    if len(chats) != 1:
        raise InvalidInputError(ask_for_chat(chats))
    [(number, name)] = chats.items()
    path, mark, query = target.url.partition("?")
    return CompletedAddress(
        f"{path.rstrip('/')}/{number}{mark}{query}",
        f"Telegram alerts will go to {name} (chat {number}), the one chat that has written to the bot; "
        "if that is not yours, write the address like tgram://bot_token/chat_id",
    )
