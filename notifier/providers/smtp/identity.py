"""Work out the sender's address and the name with which Pagebell greets the mail server."""

import re
import socket
from email.utils import parseaddr
from urllib.parse import unquote, urlsplit

import idna

from pagebell_core.errors import InvalidInputError
from pagebell_core.settings import Settings

FALLBACK_NAME = "pagebell.internal"
_FULL_NAME = re.compile(
    r"(?i)(?!localhost\.)([a-z0-9-]+\.)+(?!(local|localdomain|localhost|lan|home)$)[a-z][a-z0-9-]*"
)


def ascii_domain(address: str) -> str:
    """Encode an address's domain by IDNA 2008. The standard library's older rules turn ß into ss."""
    name, _, domain = address.rpartition("@")
    try:
        return address if domain.isascii() else f"{name}@{idna.encode(domain, uts46=True).decode()}"
    except idna.IDNAError:
        raise InvalidInputError(f"{domain!r} is not a valid domain; check the mail address") from None


def sender_of(settings: Settings) -> tuple[str, str]:
    """Return the sender's name and address."""
    login = unquote(urlsplit(settings.smtp or "").username or "")
    default = ("Pagebell", login if "@" in login else "pagebell@localhost")
    name, address = parseaddr(settings.mail_from) if settings.mail_from else default
    return name, ascii_domain(address)


def greeting_name(settings: Settings) -> str:
    """Pick the name for EHLO. The library's default asks DNS, which can take seconds.

    Strict servers refuse a bare name, and Google's relay refuses a loopback address.
    """
    names = (socket.gethostname(), settings.url_host or "", sender_of(settings)[1].rpartition("@")[2])
    return settings.smtp_name or next(filter(_FULL_NAME.fullmatch, names), FALLBACK_NAME)
