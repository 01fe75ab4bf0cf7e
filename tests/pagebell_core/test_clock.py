from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from pagebell_core.clock import (
    DAY,
    HOUR,
    MINUTE,
    NEVER,
    format_duration,
    parse_duration,
    parse_instant,
    to_iso,
)
from pagebell_core.errors import InvalidInputError

NEW_YEAR = 1_893_456_000_000


@pytest.mark.parametrize(
    ("text", "duration"),
    [("500ms", 500), ("30s", 30_000), (" 1H 30m ", 90 * MINUTE), ("1.5h", 90 * MINUTE), ("2 w", 14 * DAY)],
)
def test_durations_are_read(text, duration):
    assert parse_duration(text) == duration


@pytest.mark.parametrize("text", ["", "30", "-5m", "5 months", "1,5h", "m", "9" * 99 + "s"])
def test_other_text_is_no_duration(text):
    with pytest.raises(InvalidInputError, match="write it like 30s"):
        parse_duration(text)


@pytest.mark.parametrize("text", ["1M", " 6 M", "1.5M", "1M15d"])
def test_months_are_not_taken_for_minutes(text):
    with pytest.raises(InvalidInputError, match="minutes or months"):
        parse_duration(text)
    assert parse_duration("1H30M") == 90 * MINUTE


@pytest.mark.parametrize(
    ("duration", "text"),
    [(0, "0ms"), (999, "999ms"), (HOUR, "1h"), (90 * MINUTE + 5000, "1h30m"), (DAY + MINUTE, "1d")],
)
def test_durations_show_their_two_largest_units(duration, text):
    assert format_duration(duration) == text


@pytest.mark.parametrize(
    "value",
    [
        NEW_YEAR,
        float(NEW_YEAR),
        str(NEW_YEAR),
        "2030-01-01",
        "20300101",
        " 2030-01-01T00:00:00.000Z ",
        "2030-01-01 01:00+01:00",
        datetime(2030, 1, 1, tzinfo=UTC),
    ],
)
def test_every_form_of_an_instant_is_read(value):
    assert to_iso(parse_instant(value)) == "2030-01-01T00:00:00.000Z"


def test_the_zone_applies_only_where_the_text_names_none():
    berlin = ZoneInfo("Europe/Berlin")
    assert parse_instant("2030-01-01T01:00", berlin) == parse_instant("2030-01-01T00:00Z", berlin) == NEW_YEAR


@pytest.mark.parametrize(
    ("value", "instant"), [(-1, 0), ("0001-01-01", 0), (1e300, NEVER), ("9" * 400, NEVER)], ids=range(4)
)
def test_instants_are_clamped(value, instant):
    assert parse_instant(value) == instant


@pytest.mark.parametrize("value", ["tomorrow", "01/02/2030", "2030-02-30", True, None, float("nan"), []])
def test_other_values_are_no_instant(value):
    with pytest.raises(InvalidInputError, match="is not a time"):
        parse_instant(value)
