"""Render pages from templates, with their filters, and build addresses that hold behind a reverse proxy."""

import re
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from pagebell.formatting import counted
from pagebell_content.hashing import sha256
from pagebell_core.alerting.channels import labelled
from pagebell_core.clock import DAY, HOUR, MINUTE, SECOND, parse_instant, to_datetime, to_iso
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import task_path
from pagebell_core.records.history import clip

STATIC = Path(__file__).with_name("static")
_NOTICE = "pagebell_notice"
_NOTICE_SECONDS = 60
_NOTICE_BYTES = 1200
"""Percent-encoded, this still fits in a cookie."""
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


_TEMPLATES = Environment(
    loader=PackageLoader("pagebell.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    {each.__name__: each for each in (when, exactly, badge, coded, sentence, counted, labelled)}
)


def url(request: Request, path: str, **query: object) -> str:
    """Build an address under the prefix, leaving out parameters that are None or empty."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    return f"{request.scope.get('root_path', '')}{path}{'?' if given else ''}{given}"


def static(request: Request, name: str) -> str:
    """Return a static file's address. It changes with the content, so that no cache outlives an upgrade."""
    return url(request, f"/static/{name}", v=_fingerprint(name))


@cache
def _fingerprint(name: str) -> str:
    return sha256((STATIC / name).read_bytes())[:10]


def fragment(request: Request, template: str, **values: object) -> str:
    """Render markup for a script to put into a page. A pending notice is kept for the next page."""
    common = {
        "url": partial(url, request),
        "static": partial(static, request),
        "task_path": task_path,
        "actor": getattr(request.state, "actor", None),
        "csrf": getattr(request.state, "csrf", ""),
        "now": request.app.state.backend.context.clock(),
        "form_id": getattr(request.state, "form_id", ""),
        "posted": request.method == "POST",
        "has_zone": "timezone" in request.app.state.backend.context.settings.model_fields_set,
        "serial": count().__next__,
    }
    return _TEMPLATES.get_template(template).render(common | values)


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    notice = unquote(request.cookies.get(_NOTICE, ""))
    failing = getattr(request.state, "failing_targets", ())
    common = {"status": status, "notice": notice, "failing_targets": failing}
    common["quota_notices"] = getattr(request.state, "quota_notices", ())
    response = HTMLResponse(fragment(request, template, **common | values), status)
    if notice:
        response.delete_cookie(_NOTICE, **_cookie_scope(request))
    return response


def redirect(request: Request, path: str, notice: str | None = None, **query: object) -> RedirectResponse:
    """Answer a form. The next page shows the notice once. It travels in a cookie, so no link can fake it."""
    response = RedirectResponse(url(request, path, **query), 303)
    if notice:
        text = clip(notice.encode(errors="replace").decode(), _NOTICE_BYTES)
        response.set_cookie(_NOTICE, quote(text, safe=""), _NOTICE_SECONDS, **_cookie_scope(request))
    return response


def _cookie_scope(request: Request) -> dict[str, Any]:
    return {"path": url(request, "") or "/", "httponly": True, "samesite": "strict"}
