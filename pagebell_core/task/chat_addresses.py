"""Read the addresses of chat services without loading Apprise, which takes most of a second."""

import re
from typing import Literal

ChatFormat = Literal["slack", "discord", "teams", "google_chat"]

_WEBHOOKS: tuple[tuple[ChatFormat, str, str], ...] = (
    ("slack", r"hooks\.slack(-gov)?\.com", ""),
    ("slack", r"(\w+\.)?discord(app)?\.com", r"api/(v\d+/)?webhooks/[^?#]+/slack/?([?#]|$)"),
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
