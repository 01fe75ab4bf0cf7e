"""Define the limits of a check, which `docs/requests.md` states, and the errors that both engines raise."""

from pagebell_core.errors import CheckError, Retry

MAX_PAGE_BYTES = 32 * 1024 * 1024
MAX_REDIRECTS = 10
MAX_RESULT_BYTES = 8 * 1024 * 1024
"""This limits the compressed text and page together. Messages and MongoDB documents stop at 16 MB."""


def too_large() -> CheckError:
    return CheckError("too_large", "the page is larger than 32 MiB")


def timed_out(seconds: float) -> CheckError:
    return CheckError("timeout", f"the page did not load within {seconds:g} seconds", Retry.TRANSIENT)


def cut_off() -> CheckError:
    return CheckError("cut_off", "the body ends too early", Retry.TRANSIENT)


def redirect_loop() -> CheckError:
    return CheckError("redirect_loop", f"the page redirects more than {MAX_REDIRECTS} times")
