"""Send through Apprise. It blocks, so each try runs in a thread of its own.

Apprise has no hook for the address policy or a time limit, and uses several network libraries. Python's
audit events see every connection that a thread makes, with the address that it really goes to.
"""

import asyncio
import contextlib
import socket
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextvars import ContextVar
from ipaddress import ip_address
from typing import Any

from notifier.provider import Message
from pagebell_core.addresses.policy import PUBLIC_ONLY, AddressPolicy, RefusedAddressError
from pagebell_core.errors import DeliveryError, InvalidInputError, Retry
from pagebell_core.task.target import Target

_EVENTS = frozenset({"socket.connect", "socket.sendto"})
_current: ContextVar["SocketTracker | None"] = ContextVar("socket watch", default=None)


class SocketTracker:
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


MAX_THREADS = 256
MAX_THREADS_PER_TARGET = 8
"""These equal the dispatcher's limits.

They matter only where threads outlive their tries, as in a name lookup.
"""
MAX_REMEMBERED = 10_000


class AppriseProvider:
    def __init__(self, policy: AddressPolicy, validate: Callable[[Target], None]) -> None:
        """`validate` raises InvalidInputError for a target that nothing can send to."""
        self._validate = validate
        self._policy = policy
        self._running: dict[Future[None], str] = {}
        self._reached: deque[str] = deque(maxlen=MAX_REMEMBERED)

    async def send(self, target: Target, message: Message) -> None:
        self._running = {outcome: key for outcome, key in self._running.items() if not outcome.done()}
        keys = list(self._running.values())
        if keys.count(target.key) >= MAX_THREADS_PER_TARGET or len(keys) >= MAX_THREADS:
            raise DeliveryError("earlier tries are still hanging", Retry.SYSTEM)
        watch, outcome = SocketTracker(self._policy), Future[None]()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                with watch.watching():
                    _send(target, message, self._validate, self._reached)
            except Exception as error:
                outcome.set_exception(DeliveryError(watch.refusal, Retry.INVALID) if watch.refusal else error)
            else:
                outcome.set_result(None)

        # Not a pool: its queue would put one target behind another, and its threads hold up the exit.
        threading.Thread(target=run, name="apprise", daemon=True).start()
        self._running[outcome] = target.key
        try:
            await asyncio.wrap_future(outcome)
        finally:
            watch.close_all()


def _send(target: Target, message: Message, validate: Callable[[Target], None], reached: deque[str]) -> None:
    # Imported here, so that the event loop does not wait for it.
    from notifier.providers.apprise.sending import send_to_each
    from notifier.providers.apprise.services import has_fixed_host, open_service

    try:
        validate(target)
        service = open_service(target.url)
    except InvalidInputError as error:
        raise DeliveryError(str(error), Retry.INVALID) from None
    if not (message.trusted or has_fixed_host(service)):
        refusal = f"only the operator's own tasks may use this {target.provider}:// target; use a webhook"
        raise DeliveryError(refusal, Retry.INVALID)
    send_to_each(service, target, message, reached)
