"""Write the body that a chat service's own webhook address takes, and read its answer."""

import json
import re
from collections.abc import Collection
from typing import Any

from msgspec import Struct

from notifier.provider import Message
from notifier.providers.markup import Escape, around_links, entities, markdown, plain, utf16_length
from notifier.providers.refusals import HttpResponse
from notifier.rendering.short_forms import fit_message, own_links
from pagebell_core.task.chat_addresses import ChatFormat

TEAMS_BYTES = 24_000
"""Teams takes 28 KB, which include what it adds to the card."""
_NO_LINK_PREVIEWS = 4


class TextFormat(Struct, frozen=True):
    field: str
    escape: Escape
    limit: int
    options: dict[str, Any] = {}


_TEXT_FORMATS = {
    "slack": TextFormat("text", entities, 4000, {"mrkdwn": False, "unfurl_links": False}),
    "discord": TextFormat(
        "content", markdown, 2000, {"allowed_mentions": {"parse": []}, "flags": _NO_LINK_PREVIEWS}
    ),
    "discord_as_slack": TextFormat("text", markdown, 2000),
    "google_chat": TextFormat("text", plain, 4000),
}
_WRAPPED_FAILURE = re.compile(r"(?i)message delivery failed|endpoint returned HTTP error")


def chat_body(chat: ChatFormat, message: Message) -> dict[str, Any]:
    links = own_links(message)
    if chat == "teams":

        def fits_card(text: str) -> bool:
            return len(json.dumps(_teams_card(message.subject, text, links))) <= TEAMS_BYTES

        return _teams_card(message.subject, fit_message(message, fits_card, headline=False), links)
    style = _TEXT_FORMATS[chat]
    text = fit_message(
        message, lambda text: utf16_length(around_links(style.escape, text, links)) <= style.limit
    )
    return {style.field: around_links(style.escape, text, links), **style.options}


def _teams_card(subject: str, text: str, links: Collection[str]) -> dict[str, Any]:
    """Build an Adaptive Card, which both Workflows and the older connectors take."""
    body: list[dict[str, Any]] = [
        {"type": "TextBlock", "text": markdown(subject), "weight": "Bolder", "wrap": True}
    ]
    # Rich text is not read as Markdown, so page text needs no escapes there.
    body += [
        {"type": "RichTextBlock", "spacing": "None", "inlines": [_text_run(line, links)]}
        for line in text.split("\n")
        if line.strip()
    ]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": body,
        "msteams": {"width": "Full"},
    }
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": card,
    }
    return {"type": "message", "summary": plain(subject), "attachments": [attachment]}


def _text_run(line: str, links: Collection[str]) -> dict[str, Any]:
    run: dict[str, Any] = {"type": "TextRun", "text": around_links(plain, line, links)}
    if link := next((word for word in line.split() if word in links), None):
        run["selectAction"] = {"type": "Action.OpenUrl", "url": link}
    return run


def unwrap_answer(chat: ChatFormat | None, answer: HttpResponse) -> HttpResponse:
    """Return the real answer. A Teams connector answers 200 to a message that it could not deliver."""
    if chat != "teams" or answer.status != 200 or not _WRAPPED_FAILURE.search(answer.text):
        return answer
    status = re.search(r"HTTP error ([45]\d\d)", answer.text)
    return HttpResponse(int(status[1]) if status else 502, "", answer.headers, answer.body)
