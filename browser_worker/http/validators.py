"""Decide when a server's 304 can be believed.

No date is sent: most servers answer 304 for any file that is not newer, and a generated page often has the
date of only one of its parts. A weak ETag says itself that the body may differ.
"""

from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from msgspec.structs import replace

from pagebell_core.clock import HOUR
from pagebell_core.records.check import Validators

MAX_VALIDATOR_LENGTH = 512
FULL_FETCH_EVERY = 20
"""Some servers keep an ETag although the page has changed, so one check in this many is unconditional."""
FULL_FETCH_AFTER = HOUR
"""A page is also downloaded after this time, so that a slow schedule is not twenty checks late."""
LARGE_BYTES = 1024 * 1024
"""A larger file is worth sparing the download on a slow schedule too."""
FIRST_REAL_YEAR = 2001
"""Reproducible builds give all files one early date, which leaves only the size to change their ETags."""


def validators_of(headers: Mapping[str, str], size: int, now: int) -> Validators:
    """Return what is worth sending next time, with the body's hash still to be filled in."""
    etag, modified = (_plain(headers.get(name, "")) for name in ("etag", "last-modified"))
    if (
        etag is None
        or etag.upper().startswith("W/")
        # No browser asks again about such a page, so nobody would notice that its ETag is wrong.
        or "no-store" in headers.get("cache-control", "").lower()
        or (modified and not _is_settled(modified, headers.get("date", "")))
    ):
        return Validators(body_hash="")
    expires = None if size > LARGE_BYTES else now + FULL_FETCH_AFTER
    return Validators(body_hash="", etag=etag, last_modified=modified, expires=expires)


def renewed(stored: Validators | None, fresh: Validators, body_hash: str) -> Validators:
    """Complete fresh validators. A server that gave one ETag to two bodies is not believed again."""
    if stored and (
        stored.unreliable
        or (fresh.etag and fresh.etag == stored.etag and not stored.body_hash.startswith(body_hash))
    ):
        return Validators(body_hash=body_hash, unreliable=True)
    return replace(fresh, body_hash=body_hash)


def conditions_of(stored: Validators | None, now: int) -> dict[str, str]:
    if stored is None or stored.etag is None or (stored.expires is not None and stored.expires <= now):
        return {}
    return {"If-None-Match": stored.etag}


def confirms(headers: Mapping[str, str], stored: Validators) -> bool:
    """Tell whether a 304 is about the stored body, as far as its own headers show."""
    known = {"etag": stored.etag, "last-modified": stored.last_modified}
    return all(value is None or headers.get(name, value) == value for name, value in known.items())


def _plain(value: str) -> str | None:
    is_plain = value.isascii() and value.isprintable()
    return value if is_plain and 0 < len(value) <= MAX_VALIDATOR_LENGTH else None


def _is_settled(modified: str, date: str) -> bool:
    """Tell whether an ETag made of the date is usable. Dates count seconds, and miss a second quick edit."""
    try:
        then = parsedate_to_datetime(modified)
        return then.year >= FIRST_REAL_YEAR and (parsedate_to_datetime(date) - then).total_seconds() >= 2
    except (ValueError, TypeError, OverflowError):
        return False
