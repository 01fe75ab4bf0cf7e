"""When alerts may go out. A task and each of its targets can say so, and the target wins."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, NonNegativeInt

from pagebell_core.clock import DAY, parse_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import Duration, as_text, text_matching
from pagebell_core.task.schedule import Schedule

OFF = "off"
_TIME = r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?"


def next_time_of_day(time: str, zone: str, after: int) -> int:
    hour, minute, second = (int(part) for part in [*time.split(":"), "0"][:3])
    return Schedule((f"{second} {minute} {hour} * * *",), DAY, zone, None, "").next_after(after) or after


def _pause(value: object) -> int:
    text = str(as_text(value)).strip()
    return min(parse_duration(f"{text}ms" if text.isdigit() else text), 3660 * DAY)


def _time_of_day(text: str) -> str:
    if text != OFF and not re.fullmatch(_TIME, text):
        raise InvalidInputError(f"{text!r} is not a time of day; write it like 08:00")
    return text


def _hours(text: str) -> str:
    span = re.sub(" *[-–] *", "-", text)
    start, _, end = span.partition("-")
    if span != OFF and (not re.fullmatch(f"{_TIME}-{_TIME}", span) or start.zfill(5) == end.zfill(5)):
        raise InvalidInputError(f"{text!r} is not a span of the day; write it like 22:00-07:00")
    return span


def _off_if_false(value: object) -> object:
    return OFF if value is False else value.strip() if isinstance(value, str) else value


_DAY_TIMES: Any = Literal[False] | text_matching(f"{OFF}|{_TIME}(?: *[-–] *{_TIME})?")

Pause = Annotated[int, BeforeValidator(_pause, Duration | NonNegativeInt)]
"""A duration, or digits for milliseconds."""
TimeOfDay = Annotated[str, BeforeValidator(_off_if_false, _DAY_TIMES), AfterValidator(_time_of_day)]
Hours = Annotated[str, BeforeValidator(_off_if_false, _DAY_TIMES), AfterValidator(_hours)]
