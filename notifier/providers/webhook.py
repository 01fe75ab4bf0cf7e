"""POST an alert as JSON, or as what the target's template writes, with the Standard Webhooks headers."""

import asyncio
import contextlib
from datetime import UTC, datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from standardwebhooks import Webhook

from notifier.provider import Message
from notifier.rendering.payload import encode
from notifier.rendering.templates import TemplatedMessage
from pagebell_core.addresses.policy import AddressPolicy, RefusedAddressError
from pagebell_core.addresses.transport import GuardedTransport
from pagebell_core.clock import from_datetime
from pagebell_core.errors import DeliveryError, Retry, describe
from pagebell_core.runtime.backoff import parse_retry_after, retry_for_status
from pagebell_core.task.target import Target
from pagebell_core.version import VERSION

STEP_SECONDS = 20
MAX_ANSWER_BYTES = 64 * 1024


class WebhookProvider:
    def __init__(self, secret: str | None, policy: AddressPolicy) -> None:
        self._secret = secret
        self._policy = policy
        # One client for each level of trust, or a member's alert could reuse the operator's connection.
        self._clients: dict[bool, httpx.AsyncClient] = {}

    async def send(self, target: Target, message: Message) -> None:
        (body, content_type), now = _body(message), datetime.now(UTC)
        headers = httpx.Headers({"Content-Type": content_type})
        headers.update(target.headers)
        headers.update({"webhook-id": message.id, "webhook-timestamp": str(int(now.timestamp()))})
        # A member chooses body and receiver, and would get whatever they like signed as the operator.
        if secret := target.secret or (self._secret if message.trusted else None):
            headers["webhook-signature"] = Webhook(secret).sign(message.id, now, body.decode())
        try:
            client = self._client(message.trusted)
            async with client.stream("POST", target.url, content=body, headers=headers) as response:
                await _drain(response)
        except RefusedAddressError as error:
            raise DeliveryError(str(error), Retry.INVALID) from None
        except httpx.InvalidURL as error:
            raise DeliveryError(f"the address cannot be used: {error}", Retry.INVALID) from error
        except httpx.HTTPError as error:
            raise DeliveryError(f"the receiver cannot be reached: {describe(error)}") from error
        if not response.is_success:
            wait = parse_retry_after(response.headers.get("Retry-After"), from_datetime(now))
            hint = "; redirects are not followed" if response.is_redirect else ""
            answer = f"the receiver answered {response.status_code} {response.reason_phrase[:60]}".strip()
            raise DeliveryError(answer + hint, retry_for_status(response.status_code), retry_after_ms=wait)

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    def _client(self, trusted: bool) -> httpx.AsyncClient:
        if trusted not in self._clients:
            self._clients[trusted] = httpx.AsyncClient(
                headers={"User-Agent": f"Pagebell/{VERSION}"},
                # One client serves many users' targets, so it must remember nothing.
                cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
                transport=GuardedTransport(self._policy, trusted),
                timeout=STEP_SECONDS,
            )
        return self._clients[trusted]


def _body(message: Message) -> tuple[bytes, str]:
    if not isinstance(message, TemplatedMessage):
        return encode(message.payload), "application/json"
    return message.text.encode(), "application/json" if message.is_json else "text/plain; charset=utf-8"


async def _drain(response: httpx.Response) -> None:
    """Read and discard the answer's body, so that the connection can be used again."""
    with contextlib.suppress(httpx.HTTPError, TimeoutError):
        async with asyncio.timeout(1):
            async for _ in response.aiter_raw():
                if response.num_bytes_downloaded > MAX_ANSWER_BYTES:
                    return
