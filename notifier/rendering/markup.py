"""Escape page text so that a chat service shows it, and acts on no markup or mention in it."""

import html
import re
from collections.abc import Callable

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
