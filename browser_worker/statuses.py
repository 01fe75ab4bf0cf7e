"""What an HTTP status means for a check, whichever engine met it."""

from http.client import responses

from pagebell_core.backoff import parse_retry_after, retry_for_status
from pagebell_core.errors import CheckError


def require_success(status: int, retry_after: str | None, now: int) -> None:
    if not 200 <= status < 300:
        message = f"the server answered {status} {responses.get(status, '')}".strip()
        raise CheckError(
            "http_status", message, retry_for_status(status), parse_retry_after(retry_after, now)
        )
