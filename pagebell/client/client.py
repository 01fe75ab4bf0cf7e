"""Pagebell from a Python script. It opens the store, as the command line does."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypedDict, Unpack

from pagebell.client import calls
from pagebell.client.records import Change, Check, Task
from pagebell.client.session import StoreSession
from pagebell_core.errors import InvalidInputError
from pagebell_core.settings import load_settings
from pagebell_core.task.documents import Fields

_PATHS = {"url": "pageURL", "selector": "cssSelector", "cron": "cronSyntax"} | {
    name: name for name in ("every", "notify", "tags", "paused")
}


class Options(TypedDict, total=False):
    """None removes a field."""

    name: str | None
    selector: str | Sequence[str] | None
    every: str | None
    cron: str | Sequence[str] | None
    notify: str | Sequence[str | Mapping[str, Any]] | None
    tags: Sequence[str] | None
    paused: bool | None
    fields: Mapping[str, Any]
    """Any others, under their names in the task document."""


class Client:
    """Each method returns when its work is done, and may be called from any thread.

    A task is given as itself, by its id or by its name. Methods raise NotFoundError for one that is not
    there, InvalidInputError for what cannot be stored, and UnavailableError while the store is away.
    """

    def __init__(self, *, home: str | os.PathLike[str] | None = None, store: str | None = None) -> None:
        """Settings come from the environment and `.env`. Either argument takes the place of their store."""
        given = {} if home is None else {"PAGEBELL_HOME": os.fspath(home), "PAGEBELL_STORE": ""}
        given |= {} if store is None else {"PAGEBELL_STORE": store}
        self._session = StoreSession(load_settings({**os.environ, **given}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def add(self, url: str, **options: Unpack[Options]) -> Task:
        """Fetches nothing. A running service checks the task at once, and so does `check`."""
        return self._session.run(calls.add, _patch({"url": url, **options}))

    def edit(self, task: Task | str | int, *, url: str | None = None, **options: Unpack[Options]) -> Task:
        """Changes what is given. Objects in `fields` are merged into the stored ones."""
        return self._session.run(
            calls.edit, task, _patch({**({"url": url} if url is not None else {}), **options})
        )

    def remove(self, task: Task | str | int) -> None:
        """With its history."""
        self._session.run(calls.remove, task)

    def task(self, task: Task | str | int) -> Task:
        return self._session.run(calls.task, task)

    def tasks(self) -> list[Task]:
        return self._session.run(calls.tasks)

    def check(self, task: Task | str | int) -> Check:
        """Check now, and wait for the verdict and the first try of each alert. A failed check is returned."""
        return self._session.run(calls.check, task)

    def history(self, task: Task | str | int, *, limit: int = 100) -> list[Check]:
        """The newest checks, oldest first."""
        return self._session.run(calls.history, task, _positive(limit))

    def changes(self, task: Task | str | int, *, limit: int = 20) -> list[Change]:
        """The newest changes, oldest first."""
        return self._session.run(calls.changes, task, _positive(limit))


def _positive(limit: int) -> int:
    if not 0 < limit < 2**31:
        raise InvalidInputError(f"limit: {limit} is out of range; use 1 or more", "limit")
    return limit


def _patch(options: Mapping[str, Any]) -> Fields:
    """The options as a merge patch of the task document."""
    patch = dict(options.get("fields") or {})
    for name, value in options.items():
        if name == "name":
            patch["extra"] = {**(patch.get("extra") or {}), "alias": value}
        elif name in _PATHS:
            patch[_PATHS[name]] = value
        elif name != "fields":
            raise TypeError(f"{name!r} is not an option; give other fields as fields={{{name!r}: …}}")
    return patch
