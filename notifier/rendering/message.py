"""Render an alert as a subject, a plain text, an HTML page and a webhook body, without I/O or a clock."""

import shlex
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from msgspec import Struct
from msgspec.structs import replace

from notifier.provider import Message
from notifier.rendering.fitting import one_line
from notifier.rendering.payload import MAX_BODY_BYTES, ChangeTexts, build_payload
from pagebell_content.diff.compare import Diff, diff_lines
from pagebell_content.diff.excerpt import Excerpt
from pagebell_content.noise.hint import looks_like_noise
from pagebell_content.summary.items import only_items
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


class ComparedTexts(Struct, frozen=True):
    """An alert's texts, and the passages that a message may show of them."""

    texts: ChangeTexts
    passages: list[Passage]


class AlertSection(Struct, frozen=True):
    """One alert, as a message shows it."""

    alert: Alert
    name: str
    headline: str
    points: Sequence[SummaryPoint]
    excerpt: Excerpt
    payload: dict[str, Any]

    @property
    def task_id(self) -> str:
        """Return the task's id, quoted for a command line."""
        return shlex.quote(id_text(self.alert.task.key))


def render(alert: Alert, previous: str, current: str, pictures: tuple[bytes, bytes] | None = None) -> Message:
    """Render one alert. `pictures` are the screenshots before and after, if they differ."""
    part, images = section_of(alert, compare_texts(alert.event, previous, current), 1), {}
    if pictures:
        from pagebell_content.pictures import marked

        images = dict(zip(("before.jpg@pagebell", "after.jpg@pagebell"), marked(*pictures), strict=True))
    values = {"part": part, "images": images, "noisy": _is_noise(alert.event, previous, current)}
    written = write_message("alert", part.alert, part.name, part.headline, values)
    return Message(**written, payload=part.payload, images=images)


def render_payload(alert: Alert, previous: str, current: str) -> Message:
    """Render an alert for a target that is sent only the webhook body, which costs a fraction of the rest."""
    payload = section_of(alert, compare_texts(alert.event, previous, current), 1).payload
    return Message(
        id=alert.id, thread=alert.thread, subject="", text="", html="", payload=payload, trusted=alert.trusted
    )


def _is_noise(event: Event, previous: str, current: str) -> bool:
    is_text_only = event.kind == "text" and not (event.current and event.current.screenshot_hash)
    is_live_change = event.type == "page.changed" and not event.replay
    return is_live_change and is_text_only and bool(looks_like_noise(previous, current))


def compare_texts(event: Event, previous: str, current: str) -> ComparedTexts:
    has_diff = (event.previous or event.type == "page.added") and previous != current
    diff = diff_lines(previous, current) if has_diff else Diff([])
    told = (only_items(text, event.items) for text in (previous, current))
    summary = summarise(event.kind, *told) if event.previous else None
    # A word found by the first check has no diff, so the lines that hold it are shown.
    shown = diff if event.previous else diff_lines("", _lines_with(event.words, current))
    return ComparedTexts(ChangeTexts(previous, current, diff, summary), arrange(shown, event.outline))


def section_of(
    alert: Alert,
    compared: ComparedTexts,
    parts: int,
    pick: Callable[[list[Passage]], list[Passage]] = list,
) -> AlertSection:
    """Build an alert's section of a message. The more parts the message has, the less room each gets.

    `pick` chooses the passages that the section shows, where others are told elsewhere.
    """
    event, room = alert.event, max(MAX_LINES // parts, 4)
    summary = compared.texts.summary
    if event.changes > 1:
        alert = replace(alert, event=replace(event, reason=_net_reason(event, compared.texts.diff, summary)))
    passages = pick(compared.passages)
    news = one_line(summary.headline if summary and not event.words else _news(alert, passages), MAX_HEADLINE)
    if report := event.model:
        news = one_line("[not judged] " * report.unjudged + (report.summary or news), MAX_HEADLINE)
        reason = "; ".join(filter(None, (alert.event.reason, report.sentence)))
        alert = replace(alert, event=replace(alert.event, reason=reason))
    points = summary.points[:room] if summary else ()
    if summary and points:
        lines = Excerpt([], len(summary.points) + summary.omitted - len(points))
    else:
        lines = passage_excerpt(passages, room, MAX_SPAN, context=1 if parts == 1 else 0)
    texts = replace(compared.texts, brief=_in_brief(news, passages) if passages else None)
    return AlertSection(
        alert=alert,
        name=name_of(alert, summary),
        headline=news,
        points=[replace(point, text=one_line(point.text, 2 * MAX_SPAN)) for point in points],
        excerpt=lines,
        payload=build_payload(alert, texts, (MAX_BODY_BYTES - 1024) // parts),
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


def write_message(
    template: str, alert: Alert, name: str, news: str, values: dict[str, Any]
) -> dict[str, Any]:
    """Fill the text and the HTML template of this name, and return the message's worded fields."""
    time = to_datetime(alert.event.at, zone_named(alert.task.zone)).strftime("%Y-%m-%d %H:%M:%S %Z")
    values = {"name": name, "alert": alert, "time": time, **values}
    return {
        "id": alert.id,
        "thread": alert.thread,
        "subject": f"{'[Replay] ' * alert.event.replay}{name}: {one_line(news, MAX_HEADLINE)}",
        "text": _templates().get_template(f"{template}.txt").render(values),
        "html": _templates().get_template(f"{template}.html").render(values),
        "trusted": alert.trusted,
    }


def name_of(alert: Alert, summary: ChangeSummary | None = None) -> str:
    product = str(summary.details.get("name") or "") if summary else ""
    task = alert.task
    # The pages of a site share its alias, so each goes by its own title or address.
    if name := ("" if task.site else task.alias) or product:
        return one_line(name, MAX_NAME)
    address = task.url.partition("://")[2].rstrip("/")
    return one_line(titled_name(task.title, task.url) if task.title else address, MAX_NAME)


def _news(alert: Alert, passages: Sequence[Passage]) -> str:
    event = alert.event
    if event.error:
        return f"failing: {event.error.message}"
    if passages and event.type == "page.changed":
        return headline(passages, MAX_HEADLINE, name_of(alert))
    return event.reason


def _lines_with(words: tuple[str, ...], text: str) -> str:
    folded = [word.casefold() for word in words]
    return "\n".join(line for line in text.split("\n") if any(word in line.casefold() for word in folded))


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("notifier"),
        autoescape=select_autoescape(),
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
