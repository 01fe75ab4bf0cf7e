"""Complete the addresses that a write adds, such as a Telegram URL without its chat."""

import re
from collections.abc import Iterator, Mapping

from pagebell.operations.context import Context
from pagebell_core.errors import InvalidInputError, blaming
from pagebell_core.task.documents import Fields, TaskDocument

_ONE_CHAT = re.compile(r"(?i)((?:tgram|telegram)://[^/?]+)/-?[0-9]+(\?.*)?")


class _CompletedTask(TaskDocument, frozen=True):
    """A task as a write has stored it, with what its writer must be told once."""

    notes: tuple[str, ...]


def completion_notes(document: TaskDocument) -> tuple[str, ...]:
    """Return what was filled into a document that `add_task` or `edit_task` has just returned."""
    return document.notes if isinstance(document, _CompletedTask) else ()


class AddressCompleter:
    """Looks each distinct address up once. A lookup raises InvalidInputError."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._done: dict[str, str | InvalidInputError] = {}
        self.notes: tuple[str, ...] = ()

    def document(self, key: str, fields: Fields) -> TaskDocument:
        """Return the completed task, which carries the notes for `completion_notes`."""
        return _CompletedTask(key, fields, self.notes) if self.notes else TaskDocument(key, fields)

    async def address(self, url: str) -> str:
        from notifier.completion import complete_address  # It loads Jinja, which listings do without.

        if url not in self._done:
            try:
                completed = await complete_address(url, self._context.settings, self._context.actor.is_admin)
                self._done[url] = completed.url
                self.notes += (completed.note,) if completed.note else ()
            except InvalidInputError as error:
                self._done[url] = error
        if isinstance(done := self._done[url], InvalidInputError):
            raise done
        return done

    async def fields(self, written: Fields) -> Fields:
        """Return the written fields of a task, with the addresses of its targets completed."""
        completed = dict(written)
        if "notify" in written:
            with blaming("notify"):
                completed["notify"] = await self._targets(written["notify"])
        if isinstance(extra := written.get("extra"), dict) and "alertTarget" in extra:
            with blaming("extra.alertTarget"):
                completed["extra"] = extra | {"alertTarget": await self._targets(extra["alertTarget"])}
        return completed

    async def _targets(self, written: object) -> object:
        if isinstance(written, list):
            return [await self._targets(each) for each in written]
        if isinstance(written, dict) and "url" in written:
            return written | {"url": await self._targets(written["url"])}
        return await self.address(written) if isinstance(written, str) else written


def keep_completed(new: Fields, old: Fields) -> Fields:
    """Return `new` with the chat that `old` has for each Telegram address that names none."""
    names = new.keys() & {"notify", "extra"}
    chats = dict(_chats([old.get(name) for name in names]))
    return new | {name: _replaced(new[name], chats) for name in names} if chats else new


def _chats(stored: object) -> Iterator[tuple[str, str]]:
    """Yield each stored address of one chat, after the address that it is without that chat."""
    if isinstance(stored, dict | list):
        for each in stored.values() if isinstance(stored, dict) else stored:
            yield from _chats(each)
    elif isinstance(stored, str) and (found := _ONE_CHAT.fullmatch(stored)):
        yield from ((f"{found[1]}{slash}{found[2] or ''}", stored) for slash in ("", "/"))


def _replaced(value: object, addresses: Mapping[str, str]) -> object:
    if isinstance(value, dict):
        return {name: _replaced(each, addresses) for name, each in value.items()}
    if isinstance(value, list):
        return [_replaced(each, addresses) for each in value]
    return addresses.get(value, value) if isinstance(value, str) else value
