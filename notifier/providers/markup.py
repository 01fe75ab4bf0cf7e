"""Escape page text for the markup of chat services, so that it stays text and mentions nobody."""

import html
import re
from collections.abc import Callable, Collection
from urllib.parse import quote

Escape = Callable[[str], str]

_ZERO_WIDTH_SPACE = "\u200b"
# No escape stops a mention in every service, but none finds one with an invisible character inside.
_MENTION = re.compile(r"@(?=[\w*&!_])|<(?=[!#]|users/|at\b|\w+:)")
_MARKDOWN = re.compile(r"[\\`*_~|\[\]<>#]|&(?=#?\w+;)|^[-+=]", re.MULTILINE)
# A site chooses the addresses of its own pages.
_MARKUP_IN_LINK = re.compile(r"[<>`]|(?<=\])\(|@(?=(?:everyone|here|channel|all)\b)")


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


def around_links(escape: Escape, text: str, links: Collection[str]) -> str:
    """Escape a text except for Pagebell's own links, which a backslash or invisible character would break."""
    pieces, start = [], 0
    # Only where one stands alone, or a page could continue it with markup of its own.
    for word in re.finditer(r"\S+", text):
        if word[0] in links:
            link = (
                word[0] if escape is verbatim else _MARKUP_IN_LINK.sub(lambda sign: quote(sign[0]), word[0])
            )
            shown = html.escape(link, quote=False) if escape in (entities, hypertext) else link
            pieces += [escape(text[start : word.start()]), shown]
            start = word.end()
    return "".join([*pieces, escape(text[start:])])


def utf16_length(text: str) -> int:
    """Measure a text as services do, in UTF-16 units, of which an emoji has two."""
    return len(text.encode("utf-16-le", errors="replace")) // 2
