"""Send through Apprise. It blocks, so each try runs in a thread of its own."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future

from notifier.provider import Message
from notifier.providers.apprise.sockets import SocketWatch
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.errors import DeliveryError, InvalidInputError, Retry
from pagebell_core.task.target import Target

MAX_THREADS = 256
MAX_THREADS_PER_TARGET = 8
"""These equal the dispatcher's limits.

They matter only where threads outlive their tries, as in a name lookup.
"""


class AppriseProvider:
    def __init__(self, policy: AddressPolicy, validate: Callable[[Target], None]) -> None:
        """`validate` raises InvalidInputError for a target that nothing can send to."""
        self._validate = validate
        self._policy = policy
        self._running: dict[Future[None], str] = {}

    async def send(self, target: Target, message: Message) -> None:
        self._running = {outcome: key for outcome, key in self._running.items() if not outcome.done()}
        keys = list(self._running.values())
        if keys.count(target.key) >= MAX_THREADS_PER_TARGET or len(keys) >= MAX_THREADS:
            raise DeliveryError("earlier tries are still hanging", Retry.SYSTEM)
        watch, outcome = SocketWatch(self._policy), Future[None]()
        outcome.set_running_or_notify_cancel()
        # Not a pool: its queue would put one target behind another, and its threads hold up the exit.
        threading.Thread(
            target=_run, name="apprise", args=(target, message, self._validate, watch, outcome), daemon=True
        ).start()
        self._running[outcome] = target.key
        try:
            await asyncio.wrap_future(outcome)
        finally:
            watch.close_all()


def _run(
    target: Target,
    message: Message,
    validate: Callable[[Target], None],
    watch: SocketWatch,
    outcome: Future[None],
) -> None:
    try:
        with watch.watching():
            _send(target, message, validate)
    except Exception as error:
        outcome.set_exception(DeliveryError(watch.refusal, Retry.INVALID) if watch.refusal else error)
    else:
        outcome.set_result(None)


def _send(target: Target, message: Message, validate: Callable[[Target], None]) -> None:
    # Imported here, so that the event loop does not wait for it.
    from apprise import NotifyFormat

    from notifier.providers.apprise.formatting import compose
    from notifier.providers.apprise.services import capture_log, has_fixed_host, open_service

    try:
        validate(target)
        service = open_service(target.url)
    except InvalidInputError as error:
        raise DeliveryError(str(error), Retry.INVALID) from None
    if not (message.trusted or has_fixed_host(service)):
        refusal = f"only the operator's own tasks may use this {target.provider}:// target; use a webhook"
        raise DeliveryError(refusal, Retry.INVALID)
    composed = compose(service, message)
    with capture_log() as problems:
        # Apprise translates Markdown for services with a dialect of their own, and touches nothing else.
        sent = service.notify(
            body=composed.body,
            title=composed.title,
            body_format=composed.format,
            body_passthrough=composed.format != NotifyFormat.MARKDOWN,
        )
    if not sent:
        raise DeliveryError("; ".join(problems) or f"{service.service_name} did not accept the message")
