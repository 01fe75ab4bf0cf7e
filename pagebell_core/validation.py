"""Validate the fields that tasks and settings share, and turn pydantic's errors into sentences."""

import re
from collections.abc import Callable
from functools import cache
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from pagebell_core.errors import InvalidInputError
from pagebell_core.masking import mask_urls

MAX_URL_LENGTH = 8192

_NOT_IN_A_HOST = re.compile(r"""[ ,;"'<>\\^`{|}]""")


def explain(error: ValidationError, rename: Callable[[str], str] = str) -> str:
    """Describe the first problem, as `field: cause and fix`."""
    problem = error.errors()[0]
    field = rename(".".join(part for part in problem["loc"] if isinstance(part, str)))
    if problem["type"] == "missing":
        return f"{field} is required"
    if problem["type"] == "extra_forbidden":
        return f"{field}: there is no such field; remove it"
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    else:
        secret = {"secret", "headers"}.intersection(problem["loc"])
        shown = "the value" if secret else mask_urls(repr(problem["input"]))
        shown = shown if len(shown) <= 80 else f"{shown[:79]}…"
        cause = f"{shown} is not accepted: {_rule(problem['msg'])}"
    return f"{field}: {cause}" if field else cause


def refusal(error: ValidationError) -> InvalidInputError:
    """Turn the first problem into an error with its field, which a section's validator may name."""
    problem = error.errors()[0]
    inner = getattr(problem.get("ctx", {}).get("error"), "field", None)
    path = ".".join(part for part in (*problem["loc"], inner) if isinstance(part, str))
    return InvalidInputError(explain(error), path or None)


def _rule(message: str) -> str:
    """Strip the jargon from pydantic's message."""
    rule = re.split(" or instance of|, unable to| after validation", message)[0]
    rule = re.sub(r"^\w+ should", "it should", rule).replace("a valid ", "a ")
    return rule.replace("a integer", "an integer").replace("tuple", "list")


def require_web_url(url: str) -> str:
    url = url.strip()
    if len(url) > MAX_URL_LENGTH:
        raise InvalidInputError(f"the URL is longer than {MAX_URL_LENGTH} characters; shorten it")
    if not url.lower().startswith(("http://", "https://")):
        raise InvalidInputError(f"{_shown(url)} is not a web address; start it with https:// or http://")
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        valid = bool(host.encode("idna")) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or _NOT_IN_A_HOST.search(host) or not url.isprintable():
        raise InvalidInputError(
            f"{_shown(url)} is not a valid URL; write it like https://example.com:8443/page"
        )
    return url


def _shown(url: str) -> str:
    return repr(mask_urls(url[:200]))


@cache
def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InvalidInputError(f"{name!r} is not a time zone; use a name like Europe/Berlin") from None


def require_zone(name: str) -> str:
    return zone_named(name.strip()).key
