"""Record the HTTP answers that Apprise gets. It reports only success or failure, and has no hook for them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from notifier.providers.refusals import HttpResponse

_recorded: ContextVar[list[HttpResponse]] = ContextVar("recorded answers")
_send = HTTPAdapter.send


def answer_of(response: requests.Response) -> HttpResponse:
    return HttpResponse(response.status_code, response.reason or "", response.headers, response.content)


@contextmanager
def record_answers() -> Iterator[list[HttpResponse]]:
    """Collect the answers to this thread's requests. A request that got none empties the list."""
    answers: list[HttpResponse] = []
    token = _recorded.set(answers)
    try:
        yield answers
    finally:
        _recorded.reset(token)


def _send_and_record(adapter: HTTPAdapter, *arguments: Any, **options: Any) -> requests.Response:
    if (answers := _recorded.get(None)) is None:
        return _send(adapter, *arguments, **options)
    try:
        response = _send(adapter, *arguments, **options)
        answers.append(answer_of(response))
    except requests.RequestException:
        answers.clear()
        raise
    if response.status_code == 429:
        # Some plugins would sleep and send again, while the outbox can wait without holding a thread.
        raise requests.RequestException("too many requests")
    return response


HTTPAdapter.send = _send_and_record  # type: ignore[method-assign, assignment]
