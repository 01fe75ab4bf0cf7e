"""An alert as a subject, a plain text, an HTML page and a webhook body. No I/O and no clock."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from notifier.payload import Texts, build_digest_payload, build_payload
from notifier.provider import Message
from pagebell_core.clock import to_datetime
from pagebell_core.ids import id_text
from pagebell_core.models.alert import Alert
from pagebell_core.text.diff import Diff, diff_lines
from pagebell_core.text.excerpt import Excerpt, excerpt
from pagebell_core.validation import zone_named

MAX_LINES = 80
MAX_SPAN = 300
"""With MAX_LINES this keeps nearly every mail under the 100 KB at which Gmail cuts it off."""
MAX_NAME = 100
MAX_HEADLINE = 90


def render(alert: Alert, previous: str, current: str) -> Message:
    event = alert.event
    diff = diff_lines(previous, current) if event.previous else Diff([])
    # A word found by the first check has no diff, so the lines that hold it are shown.
    shown = diff if event.previous else diff_lines("", _lines_with(event.words, current))
    payload = build_payload(alert, Texts(previous, current, diff))
    return _message(alert, _headline(alert, diff), payload, excerpt=excerpt(shown, MAX_LINES, MAX_SPAN))


def render_digest(alert: Alert, members: Sequence[Alert], total: int) -> Message:
    """`members` are the first of the `total` alerts that were folded into this one."""
    alert = replace(alert, event=replace(alert.event, reason=f"{total} more alerts about failing tasks"))
    listed = [(_name(each), _one_line(_headline(each, Diff([])), 2 * MAX_HEADLINE)) for each in members]
    payload = build_digest_payload(alert, members, total)
    return _message(alert, alert.event.reason, payload, members=listed, more_members=total - len(members))


def _message(alert: Alert, headline: str, payload: dict[str, Any], **parts: object) -> Message:
    values = {
        "name": _name(alert),
        "event": alert.event,
        "task": alert.task,
        "task_id": id_text(alert.task.key),
        "time": to_datetime(alert.event.at, zone_named(alert.task.zone)).strftime("%Y-%m-%d %H:%M:%S %Z"),
        "excerpt": Excerpt([], 0),
        "members": [],
        **parts,
    }
    return Message(
        id=alert.id,
        thread=alert.thread,
        subject=f"{_name(alert)}: {_one_line(headline, MAX_HEADLINE)}",
        text=_templates().get_template("alert.txt").render(values),
        html=_templates().get_template("alert.html").render(values),
        payload=payload,
        trusted=alert.trusted,
    )


def _name(alert: Alert) -> str:
    return _one_line(alert.task.alias or alert.task.url.partition("://")[2].rstrip("/"), MAX_NAME)


def _headline(alert: Alert, diff: Diff) -> str:
    """A change of one short line is quoted, so that the subject is the whole news."""
    event = alert.event
    if event.error:
        return f"failing: {event.error.message}"
    if event.type == "page.changed":
        match diff.removed, diff.added:
            case [old], [new] if len(old) + len(new) <= MAX_HEADLINE - 3:
                return f"{old} → {new}"
            case [], [new]:
                return f"added “{_one_line(new, MAX_HEADLINE - 8)}”"
            case [old], []:
                return f"removed “{_one_line(old, MAX_HEADLINE - 10)}”"
    return event.reason


def _lines_with(words: tuple[str, ...], text: str) -> str:
    folded = [word.casefold() for word in words]
    return "\n".join(line for line in text.split("\n") if any(word in line.casefold() for word in folded))


def _one_line(text: str, limit: int) -> str:
    line = "".join(filter(str.isprintable, " ".join(text[: 4 * limit].split())))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("notifier"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
