"""Format a message for one service: escape its markup and mentions, and fit it into the service's limits."""

import html
import json
import re
from collections.abc import Callable

from apprise import NotifyBase, NotifyFormat
from msgspec import Struct

from notifier.provider import Message
from notifier.providers.apprise.services import schemes_of
from notifier.rendering.fitting import MessageParts, fit, shorten
from notifier.rendering.templates import TemplatedMessage

Escape = Callable[[str], str]

_ZERO_WIDTH_SPACE = "\u200b"
# No escape stops a mention in every service, but none finds one with an invisible character inside.
_MENTION = re.compile(r"@(?=[\w*&!_])|<(?=[!#]|users/|at\b|\w+:)")
_MARKDOWN = re.compile(r"[\\`*_~|\[\]<>#]|&(?=#?\w+;)|^[-+=]", re.MULTILINE)


def verbatim(text: str) -> str:
    return text


def plain(text: str) -> str:
    return _MENTION.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


def markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", plain(text))


def commonmark(text: str) -> str:
    """Escape for strict Markdown, which joins lines unless they end in two spaces."""
    return markdown(text).replace("\n", "  \n")


def entities(text: str) -> str:
    """Escape for Slack and Telegram, which know only the entities for `&<>`, and keep line breaks."""
    return html.escape(plain(text), quote=False)


def hypertext(text: str) -> str:
    return entities(text).replace("\n", "<br>\n")


def around_link(escape: Escape, text: str, link: str) -> str:
    """Escape a text except for the task's own link, which a backslash or invisible character would break."""
    if not link:
        return escape(text)
    shown = html.escape(link, quote=False) if escape in (entities, hypertext) else link
    # Only where it stands alone, or a page could continue it with markup of its own.
    pieces = re.split(rf"(?<!\S){re.escape(link)}(?!\S)", text)
    return shown.join(map(escape, pieces))


NTFY_BYTES = 3900
"""ntfy turns a message of over 4,096 bytes into an attachment; Apprise does so at 8,000 bytes of JSON."""

_BY_FORMAT = {
    NotifyFormat.TEXT: plain,
    NotifyFormat.HTML: hypertext,
    NotifyFormat.MARKDOWN: commonmark,
}
# Where the format that Apprise declares does not say what the service does with the text.
_BY_SCHEME: dict[str, Escape] = {
    **dict.fromkeys(("json", "form", "xml", "ntfy"), verbatim),
    **dict.fromkeys(("slack", "tgram"), entities),
    **dict.fromkeys(("discord", "guilded", "fluxer", "revolt", "mmost", "zulip"), markdown),
}


class ServiceMessage(Struct, frozen=True):
    title: str
    body: str
    format: NotifyFormat


def compose(service: NotifyBase, message: Message) -> ServiceMessage:
    style = service.resolve_format(NotifyFormat.TEXT)
    escape = next((_BY_SCHEME[name] for name in schemes_of(service) & _BY_SCHEME.keys()), _BY_FORMAT[style])
    link = (message.payload.get("task") or {}).get("pageURL") or ""
    title = _title(service, escape, message.subject)

    def fits(text: str) -> bool:
        body = around_link(escape, text, link)
        # Translation into a service's own Markdown can make the text longer.
        return _fits(service, title, body) and (
            style != NotifyFormat.MARKDOWN or _fits(service, title, service.dialect_convert(body, style))
        )

    headline, text = "" if title else message.subject, message.text.strip()
    if not (isinstance(message, TemplatedMessage) and fits(fitted := MessageParts(headline, text).text)):
        details = "\n".join(line for line in text.split("\n") if not link or line != link)
        fitted = fit(MessageParts(headline, details, link), fits)
    return ServiceMessage(title, around_link(escape, fitted, link) or "…", style)


def _title(service: NotifyBase, escape: Escape, subject: str) -> str:
    """Build the title, or none where the subject opens the body: chats differ in how they join the two."""
    if service.title_maxlen <= 0 or escape in (entities, markdown):
        return ""
    if escape is hypertext:  # The title of an HTML message is plain text.
        escape = plain
    room = service.title_maxlen
    if service.overflow_amalgamate_title:
        room = min(room, service.body_maxlen // 2)
    return escape(shorten(subject, lambda text: _units(escape(text)) <= room))


def _fits(service: NotifyBase, title: str, body: str) -> bool:
    if 0 < service.body_max_line_count <= body.count("\n"):
        return False
    if "ntfy" in schemes_of(service):
        return len(json.dumps(body)) <= NTFY_BYTES
    shared = _units(title) + 2 if title and service.overflow_amalgamate_title else 0
    return service.body_maxlen <= 0 or _units(body) + shared <= service.body_maxlen


def _units(text: str) -> int:
    """Measure a text as services do, in UTF-16 units, of which an emoji has two."""
    return len(text.encode("utf-16-le", errors="replace")) // 2
