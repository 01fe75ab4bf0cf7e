"""Read the addresses of chat services without loading Apprise, which takes most of a second."""

import re
from typing import Literal
from urllib.parse import unquote

ChatFormat = Literal["slack", "discord", "discord_as_slack", "teams", "google_chat"]

_WEBHOOKS: tuple[tuple[ChatFormat, str, str], ...] = (
    ("slack", r"hooks\.slack(-gov)?\.com", ""),
    ("discord_as_slack", r"(\w+\.)?discord(app)?\.com", r"api/(v\d+/)?webhooks/[^?#]+/slack/?([?#]|$)"),
    ("discord", r"(\w+\.)?discord(app)?\.com", r"api/(v\d+/)?webhooks/"),
    # Workflows and Power Automate, in each of Microsoft's clouds.
    ("teams", r"[\w.-]+\.logic\.azure\.(com|us|cn)", "workflows/"),
    ("teams", r"[\w.-]+\.(power|apps)platform\.(com|us|microsoft\.us|partner\.microsoftonline\.cn)", ""),
    # The older connectors.
    ("teams", r"([\w.-]+\.webhook|outlook)\.office(365)?\.(com|us)", "webhook"),
    ("google_chat", r"chat\.googleapis\.com", r"v\d+/spaces/"),
)
_PATTERNS = [(name, re.compile(rf"(?i)https?://({host})\.?(:\d+)?/{path}")) for name, host, path in _WEBHOOKS]


def chat_format(url: str) -> ChatFormat | None:
    """Return the format that a chat service's own webhook address takes, or None for any other address."""
    return next((name for name, pattern in _PATTERNS if pattern.match(url)), None)


# How many parts of a URL, counting its host, come before its recipients.
_PARTS_BEFORE_RECIPIENTS = {
    **dict.fromkeys(("tgram", "telegram", "line", "viber", "threema", "whatsapp", "twist", "flock"), 1),
    **dict.fromkeys(("matrix", "matrixs", "rocket", "rockets", "nctalk", "nctalks", "irc", "ircs"), 1),
    **dict.fromkeys(("ntfy", "ntfys", "pover", "pbul", "bark", "barks", "twilio", "vonage", "nexmo"), 1),
    **dict.fromkeys(("signal", "signals", "zulip", "plivo"), 2),
    "slack": 3,
}
_NAME_OR_NUMBER = re.compile(r"[-+]?[\d:]{1,24}|[@#][\w.:-]{1,40}")
_MATTERMOST = ("mmost", "mmosts")
_RECIPIENT_OPTION = re.compile(r"(?i)(to|channels?)=")
_BETWEEN_RECIPIENTS = re.compile(r"(?i)(?:[/,]|%2C)+")


def split_recipients(url: str) -> list[str]:
    """Return one Apprise URL for each recipient, or the URL itself if it is not known to have several."""
    scheme, _, rest = url.partition("://")
    path, _, query = rest.partition("?")
    options = [option for option in query.split("&") if option and not _RECIPIENT_OPTION.match(option)]
    listed = [option.partition("=")[2] for option in query.split("&") if _RECIPIENT_OPTION.match(option)]
    parts = [part for part in path.split("/") if part]
    in_query = scheme.lower() in _MATTERMOST
    start = len(parts) if in_query else _first_recipient(scheme.lower(), parts, options)
    if start is None or start > len(parts):
        return [url]
    names = list(dict.fromkeys(filter(None, _BETWEEN_RECIPIENTS.split(",".join(parts[start:] + listed)))))
    if len(names) < 2:
        return [url]
    places = [
        (parts, [*options, f"to={name}"]) if in_query else ([*parts[:start], name], options) for name in names
    ]
    return [f"{scheme}://{'/'.join(own)}?{'&'.join(kept)}".removesuffix("?") for own, kept in places]


def recipient_hint(url: str) -> str:
    """Return what tells a URL's one recipient from its others in a listing, or "" if there is nothing."""
    scheme, _, rest = url.partition("://")
    path, _, query = rest.partition("?")
    parts = [part for part in path.split("/") if part]
    if _first_recipient(scheme.lower(), parts, query.split("&")) != len(parts) - 1:
        return ""
    name = unquote(parts[-1])
    # Whoever knows a topic or a device's key can use it, and a chat's name or number opens nothing.
    if _NAME_OR_NUMBER.fullmatch(name) and not scheme.lower().startswith("ntfy"):
        return name
    return f"{name[: min(len(name) // 2, 3)]}…" if name.isprintable() else ""


def _first_recipient(scheme: str, parts: list[str], options: list[str]) -> int | None:
    """Return the index of the first part that is a recipient, or None if only Apprise can tell."""
    names = {option.partition("=")[0].lower() for option in options}
    if not parts or names & {"from", "source", "batch"}:
        return None
    if scheme == "slack":
        # A secret may stand for one token or for three, and a workflow's path has no recipients.
        if names & {"token", "mode"} or "${" in "".join(parts):
            return None
        return 1 if parts[0].rpartition("@")[2].startswith("xo") else 3
    if scheme.startswith("ntfy") and (
        len(parts) == 1 or "_" in parts[0].rpartition("@")[2] or "mode=cloud" in options
    ):
        return None  # What stands in the host's place may be a topic on ntfy's own server.
    return _PARTS_BEFORE_RECIPIENTS.get(scheme)
