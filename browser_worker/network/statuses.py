"""Decide what an HTTP status means for a check, whichever engine met it."""

import re
from collections.abc import Collection, Mapping
from http.client import responses

from pagebell_core.errors import CheckError, Retry
from pagebell_core.runtime.backoff import parse_retry_after, retry_for_status

REDIRECTS = (301, 302, 303, 307, 308)
CHALLENGE_STATUSES = (403, 503)
INCOMPLETE = {202: "the page is not ready", 206: "this is only a part of the page"}
"""These statuses report success, but do not come with the page."""

_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
# Looser than would be safe for a page that was served: this one is a failure in any case.
_CHALLENGE_WORDS = re.compile(
    rb"captcha|cf[-_]chl|just a moment\.\.\.|checking your browser|enable javascript and cookies"
    rb"|you(?: are|'re) (?:a |not a )?(?:human|robot)|are you a (?:human|robot)"
    rb"|_incapsula_resource|ddos-guard"
)


class StatusError(CheckError):
    def __init__(self, status: int, retry_after: int | None) -> None:
        message = f"the server answered {status} {responses.get(status, '')}".strip()
        retry = retry_for_status(status)
        if status in INCOMPLETE:
            message += f": {INCOMPLETE[status]}; to read it anyway, add {status} to acceptStatus"
            retry, retry_after = Retry.TRANSIENT, None
        # A wait holds up the whole site, so one that comes with a lasting error such as 404 is passed over.
        super().__init__("http_status", message, retry, retry_after if retry == Retry.TRANSIENT else None)
        self.status = status


def is_content(status: int, accepted: Collection[int] = ()) -> bool:
    return (200 <= status < 300 and status not in INCOMPLETE) or status in accepted


def require_success(status: int, retry_after: str | None, now: int, accepted: Collection[int] = ()) -> None:
    if not is_content(status, accepted):
        raise StatusError(status, parse_retry_after(retry_after, now))


def refuse_challenge(status: int, headers: Mapping[str, str], body: bytes, now: int) -> None:
    """Raise CheckError if the answer is a bot challenge. `headers` must accept lower-case names."""
    if any(name in headers for name in _CHALLENGE_HEADERS) or (
        status in CHALLENGE_STATUSES and _CHALLENGE_WORDS.search(body[:65536].lower())
    ):
        message = f"the site answered {status} with a bot challenge instead of the page"
        wait = parse_retry_after(headers.get("retry-after"), now)
        raise CheckError("challenge", message, Retry.TRANSIENT, wait)
