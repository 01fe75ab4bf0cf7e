"""Translate Chromium's errors into the failure kinds that the HTTP engine gives the same faults."""

import re

from browser_worker.network.limits import cut_off, redirect_loop
from pagebell_core.errors import CheckError, Retry

_CUT_OFF = ("ERR_CONTENT_LENGTH_MISMATCH", "ERR_INCOMPLETE_CHUNKED_ENCODING", "ERR_CONTENT_DECODING_FAILED")
_NAVIGATION = (
    "context was destroyed",
    "Cannot find context",
    "Cannot find default execution context",
    "target navigated",
)


def browser_error(message: str) -> CheckError:
    if "crashed" in message:
        return CheckError("browser", "the page crashed the browser's tab", Retry.TRANSIENT)
    found = re.search(r"net::(ERR_\w+)", message)
    if found is None:
        # A page can cause this, so the try counts.
        return CheckError("browser", f"the browser failed: {message.splitlines()[0]}", Retry.TRANSIENT)
    code = found[1]
    if "CERT" in code or "SSL" in code:
        return CheckError("tls", f"the secure connection failed: {code}")
    if code in _CUT_OFF:
        return cut_off()
    if code == "ERR_TOO_MANY_REDIRECTS":
        return redirect_loop()
    if code == "ERR_UNEXPECTED_PROXY_AUTH":
        return CheckError("proxy", "the proxy wants another user or password", Retry.TRANSIENT)
    if code == "ERR_UNSAFE_PORT":
        return CheckError("bad_url", 'browsers refuse this port; set engine "http"')
    if code in ("ERR_UNSAFE_REDIRECT", "ERR_UNKNOWN_URL_SCHEME", "ERR_INVALID_REDIRECT"):
        return not_a_web_url()
    return CheckError("network", f"the page did not load: {code}", Retry.TRANSIENT)


def not_a_web_url() -> CheckError:
    return CheckError("bad_url", "the page went on to an address that is not http or https")


def is_navigation(message: str) -> bool:
    """Tell whether Playwright failed only because a frame was navigating, or was removed."""
    return "detached" in message or is_new_document(message)


def is_new_document(message: str) -> bool:
    """Tell whether Playwright failed only because the main frame, which is never removed, was navigating."""
    return any(sign in message for sign in _NAVIGATION)
