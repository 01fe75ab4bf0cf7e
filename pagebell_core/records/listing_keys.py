"""What listings sort and filter a task by. It is read from the raw document, which may be invalid."""

import json
import re
from functools import lru_cache
from itertools import product
from typing import Literal, Self, get_args

from pagebell_content.record import Record
from pagebell_content.summary.shortening import short_words
from pagebell_core.clock import parse_instant
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.masking import mask_urls
from pagebell_core.page_keys import site_key_of
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.fields import MAX_LIST_LENGTH, as_text

TaskStatus = Literal["ok", "failing", "new", "paused", "ended", "invalid"]
STATUSES: tuple[TaskStatus, ...] = get_args(TaskStatus)

MAX_TAG_LENGTH = 1000
MAX_SHOWN_TITLE = 40


class ListingKeys(Record, frozen=True, kw_only=True):
    owner: str | None = None
    tags: tuple[str, ...] = ()
    created: int = 0
    paused: bool = False

    @classmethod
    def of(cls, document: TaskDocument) -> Self:
        try:
            created = parse_instant(document.fields.get("createdTime", 0))
        except InvalidInputError:
            created = 0
        paused = document.fields.get("paused") is True
        return cls(owner=document.owner, tags=tags_of(document), created=created, paused=paused)


def tags_of(document: TaskDocument) -> tuple[str, ...]:
    written = document.fields.get("tags")
    tags = map(as_text, written[:MAX_LIST_LENGTH] if isinstance(written, list | tuple) else [written])
    return tuple(dict.fromkeys(tag for tag in tags if is_tag(tag) and isinstance(tag, str)))


def is_tag(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and len(value) <= MAX_TAG_LENGTH


def url_of(document: TaskDocument) -> str:
    """Return the task's URL with its credentials masked."""
    return mask_urls(str(document.fields.get("pageURL") or ""))


def name_of(document: TaskDocument) -> str:
    extra = None if site_key_of(document.key) else document.fields.get("extra")  # A page has its site's.
    alias = as_text(extra.get("alias")) if isinstance(extra, dict) else None
    return (isinstance(alias, str) and alias.strip()) or url_of(document) or id_text(document.key)


def titled_name(title: str, url: str) -> str:
    """Name a task by its page's title and its host, since any page can claim any title."""
    host = re.split("[/?#]", url.partition("://")[2])[0].rpartition("@")[2].removeprefix("www.")
    return f"{short_words(''.join(filter(str.isprintable, title)), MAX_SHOWN_TITLE)} ({host})"


def search_text(document: TaskDocument) -> str:
    """Return the text to search in. It has no credentials, which a search would reveal letter by letter."""
    return " ".join([id_text(document.key), name_of(document), url_of(document), *tags_of(document)]).lower()


def facet(owner: str | None, status: TaskStatus | None, tag: str | None) -> str:
    """Name one combination of filters. Each has its own range of an index, so none needs a scan."""
    return json.dumps([owner or "", status or "", tag or ""], separators=(",", ":"))


@lru_cache(maxsize=256)
def facets(owner: str | None, status: TaskStatus | None, tags: tuple[str, ...]) -> tuple[str, ...]:
    """Name every combination of filters that finds such a task."""
    owners = dict.fromkeys(("", owner or ""))
    return tuple(facet(who, status, tag) for who, tag in product(owners, ("", *tags)))


def place(time: int, name: str) -> str:
    """Return a key that sorts by time and then by name, so that paging works over equal times."""
    return f"{max(time, 0):016d}{name}"
