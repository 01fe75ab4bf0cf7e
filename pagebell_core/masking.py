"""Recognise credentials and references to secrets, and keep them out of listings, logs and alerts."""

import re

SECRET_REFERENCE = re.compile(r"\$\{(PAGEBELL_SECRET_\w+)\}", re.ASCII)

_CREDENTIAL = re.compile(
    r"(?i)auth(?!or(?!i))|token|key(?!word)|secret|sess|sid\b|pass(?!eng)|pwd|[cx]srf|jwt|login|signature|cookie"
)


def names_a_credential(name: str) -> bool:
    """Tell whether a header, cookie or form field of this name is likely to hold a credential."""
    return _CREDENTIAL.search(name) is not None


MASK = "***"

_USERINFO = re.compile(r"(?<=://)([^/?#\s:]*:)?[^/?#\s]*@")
_SECRET_PARAMETER = re.compile(
    r"(?i)([?&;][\w.-]{0,40}(?:token|key|secret|password|passwd|pwd|sig|signature|auth)=)[^&#\s]+"
)
# Chat services put the whole credential into the path of a webhook, as one long random segment:
# letters with digits, or capitals among small letters.
_SECRET_SEGMENT = re.compile(r"(?<=/)(?=[\w:@-]*(?:\d|[a-z][A-Z]))(?=[\w:@-]*[A-Za-z])[\w:@-]{20,}")
_MISTYPED_URL = re.compile(r"(?is)\A(?!mailto:)([a-z][\w+.-]*:)[^/]*/.*")


def mask_urls(text: str) -> str:
    """Hide the passwords and secret parameters of every URL in a text."""
    if "@" not in text and "=" not in text:
        return text
    text = _USERINFO.sub(lambda found: f"{found[1] or ''}{MASK}@", text)
    return _SECRET_PARAMETER.sub(rf"\1{MASK}", text)


def mask_address(address: str) -> str:
    """Hide the secret parts of a target's address, so that it can be shown."""
    scheme, separator, rest = mask_urls(address).partition("://")
    if not separator:
        # A service's URL that lacks a slash still holds its token.
        return _MISTYPED_URL.sub(rf"\1{MASK}", scheme)
    if scheme.lower() not in ("http", "https"):
        # Only its provider knows which part of such an address is the secret.
        return f"{scheme}://{MASK}"
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host}{_SECRET_SEGMENT.sub(MASK, slash + path)}"
