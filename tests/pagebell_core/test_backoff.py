import pytest

from pagebell_core.clock import DAY
from pagebell_core.runtime.backoff import parse_retry_after, retry_delay


@pytest.mark.parametrize(("failures", "most"), [(0, 1000), (1, 1000), (2, 2000), (7, 64_000), (500, 64_000)])
def test_the_delay_doubles_up_to_64_times_and_is_spread(failures, most):
    delays = {retry_delay(1000, failures, None, seed) for seed in "abcdef"}
    assert len(delays) > 1
    assert 0.8 * most <= min(delays) <= max(delays) <= most


def test_a_longer_wait_that_the_peer_asks_for_wins():
    assert retry_delay(1000, 1, 5000, "a") == 5000
    assert retry_delay(1000, 1, 5, "a") == retry_delay(1000, 1, None, "a")


@pytest.mark.parametrize(
    ("header", "wait"),
    [
        ("120", 120_000),
        ("Thu, 01 Jan 1970 00:01:00 GMT", 59_000),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 0),
        ("99999999999", DAY),
        ("soon", None),
        ("-5", None),
        (None, None),
    ],
)
def test_retry_after_is_seconds_or_a_date(header, wait):
    assert parse_retry_after(header, now=1000) == wait
