"""Find the rows of a file whose address a stored task watches already."""

import re
from typing import Self

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.tasks.lookup import stream_tasks
from pagebell_core.records.listing_keys import name_of, url_of
from pagebell_core.task.documents import TaskDocument

_ADDRESS = re.compile(r"(?:\w+://)?(?:[^/?#]*@)?(?:www\.)?([^/?#]*)(.*)", re.I | re.S)


class WatchedAddress(Struct, frozen=True):
    place: str
    url: str
    key: str
    """The stored task's key."""
    name: str
    added: bool
    """The row becomes another task all the same."""


class WatchedAddresses(Struct, frozen=True):
    """The key and the name of a task for each address, as they were before the import."""

    tasks: dict[str, tuple[str, str]]

    @classmethod
    async def of(cls, context: Context) -> Self:
        return cls({_address(each): (each.key, name_of(each)) async for each in stream_tasks(context)})

    def find(self, place: str, document: TaskDocument, added: bool) -> WatchedAddress | None:
        found = self.tasks.get(_address(document)) if self.tasks else None
        return WatchedAddress(place, url_of(document), *found, added) if found else None


def _address(document: TaskDocument) -> str:
    """Leave out what seldom makes another page: the scheme, `www.` and a closing slash."""
    found = _ADDRESS.fullmatch(url_of(document))
    assert found is not None
    return found[1].lower() + found[2].removesuffix("/")
