"""Open the Apprise plugin that sends to a URL, refuse unsafe ones, and capture Apprise's log."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat
from apprise.manager_plugins import NotificationManager
from apprise.plugins import url_to_dict

from pagebell_core.errors import InvalidInputError

STEP_SECONDS = 20

_DESKTOP = {"dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "windows"}
_LOCAL = _DESKTOP | {"blink1", "syslog"}
_FIXED_HOST = {"discord", "gchat", "pbul", "pover", "slack", "tgram", "twilio"}
# They would split a message, change its markup after it was escaped, or hide a failure from the outbox.
_OUR_OPTIONS = ("format", "overflow", "emojis", "retry", "wait", "optional", "redirect", "cto", "rto")

# Loaded with this module, so that threads never race to do it. One plugin imports a deprecated module.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    _PLUGINS = NotificationManager()  # type: ignore[no-untyped-call]
    _PLUGINS.load_modules()  # type: ignore[no-untyped-call]


def knows(scheme: str) -> bool:
    return scheme in _LOCAL or scheme in _PLUGINS


def open_service(url: str) -> NotifyBase:
    """Build the plugin for a URL. An InvalidInputError never repeats the URL, which may hold secrets."""
    _require_remote(url.partition(":")[0].lower())
    with capture_log():
        options = url_to_dict(url) if "://" in url else None  # type: ignore[no-untyped-call]
        if not options:
            raise InvalidInputError(_not_accepted(url.partition("://")[0] if "://" in url else ""))
        _require_remote(options["schema"])
        if (options.get("qsd") or {}).get("template", "").startswith(("/", ".", "file:", "http")):
            raise InvalidInputError("Apprise's template files are not read; use the target's `template`")
        options = {name: value for name, value in options.items() if name not in _OUR_OPTIONS}
        service = _instantiate(options)
        if service.password and getattr(service, "secure_mode", None) == "insecure":
            options.setdefault(
                "secure_mode", "starttls"
            )  # A mail password travels in the clear only on request.
        return _instantiate({**options, "format": service.resolve_format(NotifyFormat.TEXT).value})


def schemes_of(service: NotifyBase) -> set[str]:
    """Return all the URL schemes that name this service."""
    spellings: list[Any] = [service.protocol, service.secure_protocol]
    return {name for each in spellings if each for name in ([each] if isinstance(each, str) else each)}


def has_fixed_host(service: NotifyBase) -> bool:
    """Tell whether it is known that no URL can send the service to another host, or make it read files."""
    schemes = schemes_of(service)
    return bool(schemes & _FIXED_HOST) or ("ntfy" in schemes and getattr(service, "mode", None) == "cloud")


def _require_remote(scheme: str) -> None:
    if scheme in _LOCAL:
        raise InvalidInputError(f"{scheme}:// acts on the notifier's own machine, so it is not a target")


def _instantiate(options: dict[str, Any]) -> NotifyBase:
    asset = AppriseAsset(
        app_id="Pagebell",
        app_desc="Pagebell",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        allow_templates=False,
        http_redirects=False,
        interpret_emojis=False,
    )
    scheme = options["schema"]
    if not _PLUGINS[scheme].enabled:
        raise InvalidInputError(f"{scheme}:// needs a further package; Apprise's page on it names which")
    service = Apprise.instantiate({**options, "cto": STEP_SECONDS, "rto": STEP_SECONDS}, asset)
    if service is None:
        raise InvalidInputError(_not_accepted(scheme))
    return service


def _not_accepted(scheme: str) -> str:
    if not scheme:
        return "the target is not a whole Apprise URL; write it like ntfy://host/topic"
    return f"Apprise does not accept this {scheme}:// URL; compare it with https://appriseit.com/services/"


MAX_PROBLEMS = 3

_NETWORK_CAUSE = re.compile(
    r"(?<=\d\] )[A-Z][a-z ]+|(?:Read )?timed out|certificate verify failed|STARTTLS extension not supported"
)
_SMTP_REPLY = re.compile(r"""\(([45]\d\d), b['"](.*?)['"][,)]""")
_captured: ContextVar[list[str]] = ContextVar("captured log")


class _CaptureHandler(logging.Handler):
    """Receives all of Apprise's log, which alone says why a send failed, but also holds tokens."""

    def emit(self, record: logging.LogRecord) -> None:
        captured = _captured.get(None)
        if captured is None or len(captured) >= MAX_PROBLEMS:
            return
        if record.levelno >= logging.WARNING:
            captured.append(record.getMessage().rstrip("."))
        elif reply := _SMTP_REPLY.search(record.getMessage()) if "Exception" in str(record.msg) else None:
            captured.append(f"the mail server answered {reply[1]} {reply[2]}")
        elif str(record.msg).startswith("Socket Exception"):
            captured.extend(_NETWORK_CAUSE.findall(record.getMessage())[:1])


@contextmanager
def capture_log() -> Iterator[list[str]]:
    """Collect the problems that Apprise logs in this thread."""
    captured: list[str] = []
    token = _captured.set(captured)
    try:
        yield captured
    finally:
        _captured.reset(token)


_logger = logging.getLogger("apprise")
_logger.addHandler(_CaptureHandler())
_logger.setLevel(logging.DEBUG)
_logger.propagate = False
