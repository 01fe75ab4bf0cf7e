"""Read `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`, and choose the operator's proxy for a request."""

import contextlib
from collections.abc import Mapping
from ipaddress import ip_network
from typing import Self

from msgspec import Struct

from pagebell_core.addresses.resolver import without_lookup
from pagebell_core.addresses.zones import literal, unwrapped
from pagebell_core.errors import CheckError, InvalidInputError
from pagebell_core.task.request import require_proxy


class ProxyVariables(Struct, frozen=True):
    http: str = ""
    https: str = ""
    exceptions: tuple[str, ...] = ()

    __repr__ = object.__repr__  # The fields may hold secrets.

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Self:
        """Read the variables. As in other programs, a name in lower case wins, even with an empty value."""
        http, https, exceptions = (
            environment.get(name, environment.get(name.upper(), "")).strip()
            for name in ("http_proxy", "https_proxy", "no_proxy")
        )
        return cls(http, https, tuple(exceptions.lower().replace(",", " ").split()))

    def url_for(self, scheme: str, host: str, port: int | None) -> str | None:
        """Return the proxy's URL, or None for a direct connection. Raises CheckError if it is not valid."""
        url = self.https if scheme == "https" else self.http
        if not url or not self.may_apply(host, port):
            return None
        try:
            return require_proxy(url if "://" in url else f"http://{url}")
        except InvalidInputError as error:
            raise CheckError("proxy", f"{scheme.upper()}_PROXY: {error}") from None

    def may_apply(self, host: str, port: int | None) -> bool:
        """Tell whether a host has a proxy for any scheme. Loopback has none: a proxy would reach itself."""
        return bool(self.http or self.https) and not (
            any(each.is_loopback or each.is_unspecified for each in map(unwrapped, without_lookup(host)))
            or any(_covers(entry.removesuffix(f":{port}"), host) for entry in self.exceptions)
        )


def _covers(entry: str, host: str) -> bool:
    if entry == "*":
        return True
    if (address := literal(host)) is None:
        return f".{host.lower().rstrip('.')}".endswith(f".{entry.strip('*.')}")
    with contextlib.suppress(ValueError):
        return address in ip_network(entry.strip("[]"), strict=False)
    return False
