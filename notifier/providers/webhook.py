"""A POST of JSON, with the Standard Webhooks headers."""

import asyncio
import contextlib
from datetime import UTC, datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from standardwebhooks import Webhook

from notifier.payload import encode
from notifier.provider import Message
from pagebell_core.backoff import parse_retry_after, retry_for_status
from pagebell_core.clock import from_datetime
from pagebell_core.errors import DeliveryError, Retry, describe
from pagebell_core.models.target import Target
from pagebell_core.version import VERSION

STEP_SECONDS = 20
MAX_ANSWER_BYTES = 64 * 1024


class WebhookProvider:
    def __init__(self, secret: str | None) -> None:
        self._secret = secret
        self._client = httpx.AsyncClient(
            headers={"User-Agent": f"Pagebell/{VERSION}", "Content-Type": "application/json"},
            # One client serves every user's targets, so it must remember nothing.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
            timeout=STEP_SECONDS,
        )

    async def send(self, target: Target, message: Message) -> None:
        body, now = encode(message.payload), datetime.now(UTC)
        headers = httpx.Headers(target.headers)
        headers.update({"webhook-id": message.id, "webhook-timestamp": str(int(now.timestamp()))})
        if secret := target.secret or self._secret:
            headers["webhook-signature"] = Webhook(secret).sign(message.id, now, body.decode())
        try:
            async with self._client.stream("POST", target.url, content=body, headers=headers) as response:
                await _drain(response)
        except httpx.InvalidURL as error:
            raise DeliveryError(f"the address cannot be used: {error}", Retry.INVALID) from error
        except httpx.HTTPError as error:
            raise DeliveryError(f"the receiver cannot be reached: {describe(error)}") from error
        if not response.is_success:
            wait = parse_retry_after(response.headers.get("Retry-After"), from_datetime(now))
            hint = "; redirects are not followed" if response.is_redirect else ""
            answer = f"the receiver answered {response.status_code} {response.reason_phrase[:60]}".strip()
            raise DeliveryError(answer + hint, retry_for_status(response.status_code), wait)

    async def aclose(self) -> None:
        await self._client.aclose()


async def _drain(response: httpx.Response) -> None:
    """Reading the answer lets the connection be used again. Only its status matters."""
    with contextlib.suppress(httpx.HTTPError, TimeoutError):
        async with asyncio.timeout(1):
            async for _ in response.aiter_raw():
                if response.num_bytes_downloaded > MAX_ANSWER_BYTES:
                    return
