from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from pagebell_core.clock import HOUR, MINUTE, parse_instant, to_datetime
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.schedule import Schedule, require_cron

BERLIN = "Europe/Berlin"


def cron(*lines, zone="UTC", end=None):
    return Schedule(tuple(map(require_cron, lines)), HOUR, zone, end, "seed")


def runs(schedule, after, count):
    zone = ZoneInfo(schedule.zone)
    return [to_datetime(at, zone) for at in schedule.upcoming(parse_instant(after), count)]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["*/15 * * * *"], ["2030-01-01T00:15", "2030-01-01T00:30"]),
        (["30 0 9 * * *"], ["2030-01-01T09:00:30", "2030-01-02T09:00:30"]),
        (["00 00 00 * * *"], ["2030-01-02T00:00", "2030-01-03T00:00"]),
        (["* * * * * *"], ["2030-01-01T00:00:01", "2030-01-01T00:00:02"]),
        (["0  9 * * THU,fri"], ["2030-01-03T09:00", "2030-01-04T09:00"]),
        (["0 0 * * 7"], ["2030-01-06T00:00", "2030-01-13T00:00"]),
        (["0 0 0 * * 7"], ["2030-01-06T00:00", "2030-01-13T00:00"]),
        (["0 0 29 2 *"], ["2032-02-29T00:00", "2036-02-29T00:00"]),
        (["@daily"], ["2030-01-02T00:00", "2030-01-03T00:00"]),
        (["@hourly"], ["2030-01-01T01:00", "2030-01-01T02:00"]),
        (["0 17 * * *", "0 9 * * *", "0 0 9 * * *"], ["2030-01-01T09:00", "2030-01-01T17:00"]),
    ],
)
def test_cron_lines_give_the_times_strictly_after(lines, expected):
    assert cron(*lines).upcoming(parse_instant("2030-01-01"), 2) == list(map(parse_instant, expected))


def test_a_time_is_still_ahead_one_millisecond_before_it():
    nine = parse_instant("2030-01-01T09:00")
    assert cron("0 9 * * *").next_after(nine - 1) == nine


@pytest.mark.parametrize(
    ("line", "zone", "after", "expected"),
    [
        ("0 9 * * *", "Asia/Kathmandu", "2030-01-01T00:00Z", ["01-01T09:00+05:45"]),
        # The clocks go forward from 02:00 to 03:00 on 31 March.
        ("30 2 * * *", BERLIN, "2030-03-30T12:00Z", ["03-31T03:00+02:00", "04-01T02:30+02:00"]),
        ("0 9 * * *", BERLIN, "2030-03-30T12:00Z", ["03-31T09:00+02:00", "04-01T09:00+02:00"]),
        ("30 * * * *", BERLIN, "2030-03-31T00:00Z", ["03-31T01:30+01:00", "03-31T03:30+02:00"]),
        # They go back from 03:00 to 02:00 on 27 October.
        ("30 2 * * *", BERLIN, "2030-10-26T12:00Z", ["10-27T02:30+02:00", "10-28T02:30+01:00"]),
        ("0 30 2 * * *", BERLIN, "2030-10-26T12:00Z", ["10-27T02:30+02:00", "10-28T02:30+01:00"]),
        ("30 2 * * *", BERLIN, "2030-10-27T02:10+02:00", ["10-27T02:30+02:00", "10-28T02:30+01:00"]),
        ("30 2 * * *", BERLIN, "2030-10-27T02:45+02:00", ["10-28T02:30+01:00"]),
        ("30 2 * * *", BERLIN, "2030-10-27T02:10+01:00", ["10-28T02:30+01:00"]),
        ("30 * * * *", BERLIN, "2030-10-27T02:10+02:00", ["10-27T02:30+02:00", "10-27T02:30+01:00"]),
        ("30 * * * *", BERLIN, "2030-10-27T02:10+01:00", ["10-27T02:30+01:00", "10-27T03:30+01:00"]),
    ],
)
def test_zones_and_daylight_saving(line, zone, after, expected):
    found = runs(cron(line, zone=zone), after, len(expected))
    assert [moment.isoformat(timespec="minutes")[5:] for moment in found] == expected


@pytest.mark.parametrize("zone", [BERLIN, "America/Santiago", "Australia/Lord_Howe"])
@pytest.mark.parametrize("line", ["0 0 * * *", "45 1 * * *", "15 2 * * *", "30 23 * * *"])
def test_a_daily_line_runs_once_on_every_day_of_a_year(zone, line):
    days = [moment.date() for moment in runs(cron(line, zone=zone), "2030-01-01", 365)]
    assert {(later - earlier).days for earlier, later in pairwise(days)} == {1}


@pytest.mark.parametrize("after", ["2030-03-30T23:00Z", "2030-10-26T23:00Z"])
def test_a_line_for_every_hour_keeps_its_rhythm_through_a_change(after):
    times = cron("*/10 * * * *", zone=BERLIN).upcoming(parse_instant(after), 30)
    assert {later - earlier for earlier, later in pairwise(times)} == {10 * MINUTE}


def test_intervals_keep_their_rhythm_and_are_spread_by_id():
    schedules = [Schedule((), 90 * MINUTE, "UTC", None, f"i:{number}") for number in range(200)]
    first, second, third = schedules[0].upcoming(0, 3)
    assert second - first == third - second == 90 * MINUTE
    assert schedules[0].next_after(first + 12345) == second
    assert {schedule.next_after(0) // (10 * MINUTE) for schedule in schedules} == set(range(9))


def test_the_end_is_the_last_time_that_counts():
    end = parse_instant(datetime.fromisoformat("2030-01-02T09:00Z"))
    schedule = cron("0 9 * * *", end=end)
    assert schedule.upcoming(parse_instant("2030-01-01"), 5) == [end - 24 * HOUR, end]
    assert schedule.next_after(end) is None


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("0 0 30 2 *", "never comes"),
        ("R * * * *", "random minute"),
        ("0 r(1-5) * * *", "random hour"),
        ("H 0 * * * *", "random second"),
        ("*/90 * * * *", "use `every`"),
        ("0 0 */25 * * *", "end of the hour field"),
        ("*/0 * * * *", "five fields"),
        ("61 * * * *", "five fields"),
        ("* * * *", "five fields"),
        ("0 0 0 1 1 * 2030", "five fields"),
        ("@reboot", "five fields"),
        ("", "five fields"),
    ],
)
def test_lines_that_would_not_do_what_they_say_are_refused(line, advice):
    with pytest.raises(InvalidInputError, match=advice):
        require_cron(line)
