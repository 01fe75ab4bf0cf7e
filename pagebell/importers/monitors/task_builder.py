"""Build a task from another tool's settings, and record those that do not carry over."""

from collections.abc import Iterable
from typing import Any

from pagebell.importers.entry import ImportLoss
from pagebell.importers.monitors.options import MonitorOptions
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import MAX_LIST_LENGTH
from pagebell_core.task.model import parse_task
from pagebell_core.validation import require_web_url

Rule = dict[str, Any]
MAX_TIMEOUT_SECONDS = 300
_SMALLEST_TASK = {"_id": 1, "pageURL": "http://localhost/", "mode": "geek"}
_UNITS = (("d", 86400), ("h", 3600), ("m", 60))
_MAX_NAME = 1000


class TaskBuilder:
    """Validates each value as it is set, so that a bad one costs a setting and not the whole task."""

    def __init__(self, url: str) -> None:
        """Raise InvalidInputError if `url` is no web address."""
        self.fields: dict[str, Any] = {"pageURL": require_web_url(url)}
        self._losses: dict[ImportLoss, None] = {}

    @property
    def losses(self) -> list[ImportLoss]:
        return list(self._losses)

    def note(self, what: str) -> None:
        """Report a difference under which the task still watches the same thing and misses no alert."""
        self._report(what, pauses=False)

    def pause(self, what: str) -> None:
        """Report a difference that changes what is watched or alerted, so that the task arrives paused."""
        self._report(what, pauses=True)

    def _report(self, what: str, pauses: bool) -> None:
        self._losses[ImportLoss(what, pauses)] = None

    def set(self, field: str, value: object, source: str, pauses: bool = True) -> bool:
        """Set a field, or report why not, and return whether it was set. Reports call it `source`."""
        if problem := field_error(field, value):
            self._report(f"{source} did not carry over: {problem}", pauses)
            return False
        self.fields[field] = value
        return True

    def add(self, field: str, items: Iterable[object], source: str, pauses: bool = True) -> None:
        """Append the valid items to a list, and report the others."""
        old, new = self.fields.get(field, []), list(items)
        if len(new) > (room := MAX_LIST_LENGTH - len(old)):
            self._report(f"{field} takes {MAX_LIST_LENGTH} entries, so the others are left out", pauses)
            del new[room:]
        if not new:
            return
        if not field_error(field, old + new):
            self.fields[field] = old + new
            return
        alone = TaskBuilder(self.fields["pageURL"])
        valid = [item for item in new if alone.set(field, [item], source, pauses)]
        self._losses |= alone._losses
        if valid:
            self.set(field, old + valid, source, pauses)

    def add_headers(self, headers: dict[str, str]) -> None:
        """Add headers. A later one replaces an earlier one of the same name, in any letter case."""
        for name, value in headers.items():
            if name.lower() in ("connection", "content-length", "accept-encoding"):
                self.note(f"the header {name} is left out, because Pagebell sets it itself")
                continue
            others = {k: v for k, v in self.fields.get("headers", {}).items() if k.lower() != name.lower()}
            self.set("headers", others | {name: value}, f"the header {name[:100]!r}")

    def add_steps(self, steps: Iterable[object], source: str) -> None:
        self.add("steps", steps, source)
        if "steps" in self.fields:
            self.fields |= {"mode": "geek", "engine": "browser"}

    def set_request(self, method: str, body: str) -> None:
        if method == "GET" and body:
            self.pause("a GET request has no body in Pagebell; move it into the URL, or set method and body")
        elif method != "GET" and self.set("method", method, "the method") and body:
            self.set("body", body, "the request body")

    def set_name(self, name: str, tags: Iterable[str]) -> None:
        if name := " ".join(name.split())[:_MAX_NAME]:
            self.fields.setdefault("extra", {})["alias"] = name
        self.add("tags", dict.fromkeys(filter(None, map(str.strip, tags))), "a tag", pauses=False)

    def require_text(self) -> None:
        """Make an empty text a failed check instead of a change."""
        self.fields.setdefault("extra", {})["minLength"] = 1

    def keep_only_lines(self, patterns: Iterable[str], source: str) -> None:
        """Watch only the lines that match, of which there may be none."""
        self.add("keepLines", patterns, source)
        self.fields.get("extra", {}).pop("minLength", None)

    def note_unknown(self, options: MonitorOptions) -> None:
        for key in options.unread():
            self.note(f"the setting {key[:100]!r} is unknown and left out; see whether you need it")


def field_error(field: str, value: object) -> str | None:
    """Return the reason why a task cannot have this value, or None if it can."""
    try:
        parse_task({**_SMALLEST_TASK, field: value}, "UTC")
    except InvalidInputError as error:
        return str(error)
    return None


def duration(seconds: float) -> str:
    """Write seconds as an exact duration, in the largest unit that divides them."""
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds and seconds % size == 0), ("s", 1))
    return f"{seconds / size:.15g}{unit}"


def joined(word: str, rules: list[Rule]) -> Rule:
    """Join rules with `all` or `any`. A single rule is returned as it is."""
    return rules[0] if len(rules) == 1 else {word: rules}
