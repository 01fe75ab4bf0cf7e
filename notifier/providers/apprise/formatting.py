"""Format a message for one service: escape its markup and mentions, and fit it into the service's limits."""

import json

from apprise import NotifyBase, NotifyFormat
from msgspec import Struct

from notifier.provider import Message
from notifier.providers.apprise.services import schemes_of
from notifier.providers.markup import (
    Escape,
    around_links,
    commonmark,
    entities,
    hypertext,
    markdown,
    plain,
    utf16_length,
    verbatim,
)
from notifier.rendering.fitting import shorten
from notifier.rendering.short_forms import fit_message, own_links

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
    links = own_links(message)
    title = _title(service, escape, message.subject)

    def fits(text: str) -> bool:
        body = around_links(escape, text, links)
        # Translation into a service's own Markdown can make the text longer.
        return _fits(service, title, body) and (
            style != NotifyFormat.MARKDOWN or _fits(service, title, service.dialect_convert(body, style))
        )

    fitted = fit_message(message, fits, headline=not title)
    return ServiceMessage(title, around_links(escape, fitted, links) or "…", style)


def _title(service: NotifyBase, escape: Escape, subject: str) -> str:
    """Build the title, or none where the subject opens the body: chats differ in how they join the two."""
    if service.title_maxlen <= 0 or escape in (entities, markdown):
        return ""
    if escape is hypertext:  # The title of an HTML message is plain text.
        escape = plain
    room = service.title_maxlen
    if service.overflow_amalgamate_title:
        room = min(room, service.body_maxlen // 2)
    return escape(shorten(subject, lambda text: utf16_length(escape(text)) <= room))


def _fits(service: NotifyBase, title: str, body: str) -> bool:
    if 0 < service.body_max_line_count <= body.count("\n"):
        return False
    if "ntfy" in schemes_of(service):
        return len(json.dumps(body)) <= NTFY_BYTES
    shared = utf16_length(title) + 2 if title and service.overflow_amalgamate_title else 0
    return service.body_maxlen <= 0 or utf16_length(body) + shared <= service.body_maxlen
