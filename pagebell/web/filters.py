"""The template filters for times, states and messages."""

import re

from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from pagebell.formatting import counted
from pagebell_core.clock import DAY, HOUR, MINUTE, SECOND, parse_instant, to_datetime, to_iso
from pagebell_core.errors import InvalidInputError

_UNITS = ((365 * DAY, "y"), (DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s"))
_HELD_UNTIL = re.compile(r"(?i)(?<=held until )(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)(?=\.?$|;)")
_TONES = {
    **dict.fromkeys(("ok", "success", "sent"), "good"),
    **dict.fromkeys(("failing", "failed", "invalid", "error", "timeout", "dead"), "bad"),
    **dict.fromkeys(("paused", "waiting", "held"), "warn"),
    **dict.fromkeys(("changed", "new"), "info"),
}


def distance(instant: int, now: int) -> str:
    """Describe a time relative to now, such as `5 min ago` or `in 2 h`."""
    gap = abs(instant - now)
    for size, unit in _UNITS:
        if gap >= max(size * 0.99, SECOND):  # Rounding must not make it 60 min.
            amount = f"{round(gap / size)} {unit}"
            return f"in {amount}" if instant > now else f"{amount} ago"
    return "now" if instant >= now else "just now"


def _time(instant: int, text: str | None = None) -> Markup:
    """Mark up a time in UTC, which `local-time.js` rewrites in the reader's zone."""
    exact = to_datetime(instant).strftime("%Y-%m-%d %H:%M:%S UTC")
    if text is None:
        return Markup('<time datetime="{}" class="exact">{}</time>').format(to_iso(instant), exact)
    return Markup('<time datetime="{}" title="{}">{}</time>').format(to_iso(instant), exact, text)


@pass_context
def when(context: Context, instant: int | None) -> Markup:
    return Markup() if instant is None else _time(instant, distance(instant, context["now"]))


def exactly(instant: int | None) -> Markup:
    return Markup() if instant is None else _time(instant)


def badge(state: str, label: str | None = None) -> Markup:
    """Mark up a task's status, a verdict or an alert's delivery in its colour."""
    return Markup('<span class="badge {}">{}</span>').format(_TONES.get(state, ""), label or state)


def coded(message: object) -> Markup:
    """Escape a message, and mark what is between backticks as code."""
    parts = re.split("`([^`]+)`", str(message))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else _with_times(part)
        for index, part in enumerate(parts)
    )


def _with_times(text: str) -> Markup:
    """Mark up the ISO time in a check's stored reason, so that it shows in the reader's zone."""
    parts = _HELD_UNTIL.split(text)
    try:
        return Markup().join(_time(parse_instant(part)) if i % 2 else part for i, part in enumerate(parts))
    except InvalidInputError:
        return escape(text)


def sentence(message: object) -> Markup:
    """Capitalise and end an error's message. A first word such as `cssSelector:` keeps its spelling."""
    text = str(message).strip()
    if re.match(r"[a-z']+[ ,]", text):
        text = text[0].upper() + text[1:]
    return coded(f"{text}." if re.search(r"""[\w'"`)]$""", text) else text)


FILTERS = {each.__name__: each for each in (when, exactly, badge, coded, sentence, counted)}
