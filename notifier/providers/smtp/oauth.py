"""Fetch and renew the access token with which Pagebell logs in to a mail server by XOAUTH2."""

import asyncio
import re
from urllib.parse import urlsplit

import httpx
import msgspec
from msgspec import Struct

from notifier.providers.refusals import HttpResponse, http_refusal
from pagebell_core.clock import MINUTE, SECOND, Clock, system_clock
from pagebell_core.errors import DeliveryError, Retry, describe
from pagebell_core.masking import MASK
from pagebell_core.settings import Settings, is_loopback

STEP_SECONDS = 20
RENEW_EARLY = MINUTE
_TOKEN_URLS = {
    r"smtp(-relay)?\.(gmail|googlemail)\.com": "https://oauth2.googleapis.com/token",
    r"smtp(-mail)?\.(office365|outlook)\.com": "https://login.microsoftonline.com/common/oauth2/v2.0/token",
}
_OFFICE_APPLICATION_SCOPE = "https://outlook.office365.com/.default"


class _TokenGrant(Struct, frozen=True):
    access_token: str
    expires_in: int = 3600
    refresh_token: str | None = None


def uses_oauth(settings: Settings) -> bool:
    return bool(settings.smtp_client_id or settings.smtp_refresh_token)


def token_url_of(settings: Settings) -> str | None:
    """Return the address that issues the mail server's tokens, if there is one that is safe to use."""
    host = urlsplit(settings.smtp or "").hostname or ""
    known = next((url for pattern, url in _TOKEN_URLS.items() if re.fullmatch(pattern, host)), "")
    parts = urlsplit(url := settings.smtp_token_url or known)
    return url if parts.scheme == "https" or is_loopback(parts.hostname or "") else None


class AccessTokens:
    """Keeps one access token for all connections, until shortly before it expires."""

    def __init__(self, settings: Settings, clock: Clock = system_clock) -> None:
        self._settings = settings
        self._clock = clock
        self._refresh_token = settings.smtp_refresh_token
        self._token = ""
        self._renew_at = 0
        self._lock = asyncio.Lock()

    @property
    def is_cached(self) -> bool:
        return self._clock() < self._renew_at

    def forget(self) -> None:
        self._renew_at = 0

    async def current(self) -> str:
        """Return a token that has not expired. Raises DeliveryError."""
        async with self._lock:
            if not self.is_cached:
                grant = await self._request()
                self._token = grant.access_token
                self._renew_at = self._clock() + grant.expires_in * SECOND - RENEW_EARLY
                # Microsoft hands out a new refresh token with each access token.
                self._refresh_token = grant.refresh_token or self._refresh_token
            return self._token

    def mask(self, text: str) -> str:
        """Hide the tokens that no setting holds."""
        for token in filter(None, (self._token, self._refresh_token)):
            text = text.replace(token, MASK)
        return text

    async def _request(self) -> _TokenGrant:
        url, form = self._url(), self._form()
        try:
            async with httpx.AsyncClient(timeout=STEP_SECONDS) as client:
                response = await client.post(url, data=form)
        except httpx.HTTPError as error:
            raise DeliveryError(f"the OAuth server cannot be reached: {describe(error)}") from None
        if not response.is_success:
            answer = HttpResponse(
                response.status_code, response.reason_phrase, response.headers, response.content
            )
            refusal = http_refusal("the OAuth server", answer)
            # The request holds nothing of the alert, so a lasting refusal is never the alert's fault.
            retry = Retry.TARGET if refusal.retry == Retry.INVALID else refusal.retry
            raise DeliveryError(self.mask(str(refusal)), retry, retry_after_ms=refusal.retry_after)
        try:
            return msgspec.json.decode(response.content, type=_TokenGrant, strict=False)
        except msgspec.DecodeError:
            problem = "the OAuth server sent no access token; check PAGEBELL_SMTP_TOKEN_URL"
            raise DeliveryError(problem, Retry.TARGET) from None

    def _url(self) -> str:
        if (url := token_url_of(self._settings)) is None:
            problem = (
                "set PAGEBELL_SMTP_TOKEN_URL to the https:// address that issues the mail server's tokens"
            )
            raise DeliveryError(problem, Retry.TARGET)
        return url

    def _form(self) -> dict[str, str]:
        client = {
            "client_id": self._settings.smtp_client_id,
            "client_secret": self._settings.smtp_client_secret,
        }
        if self._refresh_token:
            grant = {"grant_type": "refresh_token", "refresh_token": self._refresh_token}
        else:
            grant = {"grant_type": "client_credentials", "scope": _OFFICE_APPLICATION_SCOPE}
        return grant | {name: value for name, value in client.items() if value}
