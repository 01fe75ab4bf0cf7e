"""Find the chat of a Telegram URL that names none.

Apprise would take the first chat among the bot's updates on every try. Those last a day, and anyone may write
to a bot, so the chat is looked up once and its name is shown.
"""

from typing import Any

import requests
from apprise import NotifyBase

from notifier.providers.apprise.answers import answer_of
from notifier.providers.apprise.services import STEP_SECONDS, schemes_of
from notifier.providers.refusals import http_refusal
from notifier.rendering.fitting import one_line
from pagebell_core.errors import DeliveryError

MAX_LISTED = 5
MAX_NAME = 50
_UPDATES_WITH_A_CHAT = ("message", "edited_message", "channel_post", "my_chat_member")


def lacks_chat(service: NotifyBase) -> bool:
    return "tgram" in schemes_of(service) and not getattr(service, "targets", None)


def recent_chats(service: Any) -> dict[int, str]:
    """Return the names of the chats that wrote to the bot lately, by id. Blocks, and raises DeliveryError."""
    url = f"{service.notify_url}{service.bot_token}/getUpdates"
    try:
        answer = answer_of(requests.post(url, timeout=STEP_SECONDS, allow_redirects=False))
    except requests.RequestException:  # Its message holds the token.
        raise DeliveryError("Telegram cannot be reached") from None
    if answer.status != 200 or not isinstance(updates := answer.fields.get("result"), list):
        raise http_refusal("Telegram", answer)
    chats = [update[kind]["chat"] for update in updates for kind in _UPDATES_WITH_A_CHAT if kind in update]
    return {int(chat["id"]): _name(chat) for chat in chats}


def _name(chat: dict[str, Any]) -> str:
    name = one_line(" ".join(chat.get(part, "") for part in ("title", "first_name", "last_name")), MAX_NAME)
    return f"{name} @{one_line(chat['username'], MAX_NAME)}".strip() if "username" in chat else name


def ask_for_chat(chats: dict[int, str]) -> str:
    """Tell the user how to name the chat."""
    fix = "the Telegram address names no chat; write it like tgram://bot_token/chat_id"
    if not chats:
        return f"{fix}, or send the bot a message and save the address again"
    listed = ", ".join(f"{number} ({name})" for number, name in list(chats.items())[-MAX_LISTED:])
    more = f" and {len(chats) - MAX_LISTED} more" if len(chats) > MAX_LISTED else ""
    return f"{fix}; the bot has heard from {listed}{more}"
