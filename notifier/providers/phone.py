"""Read an alert aloud in a phone call, through Twilio's voice API."""

import contextlib
import html

import httpx
import msgspec
from msgspec import Struct

from notifier.provider import Message
from notifier.rendering.fitting import MessageParts, fit
from notifier.rendering.templates import TemplatedMessage
from pagebell_core.clock import system_clock
from pagebell_core.errors import DeliveryError, InvalidInputError, Retry, describe
from pagebell_core.records.listing_keys import titled_name
from pagebell_core.runtime.backoff import parse_retry_after, retry_for_status
from pagebell_core.settings import Settings
from pagebell_core.task.target import Target, phone_number
from pagebell_core.version import VERSION

MAX_TWIML = 4000
"""Twilio's limit in characters (error 32018). Counting bytes stays within it however Twilio counts."""
STEP_SECONDS = 20
NOT_SET = (
    "no Twilio account is set; set PAGEBELL_TWILIO_ACCOUNT, PAGEBELL_TWILIO_TOKEN and PAGEBELL_TWILIO_FROM"
)

# The operator can fix these, and the alert should then still go out.
_OUR_SETTINGS = {
    20003: "check PAGEBELL_TWILIO_ACCOUNT and PAGEBELL_TWILIO_TOKEN",
    21210: "PAGEBELL_TWILIO_FROM must be a number that the account owns or has verified",
}


class _TwilioError(Struct, frozen=True):
    code: int | None = None
    message: str = ""


class PhoneProvider:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = httpx.AsyncClient(timeout=STEP_SECONDS, headers={"User-Agent": f"Pagebell/{VERSION}"})

    async def send(self, target: Target, message: Message) -> None:
        if not message.trusted:
            raise DeliveryError("calls cost the operator money, so only their tasks may call", Retry.INVALID)
        try:
            number = phone_number(target.url)
        except InvalidInputError as error:
            raise DeliveryError(str(error), Retry.INVALID) from None
        response = await self._call(number, twiml(message))
        if not response.is_success:
            raise _error(response)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _call(self, number: str, script: str) -> httpx.Response:
        settings = self._settings
        if not (settings.twilio_account and settings.twilio_token and settings.twilio_from):
            raise DeliveryError(NOT_SET, Retry.SYSTEM)
        try:
            return await self._client.post(
                f"{settings.twilio_url.rstrip('/')}/2010-04-01/Accounts/{settings.twilio_account}/Calls.json",
                data={"To": number, "From": settings.twilio_from, "Twiml": script},
                auth=(settings.twilio_account, settings.twilio_token),
            )
        except httpx.HTTPError as error:
            raise DeliveryError(f"Twilio cannot be reached: {describe(error)}") from None


def twiml(message: Message) -> str:
    if isinstance(message, TemplatedMessage):
        parts = MessageParts("", message.text)
    else:
        parts = MessageParts(f"Pagebell. {message.subject}.", _details(message))
    return _script(fit(parts, lambda text: len(_script(text).encode()) <= MAX_TWIML))


def _details(message: Message) -> str:
    payload = message.payload
    summary = payload.get("summary") or {}
    lines = [
        f"{side.capitalize()}: {line}."
        for side in ("added", "removed", "moved")
        for line in summary.get(side, [])
        if line not in message.subject
    ]
    for event in payload.get("events", []):
        name, address = event["task"]["alias"], event["task"]["pageURL"]
        name = name or (titled_name(event["title"], address) if "title" in event else address)
        lines.append(f"{name}: {event['summary']['headline'] if 'summary' in event else event['reason']}.")
    return "\n".join(["The template failed."] * ("templateError" in payload) + lines)


def _script(text: str) -> str:
    # XML cannot hold control characters, even escaped.
    spoken = "".join(filter(str.isprintable, " ".join(text.replace("→", " to ").split())))
    # Twice, because the start of a call is easily missed.
    return f'<Response><Say loop="2">{html.escape(spoken, quote=False)}</Say></Response>'


def _error(response: httpx.Response) -> DeliveryError:
    problem, status = _TwilioError(), response.status_code
    with contextlib.suppress(msgspec.DecodeError):  # A proxy's error page is no JSON.
        problem = msgspec.json.decode(response.content, type=_TwilioError, strict=False)
    code = f" (error {problem.code})" if problem.code else ""
    answer = f"Twilio answered {status}{code} {problem.message.rstrip('.')}".strip()
    if fix := _OUR_SETTINGS.get(20003 if status == 401 else problem.code or 0):
        return DeliveryError(f"{answer}; {fix}")
    wait = parse_retry_after(response.headers.get("Retry-After"), system_clock())
    return DeliveryError(answer, retry_for_status(status), retry_after_ms=wait)
