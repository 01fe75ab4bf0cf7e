"""Apply the address policy and a time limit to code that opens its own sockets.

Apprise has no hook for either, and uses several network libraries. Python's audit events see every
connection that a thread makes, with the address that it really goes to.
"""

import contextlib
import socket
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from ipaddress import ip_address
from typing import Any

from pagebell_core.addresses.policy import PUBLIC_ONLY, AddressPolicy, RefusedAddressError

_EVENTS = frozenset({"socket.connect", "socket.sendto"})
_current: ContextVar["SocketWatch | None"] = ContextVar("socket watch", default=None)


class SocketWatch:
    """Judges and tracks the connections of one try, so that they can be closed when it times out."""

    def __init__(self, policy: AddressPolicy) -> None:
        self.refusal: str | None = None
        self._policy = policy
        self._lock = threading.Lock()
        self._handles: list[socket.socket] = []
        self._closed = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)
            self.close_all()

    def close_all(self) -> None:
        """Shut every connection down, from any thread. This ends a read that a slow server keeps alive."""
        with self._lock:
            self._closed = True
            while self._handles:
                with self._handles.pop() as handle, contextlib.suppress(OSError):
                    handle.shutdown(socket.SHUT_RDWR)

    def admit(self, connection: socket.socket, address: Any) -> None:
        """Judge and track a connection. A refusal is an OSError, on which libraries close the socket."""
        try:
            self._require_allowed(connection.family, address)
        except RefusedAddressError as error:
            self.refusal = str(error)
            raise PermissionError(self.refusal) from None
        with self._lock:
            if self._closed:
                raise TimeoutError("the try is over")
            # A duplicate, because TLS takes the descriptor away from the socket that connected.
            self._handles.append(socket.fromfd(connection.fileno(), connection.family, connection.type))

    def _require_allowed(self, family: int, address: Any) -> None:
        if family not in (socket.AF_INET, socket.AF_INET6):
            raise RefusedAddressError("the target is a socket on the notifier's own machine")
        no_private = PUBLIC_ONLY if self._policy.public_only else None
        for *_, found in socket.getaddrinfo(address[0], None, family):
            self._policy.route(str(found[0]), [ip_address(found[0])], no_private)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and (watch := _current.get()):
        watch.admit(*arguments)


sys.addaudithook(_audit)
