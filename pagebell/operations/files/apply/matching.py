"""Which stored task each task of a file stands for."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from pagebell.operations.tasks.credentials import masked
from pagebell_core.task.documents import Fields, TaskDocument, dump_extended

KeyFunction = Callable[[Fields], object]


def alias_of(fields: Fields) -> str | None:
    alias = extra.get("alias") if isinstance(extra := fields.get("extra"), dict) else None
    return str(alias).strip() or None if alias is not None else None


def _url(fields: Fields) -> object:
    """Masked, so that a file without the credential still names the page."""
    return masked({"pageURL": str(fields.get("pageURL"))})["pageURL"]


def _page(fields: Fields) -> object:
    return _url(fields), dump_extended(fields.get("cssSelector") or None)


def match_key(fields: Fields) -> object:
    """Equal for tasks that are plainly the same one."""
    return alias_of(fields), _page(fields)


def match_tasks(
    wanted: Mapping[int, Fields], managed: Collection[TaskDocument], others: Sequence[TaskDocument]
) -> dict[int, TaskDocument]:
    """For the tasks that have no `_id`, by their number.

    Among those that the file manages, one trait is enough. Any other task must be alike in all of them.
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
    """Of several with the same trait, the first stands for the first."""
    candidates = defaultdict(list)
    for document in reversed(documents):
        if (value := key(document.fields)) is not None:
            candidates[value].append(document)
    return {number: same.pop() for number, fields in wanted.items() if (same := candidates.get(key(fields)))}
