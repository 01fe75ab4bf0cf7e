"""The errors that Pagebell raises on purpose. Each message is a sentence for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from pagebell_content.errors import AttemptError as AttemptError
from pagebell_content.errors import CheckError as CheckError
from pagebell_content.errors import InvalidInputError as InvalidInputError
from pagebell_content.errors import PagebellError as PagebellError
from pagebell_content.errors import Retry as Retry


class NotFoundError(InvalidInputError):
    """The thing does not exist or belongs to someone else. The two cases must look alike."""


class ForbiddenError(InvalidInputError):
    """Only an admin may do this."""


class ConflictError(InvalidInputError):
    """Something with this id is there already."""


class UnavailableError(PagebellError):
    """The store or the broker is down, or refuses writes. Trying again later can help."""


class DeliveryError(AttemptError):
    """A provider could not send an alert. `retry_after_ms` names its unit, as Retry-After has another."""

    def __init__(
        self, message: str, retry: Retry = Retry.TRANSIENT, *, retry_after_ms: int | None = None
    ) -> None:
        super().__init__(message, retry, retry_after_ms)


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Attribute to `field` any InvalidInputError that is raised inside and names no field."""
    try:
        yield
    except InvalidInputError as error:
        error.field = error.field or field
        raise


def describe(error: BaseException) -> str:
    """Return an error's message, or its class name if a library left the message empty."""
    return str(error) or type(error).__name__
