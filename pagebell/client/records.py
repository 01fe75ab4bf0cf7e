"""The records that the client returns. They are public, so they hold only Python's own types."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    """A task as it was when it was read."""

    id: str
    name: str
    """Its alias, or else its URL."""
    url: str
    status: str
    """`new`, `ok`, `failing`, `paused`, `ended` or `invalid`."""
    next_check_time: datetime | None = field(repr=False)
    warnings: tuple[str, ...] = field(repr=False)
    fields: dict[str, Any] = field(repr=False, hash=False)
    """The document as `pagebell show --json` has it, with credentials masked."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    id: str
    task_id: str
    begin_time: datetime = field(repr=False)
    """When it was scheduled."""
    finish_time: datetime
    verdict: str
    """`baseline`, `unchanged`, `changed`, `failed` or `superseded`."""
    minor: bool = False
    """Only the page's furniture changed."""
    reason: str
    text: str | None = field(repr=False)
    """Up to 1 MiB of the text, or None if the check failed or the text has expired."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """A check that found a change, whether or not that alerted."""

    check: Check
    name: str = ""
    """Its task's alias, or else its URL."""
    url: str = field(default="", repr=False)
    previous: str = field(repr=False)
    current: str = field(repr=False)
    added: tuple[str, ...]
    removed: tuple[str, ...]
    """The lines that went, as `added` holds those that came."""
    match: str | None = None
    """In a search, whether the words were `added`, were `removed`, or are on `both` sides."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """What a page said at a time."""

    check: Check
    """The check that brought the text."""
    text: str = field(repr=False)
    replaced_time: datetime | None
    confirmed: tuple[tuple[datetime, datetime, int], ...]
    """From when to when later checks found the text unchanged, and how many."""
    original: bytes | None = field(repr=False)
    """The page or file as it was fetched, if it is kept."""
    url: str | None
    """Its address after redirects."""
    fields: dict[str, Any] = field(repr=False, hash=False)
    """All of it as `pagebell text --json` has it, with the hashes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Channel:
    """A named list of targets, with its credentials masked."""

    name: str
    urls: tuple[str, ...]
    fields: dict[str, Any] = field(repr=False, hash=False)
    """The channel as `pagebell channels list --json` has it, with each recipient's latest try."""
