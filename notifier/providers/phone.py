"""Read an alert aloud in a phone call, through Twilio's voice API."""

import html
import re

import httpx

from notifier.provider import Message
from notifier.providers.refusals import HttpResponse, http_refusal
from notifier.rendering.short_forms import fit_speech
from pagebell_core.errors import DeliveryError, InvalidInputError, Retry, describe
from pagebell_core.settings import Settings
from pagebell_core.task.target import Target, phone_number
from pagebell_core.version import VERSION

MAX_TWIML = 4000
"""Twilio's limit in characters (error 32018). Counting bytes stays within it however Twilio counts."""
STEP_SECONDS = 20
NOT_SET = (
    "no Twilio account is set; set PAGEBELL_TWILIO_ACCOUNT, PAGEBELL_TWILIO_TOKEN and PAGEBELL_TWILIO_FROM"
)

_FIXES = {
    20003: "check PAGEBELL_TWILIO_ACCOUNT and PAGEBELL_TWILIO_TOKEN",
    21210: "PAGEBELL_TWILIO_FROM must be a number that the account owns or has verified",
    21215: "enable the country in Twilio's geographic permissions",
}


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
            raise DeliveryError(NOT_SET, Retry.TARGET)
        try:
            return await self._client.post(
                f"{settings.twilio_url.rstrip('/')}/2010-04-01/Accounts/{settings.twilio_account}/Calls.json",
                data={"To": number, "From": settings.twilio_from, "Twiml": script},
                auth=(settings.twilio_account, settings.twilio_token),
            )
        except httpx.HTTPError as error:
            raise DeliveryError(f"Twilio cannot be reached: {describe(error)}") from None


def twiml(message: Message) -> str:
    return _script(fit_speech(message, lambda text: len(_script(text).encode()) <= MAX_TWIML))


def _script(text: str) -> str:
    text = re.sub(r"(?m)(?<=\w)$", ".", text)  # The voice pauses at a full stop, and not at a line's end.
    # XML cannot hold control characters, even escaped.
    spoken = "".join(filter(str.isprintable, " ".join(text.replace("→", " to ").split())))
    # Twice, because the start of a call is easily missed.
    return f'<Response><Say loop="2">{html.escape(spoken, quote=False)}</Say></Response>'


def _error(response: httpx.Response) -> DeliveryError:
    answer = HttpResponse(response.status_code, response.reason_phrase, response.headers, response.content)
    error, code = http_refusal("Twilio", answer), answer.fields.get("code")
    fix = _FIXES.get(20003 if answer.status == 401 else code if isinstance(code, int) else 0)
    return DeliveryError(f"{error}; {fix}", Retry.TARGET) if fix else error
