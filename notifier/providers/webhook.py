"""POST an alert with the Standard Webhooks headers: as JSON, in a chat's format, or from a template."""

import asyncio
import contextlib
import zlib
from datetime import UTC, datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from standardwebhooks import Webhook

from notifier.provider import Message
from notifier.providers.chat_webhooks import chat_body, unwrap_answer
from notifier.providers.refusals import MAX_ANSWER_BYTES, HttpResponse, http_refusal
from notifier.rendering.payload import encode
from notifier.rendering.templates import TemplatedMessage
from pagebell_core.addresses.policy import AddressPolicy, RefusedAddressError
from pagebell_core.addresses.transport import GuardedTransport
from pagebell_core.errors import DeliveryError, Retry, describe
from pagebell_core.task.chat_addresses import ChatFormat, chat_format
from pagebell_core.task.target import Target
from pagebell_core.version import VERSION

STEP_SECONDS = 20


class WebhookProvider:
    def __init__(self, secret: str | None, policy: AddressPolicy) -> None:
        self._secret = secret
        self._policy = policy
        # One client for each level of trust, or a member's alert could reuse the operator's connection.
        self._clients: dict[bool, httpx.AsyncClient] = {}

    async def send(self, target: Target, message: Message) -> None:
        chat, now = chat_format(target.url), datetime.now(UTC)
        body, content_type = _body(message, chat)
        headers = httpx.Headers({"Content-Type": content_type})
        headers.update(target.headers)
        headers.update({"webhook-id": message.id, "webhook-timestamp": str(int(now.timestamp()))})
        # A member chooses body and receiver, and would get whatever they like signed as the operator.
        if secret := target.secret or (self._secret if message.trusted else None):
            headers["webhook-signature"] = Webhook(secret).sign(message.id, now, body.decode())
        try:
            client = self._client(message.trusted)
            async with client.stream("POST", target.url, content=body, headers=headers) as response:
                answer = HttpResponse(
                    response.status_code, response.reason_phrase, response.headers, await _read(response)
                )
        except RefusedAddressError as error:
            raise DeliveryError(str(error), Retry.INVALID) from None
        except httpx.InvalidURL as error:
            raise DeliveryError(f"the address cannot be used: {error}", Retry.INVALID) from error
        except httpx.HTTPError as error:
            raise DeliveryError(f"the receiver cannot be reached: {describe(error)}") from error
        answer = unwrap_answer(chat, answer)
        if not 200 <= answer.status < 300:
            raise http_refusal("the receiver", answer)

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    def _client(self, trusted: bool) -> httpx.AsyncClient:
        if trusted not in self._clients:
            self._clients[trusted] = httpx.AsyncClient(
                headers={"User-Agent": f"Pagebell/{VERSION}", "Accept-Encoding": "identity"},
                # One client serves many users' targets, so it must remember nothing.
                cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
                transport=GuardedTransport(self._policy, trusted),
                timeout=STEP_SECONDS,
            )
        return self._clients[trusted]


def _body(message: Message, chat: ChatFormat | None) -> tuple[bytes, str]:
    if isinstance(message, TemplatedMessage) and message.is_json:
        return message.text.encode(), "application/json"
    if chat:
        return encode(chat_body(chat, message)), "application/json"
    if isinstance(message, TemplatedMessage):
        return message.text.encode(), "text/plain; charset=utf-8"
    return encode(message.payload), "application/json"


async def _read(response: httpx.Response) -> bytes:
    """Read the start of the answer's body. Reading all of a short one also frees the connection for reuse."""
    body = b""
    with contextlib.suppress(httpx.HTTPError, TimeoutError):
        async with asyncio.timeout(1):
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES:
                    break
    # Not httpx's decoder, which expands a chunk without a limit.
    if response.headers.get("Content-Encoding") == "gzip":
        with contextlib.suppress(zlib.error):
            return zlib.decompressobj(wbits=31).decompress(body, MAX_ANSWER_BYTES)
    return body
