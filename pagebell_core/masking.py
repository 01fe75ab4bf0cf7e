"""Recognise credentials and references to secrets, and keep them out of listings, logs and alerts."""

import re
from urllib.parse import unquote

SECRET_REFERENCE = re.compile(r"\$\{(PAGEBELL_SECRET_\w+)\}", re.ASCII)

_CREDENTIAL = re.compile(
    r"(?i)auth(?!or(?!i))|token|key(?!word)|secret|sess|sid\b|pass(?!eng)|pwd|[cx]srf|jwt|login|signature|cookie"
)


def names_a_credential(name: str) -> bool:
    """Tell whether a header, cookie or form field of this name is likely to hold a credential."""
    return _CREDENTIAL.search(name) is not None


MASK = "***"

_USERINFO = re.compile(r"(?<=://)([^/?#\s:]*:)?[^/?#\s]*@")
# A name that ends in "key" counts as a credential, unless it is an ordinary word or arranges a list.
_ORDINARY_KEY = (
    r"[\w.-]{0,20}(?:sort|order|group|filter|search|partition|primary|foreign|cache|thread|lang|category)"
    r"(?:ing|by)?[_.-]?key="
    r"|(?:page|row|project|issue|space|item|product|hot|mon|don|tur|hoc|joc|whis)[_.-]?key="
)
_SECRET_PARAMETER = re.compile(
    r"(?i)([?&;](?=[\w.-]{1,50}=)"
    rf"(?:(?!{_ORDINARY_KEY})[\w.-]{{0,40}}"
    r"(?:token|key|secret|password|passwd|pwd|sig|signature|auth|credential|jwt|app[_-]?id)=|pass=))[^&#\s]+"
)
# The addresses of these chats are known to end in a credential, wherever they turn up.
_CHAT_TOKEN = re.compile(
    r"(?i)(hooks\.slack(?:-gov)?\.com/(?:\w{1,40}/){2,4}|/api/(?:v\d{1,2}/)?webhooks/\d{1,30}/"
    r"|/IncomingWebhook/|api\.telegram\.org/)(?!\w{0,40}/\*\*\*)(?:(?<=Webhook/)[\w/-]+|[\w:-]+)"
)
_ADDRESS_PART = re.compile(r"(?<=[/=])[^/?&#;]+")
_LONG_TOKEN = re.compile(r"(?<=/)(?=[\w:@-]*(?:\d|[a-z][A-Z]))(?=[\w:@-]*[A-Za-z])[\w:@-]{20,}")
_RANDOM_RUN = re.compile(r"[A-Za-z0-9]{18}|\d{16}|(?:[a-z][A-Z][A-Za-z]{0,2}){3}")
_WORD_OR_NUMBER = re.compile(r"[A-Z]?[a-z]+\d{0,4}|\d+[a-z]{0,2}|[A-Za-z]+|.{0,5}")
_AFTER_ITS_NAME = re.compile(r"(?i)(/(?:key|token|secret)/)[^/?#$]+")
MAX_TOKEN_LENGTH = 4000
_MISTYPED_URL = re.compile(r"(?is)\A(?!mailto:)([a-z][\w+.-]*:)[^/]*/.*")
_ONLY_MAILBOXES = re.compile(r"(?i)mailto://[^:/?]*")


def mask_urls(text: str) -> str:
    """Hide the passwords, secret parameters and chat tokens of every URL in a text."""
    if "hook" in text or "telegram" in text:
        text = _CHAT_TOKEN.sub(rf"\1{MASK}", text)
    if "@" not in text and "=" not in text:
        return text
    text = _USERINFO.sub(lambda found: f"{found[1] or ''}{MASK}@", text)
    return _SECRET_PARAMETER.sub(rf"\1{MASK}", text)


def mask_address(address: str) -> str:
    """Hide the secret parts of a target's address, so that it can be shown."""
    if _ONLY_MAILBOXES.fullmatch(address):
        return address
    scheme, separator, rest = mask_urls(address).partition("://")
    if not separator:
        # A service's URL that lacks a slash still holds its token.
        return _MISTYPED_URL.sub(rf"\1{MASK}", scheme)
    if scheme.lower() not in ("http", "https"):
        # Only its provider knows which part of such an address is the secret.
        return f"{scheme}://{MASK}"
    host, slash, path = rest.partition("/")
    path = _ADDRESS_PART.sub(lambda part: MASK if _looks_random(part[0]) else part[0], slash + path)
    path = _LONG_TOKEN.sub(MASK, _AFTER_ITS_NAME.sub(rf"\1{MASK}", path))
    return f"{scheme}://{host}{path}"


def _looks_random(part: str) -> bool:
    """Tell a token in a webhook's path or query from words, numbers and dates."""
    if len(part) > MAX_TOKEN_LENGTH:
        return False
    runs = re.findall("[A-Za-z0-9]+", unquote(SECRET_REFERENCE.sub("", part)))
    return any(_RANDOM_RUN.search(run) or not _WORD_OR_NUMBER.fullmatch(run) for run in runs)
