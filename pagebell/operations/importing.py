"""Adding many tasks at once. Nothing is fetched, and doing it again adds nothing."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pagebell.importers.entry import Entry
from pagebell.operations.context import Context, Progress
from pagebell.operations.tasks import validate
from pagebell.operations.views import view_tasks
from pagebell_core.documents import ERROR, Fields, TaskDocument, plain, require_storable
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid, id_text, sha256

BATCH = 1000


@dataclass(slots=True)
class ImportReport:
    added: list[str] = field(default_factory=list)
    present: list[str] = field(default_factory=list)
    """Ids that the store has already. Those tasks stay as they are."""
    refused: list[tuple[str, str]] = field(default_factory=list)
    """Where in the file, and why."""
    warnings: Counter[str] = field(default_factory=Counter)


async def import_tasks(context: Context, entries: Sequence[Entry], progress: Progress) -> ImportReport:
    report, identity = ImportReport(), _Identity()
    for start in range(0, len(entries), BATCH):
        documents: dict[str, TaskDocument] = {}
        for entry in (batch := entries[start : start + BATCH]):
            try:
                document = await _document(context, entry, identity, documents)
                documents[document.key] = document
            except InvalidInputError as error:
                report.refused.append((entry.place, str(error)))
        new = await context.store.tasks.insert(list(documents.values()))
        for key in documents:
            (report.added if key in new else report.present).append(id_text(key))
        for view in await view_tasks(context, [documents[key] for key in new]):
            report.warnings.update(view.warnings)
        progress(len(batch))
    return report


class _Identity:
    """Gives a task without `_id` one that follows from its content, and notices an id that is used twice."""

    def __init__(self) -> None:
        self._contents: Counter[str] = Counter()
        self._places: dict[str, str] = {}

    def id_for(self, fields: Fields) -> Oid:
        content = sha256(json.dumps(fields, sort_keys=True, default=plain).encode())
        self._contents[content] += 1
        return Oid(sha256(f"{content}/{self._contents[content]}".encode())[:24])

    def claim(self, key: str, place: str) -> None:
        if key in self._places:
            raise InvalidInputError(f"_id {id_text(key)} is also used at {self._places[key]}; change one")
        self._places[key] = place


async def _document(
    context: Context, entry: Entry, identity: _Identity, unsaved: dict[str, TaskDocument]
) -> TaskDocument:
    if isinstance(entry.content, InvalidInputError):
        raise entry.content
    fields = {name: value for name, value in entry.content.items() if name != ERROR}
    if fields.get("_id") is None:
        fields["_id"] = identity.id_for(fields)
    require_storable(fields)
    key = (await validate(context, fields, unsaved)).key
    identity.claim(key, entry.place)
    return TaskDocument(key, {"_id": fields["_id"], "createdTime": context.clock(), **fields})
