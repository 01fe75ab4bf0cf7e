"""A task's own proxy."""

import base64
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from yarl import URL

from pagebell_core.errors import CheckError, InvalidInputError, Retry
from pagebell_core.models.request_rules import PROXY_PORTS, require_proxy


def basic_token(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


@dataclass(frozen=True, slots=True)
class Proxy:
    scheme: str
    host: str
    port: int
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        """Raises CheckError."""
        try:
            parts = urlsplit(require_proxy(url))
        except InvalidInputError as error:
            raise CheckError("proxy", f"proxy: {error}") from None
        port = parts.port or PROXY_PORTS[parts.scheme]
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        return cls(parts.scheme, parts.hostname or "", port, user, password)

    @property
    def is_http(self) -> bool:
        return self.scheme == "http"

    @property
    def hides_names(self) -> bool:
        """Whether the task asks that this machine's name server never hears of its hosts."""
        return self.scheme in ("socks4a", "socks5h")

    @property
    def headers(self) -> dict[str, str]:
        """What an HTTP proxy must be sent."""
        if not (self.user or self.password):
            return {}
        return {"Proxy-Authorization": f"Basic {basic_token(self.user, self.password)}"}

    @property
    def url(self) -> URL:
        url = URL.build(scheme=self.scheme, host=self.host, port=self.port)
        return url.with_user(self.user).with_password(self.password) if self.headers else url

    def failed(self, cause: str) -> CheckError:
        return CheckError("proxy", f"the proxy {self.host}:{self.port} failed: {cause}", Retry.TRANSIENT)
