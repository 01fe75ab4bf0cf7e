"""Match the tasks of a file with the stored tasks that they stand for."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from pagebell.operations.tasks.credentials import masked
from pagebell_core.task.documents import Fields, TaskDocument, dump_extended

KeyFunction = Callable[[Fields], object]


def alias_of(fields: Fields) -> str | None:
    alias = extra.get("alias") if isinstance(extra := fields.get("extra"), dict) else None
    return str(alias).strip() or None if alias is not None else None


def _url(fields: Fields) -> object:
    """Return the masked URL, so that a file without the credential still names the page."""
    return masked({"pageURL": str(fields.get("pageURL"))})["pageURL"]


def _page(fields: Fields) -> object:
    return _url(fields), dump_extended(fields.get("cssSelector") or None)


def match_key(fields: Fields) -> object:
    """Return the alias, URL and selector, which together identify a task beyond doubt."""
    return alias_of(fields), _page(fields)


def match_tasks(
    wanted: Mapping[int, Fields], managed: Collection[TaskDocument], others: Sequence[TaskDocument]
) -> dict[int, TaskDocument]:
    """Find the stored task for each task without an `_id`, by its number in the file.

    Among those that the file manages, the alias or the page is enough. Any other task must agree in both.
    """
    found: dict[int, TaskDocument] = {}
    rounds: list[tuple[KeyFunction, Collection[TaskDocument]]] = [
        (match_key, managed),
        (alias_of, managed),
        (match_key, others),
        (_page, managed),
        (lambda fields: None if alias_of(fields) else _url(fields), managed),
    ]
    for key, documents in rounds:
        left = {number: fields for number, fields in wanted.items() if number not in found}
        taken = {document.key for document in found.values()}
        found |= _pair(key, left, [each for each in documents if each.key not in taken] if left else [])
    return found


def _pair(
    key: KeyFunction, wanted: Mapping[int, Fields], documents: Sequence[TaskDocument]
) -> dict[int, TaskDocument]:
    """Pair tasks and documents that have the same key, in their order where several have."""
    candidates = defaultdict(list)
    for document in reversed(documents):
        if (value := key(document.fields)) is not None:
            candidates[value].append(document)
    return {number: same.pop() for number, fields in wanted.items() if (same := candidates.get(key(fields)))}
