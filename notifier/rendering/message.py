"""Render an alert as a subject, a plain text, an HTML page and a webhook body, without I/O or a clock."""

import shlex
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from msgspec import Struct
from msgspec.structs import replace

from notifier.provider import Message
from notifier.rendering.fitting import one_line
from notifier.rendering.payload import (
    MAX_BODY_BYTES,
    ChangeTexts,
    MinorCount,
    build_digest_payload,
    build_payload,
)
from pagebell_content.diff.compare import Diff, diff_lines
from pagebell_content.diff.excerpt import Excerpt
from pagebell_content.noise.hint import looks_like_noise
from pagebell_content.summary.model import ChangeSummary, SummaryPoint
from pagebell_content.summary.passages import Passage, arrange
from pagebell_content.summary.summarise import summarise
from pagebell_content.summary.text import headline, leading, passage_excerpt
from pagebell_core.clock import to_datetime
from pagebell_core.ids import id_text
from pagebell_core.records.alert import Alert, Event
from pagebell_core.records.listing_keys import titled_name
from pagebell_core.validation import zone_named

MAX_LINES = 80
MAX_SPAN = 300
"""With MAX_LINES this keeps nearly every mail under the 100 KB at which Gmail cuts it off."""
MAX_NAME = 100
MAX_HEADLINE = 90
SUMMARY_LINES = 5


class AlertSection(Struct, frozen=True):
    """One alert, as a message shows it."""

    alert: Alert
    name: str
    headline: str
    points: Sequence[SummaryPoint]
    excerpt: Excerpt
    payload: dict[str, Any]
    noisy: bool

    @property
    def task_id(self) -> str:
        """Return the task's id, quoted for a command line."""
        return shlex.quote(id_text(self.alert.task.key))


def render(alert: Alert, previous: str, current: str, pictures: tuple[bytes, bytes] | None = None) -> Message:
    """Render one alert. `pictures` are the screenshots before and after, if they differ."""
    part, images = section_of(alert, previous, current, 1), {}
    if pictures:
        from pagebell_content.pictures import marked

        images = dict(zip(("before.jpg@pagebell", "after.jpg@pagebell"), marked(*pictures), strict=True))
    return _message(part.alert, part.name, part.headline, part.payload, [part], images=images)


def section_of(alert: Alert, previous: str, current: str, parts: int) -> AlertSection:
    """Build an alert's section of a message. The more parts the message has, the less room each gets."""
    event, room = alert.event, max(MAX_LINES // parts, 4)
    diff = diff_lines(previous, current) if event.previous and previous != current else Diff([])
    summary = summarise(event.kind, previous, current) if event.previous else None
    if event.changes > 1:
        alert = replace(alert, event=replace(event, reason=_net_reason(event, diff, summary)))
    # A word found by the first check has no diff, so the lines that hold it are shown.
    shown = diff if event.previous else diff_lines("", _lines_with(event.words, current))
    passages = arrange(shown, event.outline)
    news = one_line(summary.headline if summary and not event.words else _news(alert, passages), MAX_HEADLINE)
    points = summary.points[:room] if summary else ()
    if summary and points:
        lines = Excerpt([], len(summary.points) + summary.omitted - len(points))
    else:
        lines = passage_excerpt(passages, room, MAX_SPAN, context=1 if parts == 1 else 0)
    texts = ChangeTexts(previous, current, diff, summary, _in_brief(news, passages) if passages else None)
    is_text_only = event.kind == "text" and not (event.current and event.current.screenshot_hash)
    noisy = event.type == "page.changed" and is_text_only and looks_like_noise(previous, current)
    return AlertSection(
        alert=alert,
        name=_name(alert, summary),
        headline=news,
        points=[replace(point, text=one_line(point.text, 2 * MAX_SPAN)) for point in points],
        excerpt=lines,
        payload=build_payload(alert, texts, (MAX_BODY_BYTES - 1024) // parts),
        noisy=bool(noisy) and not event.replay,
    )


def _in_brief(news: str, passages: Sequence[Passage]) -> dict[str, Any]:
    """Return the `summary` of the webhook body, which a phone call reads out."""
    lines = passage_excerpt(leading(passages), 2 * SUMMARY_LINES + 1, MAX_SPAN, context=0).lines
    sides = {
        kind: [line.text for line in lines if line.kind == kind][:SUMMARY_LINES]
        for kind in ("added", "removed", "moved")
    }
    return {"headline": news, "heading": one_line(passages[0].heading, MAX_SPAN) or None, **sides}


def _net_reason(event: Event, diff: Diff, summary: ChangeSummary | None) -> str:
    net = f"as the net result of {event.changes} changes"
    if event.words:
        return f"{event.reason}, {net}"
    reason = f"{summary.headline if summary else diff.summary() or 'the look changed'}, {net}"
    # Where the rule kept the last change quiet, the net diff may no longer show why there is an alert.
    overtaken = event.current and event.current.finish_time > event.at
    return f"{reason}; the one that alerted: {event.reason}" if overtaken else reason


def render_digest(
    alert: Alert, parts: Sequence[AlertSection], total: int, minor: MinorCount | None = None
) -> Message:
    """Render a digest, of whose `total` alerts `parts` are the first."""
    payload = build_digest_payload(alert, [part.payload for part in parts], total, minor)
    subject = alert.event.reason
    if minor and minor.count:  # At the top, where no chat's limit cuts it off.
        counted = f"{minor.count:,}{'+' * minor.more} minor change{'s' * (minor.count > 1)}"
        subject += f", and {counted}"
        alert = replace(alert, event=replace(alert.event, reason=f"{subject} that sent no alert"))
    return _message(alert, _name(alert), subject, payload, parts, {}, total - len(parts))


def _message(
    alert: Alert,
    name: str,
    news: str,
    payload: dict[str, Any],
    parts: Sequence[AlertSection],
    images: dict[str, bytes],
    more: int = 0,
) -> Message:
    time = to_datetime(alert.event.at, zone_named(alert.task.zone)).strftime("%Y-%m-%d %H:%M:%S %Z")
    values = {"name": name, "alert": alert, "time": time, "parts": parts, "more": more, "images": images}
    return Message(
        id=alert.id,
        thread=alert.thread,
        subject=f"{'[Replay] ' * alert.event.replay}{name}: {one_line(news, MAX_HEADLINE)}",
        text=_templates().get_template("alert.txt").render(values),
        html=_templates().get_template("alert.html").render(values),
        payload=payload,
        images=images,
        trusted=alert.trusted,
    )


def _name(alert: Alert, summary: ChangeSummary | None = None) -> str:
    product = str(summary.details.get("name") or "") if summary else ""
    task = alert.task
    if name := task.alias or product:
        return one_line(name, MAX_NAME)
    address = task.url.partition("://")[2].rstrip("/")
    return one_line(titled_name(task.title, task.url) if task.title else address, MAX_NAME)


def _news(alert: Alert, passages: Sequence[Passage]) -> str:
    event = alert.event
    if event.error:
        return f"failing: {event.error.message}"
    if passages and event.type == "page.changed":
        return headline(passages, MAX_HEADLINE, _name(alert))
    return event.reason


def _lines_with(words: tuple[str, ...], text: str) -> str:
    folded = [word.casefold() for word in words]
    return "\n".join(line for line in text.split("\n") if any(word in line.casefold() for word in folded))


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("notifier"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
