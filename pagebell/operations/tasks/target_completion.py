"""Complete the addresses that a write adds, such as a Telegram URL without its chat."""

from notifier.completion import complete_address
from pagebell.operations.context import Context
from pagebell_core.errors import InvalidInputError, blaming
from pagebell_core.task.documents import Fields, TaskDocument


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
        """Return the written fields of a valid task, with the addresses of its targets completed."""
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
