"""Prepare a task's request, with its secrets filled in, for either engine to send."""

import json
from collections.abc import Callable
from typing import Self
from urllib.parse import quote, quote_plus, urljoin, urlsplit

from msgspec import Struct, field
from yarl import URL

from browser_worker.network.access import NetworkAccess
from browser_worker.network.proxy import Proxy, basic_token
from pagebell_core.addresses.zones import literal
from pagebell_core.errors import CheckError, InvalidInputError
from pagebell_core.masking import names_a_credential
from pagebell_core.task.definition import Definition
from pagebell_core.task.request import Pairs, require_one_line

MIN_LITERAL_LENGTH = 8
"""A shorter credential that a task spells out is likely a word that the page has for other reasons."""

_FORM = "application/x-www-form-urlencoded"
# A browser escapes only the other characters, and leaves every escape as it is.
_SAFE_IN_PATH = "%/:@!$&'()+*,;=[]|"
_SAFE_IN_QUERY = _SAFE_IN_PATH + "?\\^`{}"


class PreparedRequest(Struct, frozen=True, kw_only=True):
    url: URL
    """The URL has no user or password: those are in `headers`."""
    method: str = "GET"
    body: bytes | None = None
    headers: dict[str, str] = field(default_factory=dict)
    """The names are in lower case. Like the cookies, the headers are only for the URL's origin."""
    cookies: dict[str, str] = field(default_factory=dict)
    proxy: Proxy | None = None
    verify_tls: bool = True
    accepted: tuple[int, ...] = ()
    """The statuses that count as content for this request, besides those that always do."""

    __repr__ = object.__repr__  # The fields may hold secrets.

    @classmethod
    def of(cls, definition: Definition, access: NetworkAccess) -> Self:
        """Build the request of a definition, or raise CheckError."""
        url = web_url(access.url(definition.url))
        headers = {name.lower(): value for name, value in _expanded(definition.headers, access)}
        written = (entry.strip().partition("=") for entry in headers.pop("cookie", "").split(";"))
        cookies = {name: value for name, _, value in written if name}
        cookies.update(_expanded(definition.cookies, access))
        if definition.basic_auth:
            user, password = map(access.secret, definition.basic_auth)
            headers["authorization"] = _basic(user, password, access)
        elif url.user or url.password:
            headers.setdefault("authorization", _basic(url.user or "", url.password or "", access))
        for name, value in (*headers.items(), *cookies.items()):
            # The last word, so that a token is also found without its `Bearer`.
            if names_a_credential(name) and len(token := value.rpartition(" ")[2]) >= MIN_LITERAL_LENGTH:
                access.scrubber.add(token)
        body = None
        if definition.body is not None:
            guess = "application/json" if definition.body.lstrip().startswith(("{", "[")) else _FORM
            escape = _escape_for(headers.setdefault("content-type", guess).lower())
            body = access.secret(definition.body, escape).encode(errors="replace")
        return cls(
            url=url.with_user(None),
            method=definition.method,
            body=body,
            headers=headers,
            cookies=cookies,
            proxy=access.proxy(definition.proxy),
            verify_tls=definition.verify_tls,
            accepted=definition.accept_status + ((206,) if "range" in headers else ()),
        )

    def is_own_origin(self, url: URL) -> bool:
        """Tell whether credentials may go to `url`: the task's origin, or that origin's move to https."""
        own, other = (self.url.scheme, self.url.port), (url.scheme, url.port)
        upgraded = (own, other) == (("http", 80), ("https", 443))
        return url.raw_host == self.url.raw_host and (own == other or upgraded)


def web_url(text: str, base: URL | None = None) -> URL:
    """Parse a URL, relative to `base`. Raises CheckError for anything but an http or https address.

    The escapes stay as they are written, since a signature may cover them.
    """
    try:
        parts = urlsplit(text.strip() if base is None else urljoin(str(base), text.strip()))
        url = URL(f"{parts.scheme}://{parts.netloc}")
        if url.scheme in ("http", "https") and url.raw_host and url.port:
            # As in a browser, 127.1 and 0x7f000001 are spellings of one address.
            if (address := literal(url.raw_host)) and str(address) != url.raw_host:
                url = url.with_host(str(address))
            path = _escaped(parts.path, _SAFE_IN_PATH)
            return URL.build(
                scheme=url.scheme,
                authority=url.raw_authority,
                path=url.with_path(path).path if "/." in path else path,  # This resolves `.` and `..`.
                query_string=_escaped(parts.query, _SAFE_IN_QUERY),
                fragment=_escaped(parts.fragment, _SAFE_IN_QUERY + "#"),
                encoded=True,
            )
    except ValueError:
        pass
    subject = "the address is" if base is None else "the page redirects to"
    raise CheckError("bad_url", f"{subject} {text!r}, which is no valid http or https address")


def _escaped(text: str, safe: str) -> str:
    return quote(text, safe, errors="surrogateescape")


def _expanded(pairs: Pairs, access: NetworkAccess) -> list[tuple[str, str]]:
    try:
        return [(name, require_one_line(name, access.secret(value))) for name, value in pairs]
    except InvalidInputError as error:
        raise CheckError("secret", f"with its secret filled in, {error}") from None


def _basic(user: str, password: str, access: NetworkAccess) -> str:
    if len(password) >= MIN_LITERAL_LENGTH:
        access.scrubber.add(password)
    access.scrubber.add(f"{user}:{password}")
    return f"Basic {basic_token(user, password)}"


def _escape_for(content_type: str) -> Callable[[str], str]:
    if "json" in content_type:
        return lambda value: json.dumps(value)[1:-1]
    return quote_plus if content_type.startswith(_FORM) else str
