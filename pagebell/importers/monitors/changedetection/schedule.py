"""Convert a watch's interval, and the weekly time windows that limit it."""

from collections import defaultdict

from pagebell.importers.monitors.changedetection.datastore import WatchSettings
from pagebell.importers.monitors.options import MonitorOptions, number_of
from pagebell.importers.monitors.task_builder import TaskBuilder, duration
from pagebell_core.errors import InvalidInputError

_SECONDS = {"weeks": 604800, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
_USUAL_INTERVAL = 3 * 3600
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES = 24 * 60
_WHOLE_DAY = range(_DAY_MINUTES)


def convert_schedule(watch: WatchSettings, task: TaskBuilder) -> None:
    general, own_interval = watch.datastore.requests, _interval(watch.own)
    follows_general = watch.own.flag("time_between_check_use_default", default=not own_interval)
    tag = watch.deciding_tag("time_between_check", _timing, has_own=not follows_general)
    source = tag or (general if follows_general else watch.own)
    interval = _interval(source) or _interval(general) or _USUAL_INTERVAL
    limit, windows = source.section("time_schedule_limit"), _windows(source)
    if all(window == _WHOLE_DAY for window in windows.values()):
        task.set("every", duration(interval), "the interval")
    elif not any(windows.values()):
        task.pause("its schedule allows no day; give it one with `pagebell edit --every`")
    else:
        zone = limit.text("timezone") or watch.general.text("scheduler_timezone_default")
        if zone := (zone or watch.general.text("timezone")).strip():
            task.set("timezone", zone, "the schedule's time zone")
        step = max(1, round(interval / 60))
        if step * 60 != interval or step > _DAY_MINUTES:
            task.note("within its hours it is checked by the minute, and at least once a day; see cronSyntax")
        task.set("cronSyntax", _cron_lines(windows, step), "the schedule")


def _timing(tag: MonitorOptions) -> object:
    """Return the tag's interval and windows for comparing, or None if it has neither."""
    timing = (_interval(tag), _windows(tag))
    return timing if any(timing) else None


def _windows(options: MonitorOptions) -> dict[str, range]:
    limit = options.section("time_schedule_limit")
    return {day[:3]: _window(limit.section(day)) for day in _DAYS} if limit.flag("enabled") else {}


def _interval(options: MonitorOptions) -> float:
    parts = options.section("time_between_check")
    old = options.number("minutes_between_check") * 60
    return sum(parts.number(unit) * size for unit, size in _SECONDS.items()) or old


def _window(day: MonitorOptions) -> range:
    """Return the day's window in minutes. It ends at midnight, since only today's is ever consulted."""
    if not day.flag("enabled"):
        return range(0)
    hour, minute = map(number_of, (day.text("start_time") or "00:00").partition(":")[::2])
    if hour is None or minute is None or not (0 <= hour < 24 and 0 <= minute < 60):
        raise InvalidInputError(f"the start_time of {day.name} is not a time like 09:00")
    start, length = int(hour * 60 + minute), day.section("duration")
    end = start + int(length.number("hours") * 60 + length.number("minutes"))
    return range(start, min(end + 1, _DAY_MINUTES))


def _cron_lines(windows: dict[str, range], step: int) -> list[str]:
    """Write the windows as cron lines. Hours with the same minutes share a line, and so do equal days."""
    days_by_line = defaultdict(list)
    for day, window in windows.items():
        minutes_by_hour, hours_by_minutes = defaultdict(list), defaultdict(list)
        for time in window[::step]:
            minutes_by_hour[time // 60].append(time % 60)
        for hour, minutes in minutes_by_hour.items():
            hours_by_minutes[_field(minutes, 60)].append(hour)
        for written, hours in hours_by_minutes.items():
            days_by_line[f"{written} {_field(hours, 24)}"].append(day)
    return [f"{line} * * {','.join(days)}" for line, days in days_by_line.items()]


def _field(values: list[int], size: int) -> str:
    if len(values) > 2:
        step = values[1] - values[0]
        if values == list(range(0, size, step)):
            return "*" if step == 1 else f"*/{step}"
        if values == list(range(values[0], values[-1] + 1)):
            return f"{values[0]}-{values[-1]}"
    return ",".join(map(str, values))
