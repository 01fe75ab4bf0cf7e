"""The base errors, and those that reading a page can raise. Each message is a sentence for the user."""

from enum import StrEnum


class PagebellError(Exception):
    """Something went wrong that the user can understand without a traceback."""


class InvalidInputError(PagebellError, ValueError):
    """A task, setting, file or message cannot be used as it is.

    `field` is the one at fault, as a dotted path without list positions, such as `extra.detectWord`.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class Retry(StrEnum):
    """Whether trying again can help."""

    TRANSIENT = "transient"
    """It can, and the try counts against the item's limit."""
    INVALID = "invalid"
    """It cannot."""
    SYSTEM = "system"
    """It can, and the fault is ours, so the try is not counted."""
    TARGET = "target"
    """It can once the target works again, which refuses every alert for now. The try is not counted."""


class AttemptError(PagebellError):
    """One try of a check or a delivery failed. `retry_after` is the wait in ms that the peer asked for."""

    def __init__(self, message: str, retry: Retry, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.retry = retry
        self.retry_after = retry_after


class CheckError(AttemptError):
    """A page could not be fetched or read. `kind` is a stable name, such as `no_match`."""

    screenshot: bytes | None = None
    page: bytes | None = None

    def __init__(
        self, kind: str, message: str, retry: Retry = Retry.INVALID, retry_after: int | None = None
    ) -> None:
        super().__init__(message, retry, retry_after)
        self.kind = kind
