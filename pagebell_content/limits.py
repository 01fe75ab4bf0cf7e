"""The limits on what reading a page may cost. `docs/selectors.md` states them."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from msgspec import Struct

from pagebell_content.errors import CheckError, Retry

T = TypeVar("T")

MAX_HTML_DEPTH = 10_000
MAX_JSON_DEPTH = 200
MAX_XML_DEPTH = 256
MAX_ATTRIBUTES = 1_000
MAX_NAMES = 20_000
MAX_BASE_LENGTH = 2_000
MAX_PDF_PAGES = 2_000
MAX_WORD_MIB = 8
MAX_WORD_PARAGRAPHS = 50_000
MAX_EXCEL_MIB = 64
MAX_CELLS = 2_000_000
MAX_TEXT_LENGTH = 64 * 1024 * 1024
MAX_EXPRESSION_LENGTH = 2_000
EXPRESSION_SECONDS = 5.0
_CLOCK_READ_SECONDS = 0.002


def too_deep(what: str, limit: int) -> CheckError:
    return CheckError("too_deep", f"the {what} is nested too deeply; the limit is {limit:,} levels")


def too_many_attributes() -> CheckError:
    return CheckError("too_large", f"an element has more than {MAX_ATTRIBUTES:,} attributes")


def cut_off(what: str) -> CheckError:
    return CheckError("cut_off", f"the {what} breaks off before its end", Retry.TRANSIENT)


class SizeBudget:
    """Counts text as it is made, where a small page can expand into a huge text."""

    def __init__(self) -> None:
        self._left = MAX_TEXT_LENGTH

    def take(self, text: str) -> str:
        self._left -= len(text)
        if self._left < 0:
            raise CheckError("too_large", f"the text is longer than {MAX_TEXT_LENGTH:,} characters")
        return text


class _Attempt(Struct):
    end: float
    ran_out: bool = False


_ATTEMPT: ContextVar[_Attempt | None] = ContextVar("attempt", default=None)


def attempt_within(seconds: float, function: Callable[..., T], *arguments: object) -> T | None:
    """Call a pure function, or return None if it gives up, as its expressions do after so much CPU time."""
    token = _ATTEMPT.set(attempt := _Attempt(time.thread_time() + seconds))
    try:
        answer = function(*arguments)
    except CheckError:
        if attempt.ran_out:
            return None
        raise
    finally:
        _ATTEMPT.reset(token)
    # The function may have caught the error, and have answered without the expression.
    return None if attempt.ran_out else answer


def give_up_attempt() -> None:
    """End the surrounding `attempt_within`, if there is one, before work that cannot be stopped."""
    if attempt := _ATTEMPT.get():
        attempt.ran_out = True
        raise CheckError("too_complex", "the attempt was given up")


def give_up_if_late() -> None:
    """End the surrounding `attempt_within` if its time is spent. A long loop calls this now and then."""
    if (attempt := _ATTEMPT.get()) and time.thread_time() > attempt.end:
        give_up_attempt()


class TimeBudget:
    """Limit the CPU time of a user's expression. Running out fails the check, and never changes a text."""

    def __init__(self, expression: str) -> None:
        self._expression = expression
        self._read_clock_at = 0.0
        self._end = time.thread_time() + EXPRESSION_SECONDS

    def seconds_left(self) -> float:
        end = min(self._end, attempt.end) if (attempt := _ATTEMPT.get()) else self._end
        if (left := end - time.thread_time()) <= 0:
            raise self.spent()
        return left

    def step(self) -> None:
        if (now := time.monotonic()) >= self._read_clock_at:  # The CPU's clock costs more than most steps.
            self._read_clock_at = now + _CLOCK_READ_SECONDS
            self.seconds_left()

    def spent(self) -> CheckError:
        if attempt := _ATTEMPT.get():
            attempt.ran_out = True
        return CheckError("too_complex", f"{self._expression!r} takes too long on this page; simplify it")
