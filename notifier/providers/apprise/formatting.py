"""Format a message for one service: escape it for the service's markup, and fit it into its limits."""

import json

from apprise import NotifyBase, NotifyFormat
from msgspec import Struct

from notifier.provider import Message
from notifier.providers.apprise.services import schemes_of
from notifier.rendering import markup
from notifier.rendering.fitting import MessageParts, fit, shorten
from notifier.rendering.templates import TemplatedMessage

NTFY_BYTES = 3900
"""ntfy turns a message of over 4,096 bytes into an attachment; Apprise does so at 8,000 bytes of JSON."""

_BY_FORMAT = {
    NotifyFormat.TEXT: markup.plain,
    NotifyFormat.HTML: markup.hypertext,
    NotifyFormat.MARKDOWN: markup.commonmark,
}
# Where the format that Apprise declares does not say what the service does with the text.
_BY_SCHEME: dict[str, markup.Escape] = {
    **dict.fromkeys(("json", "form", "xml", "ntfy"), markup.verbatim),
    **dict.fromkeys(("slack", "tgram"), markup.entities),
    **dict.fromkeys(("discord", "guilded", "fluxer", "revolt", "mmost", "zulip"), markup.markdown),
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
        body = markup.around_link(escape, text, link)
        # Translation into a service's own Markdown can make the text longer.
        return _fits(service, title, body) and (
            style != NotifyFormat.MARKDOWN or _fits(service, title, service.dialect_convert(body, style))
        )

    headline, text = "" if title else message.subject, message.text.strip()
    if not (isinstance(message, TemplatedMessage) and fits(fitted := MessageParts(headline, text).text)):
        details = "\n".join(line for line in text.split("\n") if not link or line != link)
        fitted = fit(MessageParts(headline, details, link), fits)
    return ServiceMessage(title, markup.around_link(escape, fitted, link) or "…", style)


def _title(service: NotifyBase, escape: markup.Escape, subject: str) -> str:
    """Build the title, or none where the subject opens the body: chats differ in how they join the two."""
    if service.title_maxlen <= 0 or escape in (markup.entities, markup.markdown):
        return ""
    if escape is markup.hypertext:  # The title of an HTML message is plain text.
        escape = markup.plain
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
