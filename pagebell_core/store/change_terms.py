"""Give changes their terms in the index, and find changes by them."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from typing import TypeVar
from zlib import crc32

from pagebell_content.diff.compare import Diff, diff_lines
from pagebell_content.search import Search, terms_of
from pagebell_core.errors import InvalidInputError
from pagebell_core.page_keys import site_key_of
from pagebell_core.records.compression import MAX_EXPANDED_BYTES, decompress
from pagebell_core.records.history import HistoryRow
from pagebell_core.store.change_index import UNINDEXED, IndexedChange, Terms
from pagebell_core.store.ports import Blobs, Store

T = TypeVar("T")

CHANGES_AT_ONCE = 50
MAX_TERMS = 20_000
"""A change with more is indexed without its words, and is read by every search."""
MAX_SEARCH_TERMS = 12
TERMS_AT_ONCE = 200
"""MongoDB merges up to this many runs of an index in order."""
MAX_COUNTED = 1000

# No term of a word has a colon.
_EVERY = "change:"
_WORDY = "wordy:"
_TASK = "task:"


def _number(term: str, minor: bool) -> int:
    """Hash a term, apart for minor changes. A collision only costs time, since every hit is checked."""
    return (crc32(term.encode(errors="replace"), minor) - 2**31) or UNINDEXED + 1


async def read_diffs(blobs: Blobs, rows: Sequence[HistoryRow], read: Callable[[Diff], T]) -> list[T]:
    """Call `read` with each row's diff, on a thread. The diff is empty if a text is not kept."""
    names = {(row.task_key, name) for row in rows for name in (row.previous_hash, row.text_hash) if name}
    found = await blobs.load(names, MAX_EXPANDED_BYTES) if names else []
    data = {(blob.task_key, blob.hash): blob.data for blob in found}
    return await asyncio.to_thread(lambda: [read(_diff(row, data)) for row in rows])


def _diff(row: HistoryRow, data: Mapping[tuple[str, str], bytes]) -> Diff:
    try:
        old, new = (
            decompress(data[row.task_key, name]).decode(errors="replace") if name else ""
            for name in (row.previous_hash, row.text_hash)
        )
    except (KeyError, InvalidInputError):
        return Diff([])
    return diff_lines(old, new)


async def index_changes(store: Store) -> int:
    """Index up to CHANGES_AT_ONCE changes that have no terms yet, and count them."""
    index = store.change_index
    changes = await index.unindexed(CHANGES_AT_ONCE)
    if not changes:
        return 0
    rows = await index.rows(changes)
    words = await read_diffs(store.blobs, rows, _bounded_terms)
    terms = {}
    for row, own in zip(rows, words, strict=True):
        tasks = (_TASK + key for key in (row.task_key, site_key_of(row.task_key)) if key)
        terms[row.task_key, row.begin_time] = {_number(term, row.is_quiet) for term in (_EVERY, *tasks, *own)}
    await index.put(
        [(each, terms[name]) for each in changes if (name := (each.task_key, each.begin_time)) in terms]
    )
    return len(changes)


def _bounded_terms(diff: Diff) -> Collection[str]:
    return terms if len(terms := terms_of(diff)) <= MAX_TERMS else [_WORDY]


async def plan_search(
    store: Store, task_keys: Sequence[str] | None, search: Search | None, minor: bool
) -> list[list[Terms]]:
    """Return the calls of `ChangeIndex.find` that together find these tasks' changes, or any task's.

    A site's key stands for its pages too.
    """
    tasks = [_number(_TASK + key, minor) for key in task_keys or ()]
    chunks = [[tasks[start : start + TERMS_AT_ONCE]] for start in range(0, len(tasks), TERMS_AT_ONCE)]
    word_lists = [search.terms[:MAX_SEARCH_TERMS], [_WORDY]] if search else [[]]
    counts: dict[tuple[int, ...], int] = {}
    plans: list[list[Terms]] = []
    for chunk, words in product([[]] if task_keys is None else chunks, word_lists):
        groups = [*((_number(word, minor),) for word in words), *map(tuple, chunk)]
        for group in groups if len(groups) > 1 else ():
            if group not in counts:
                counts[group] = await store.change_index.count(group, MAX_COUNTED)
        groups.sort(key=lambda group: counts.get(group, 0))
        plans.append([*groups] if groups else [(_number(_EVERY, minor),)])
    return plans


async def find_changes(
    store: Store, plans: Sequence[Sequence[Terms]], after: str, before: str, limit: int
) -> list[IndexedChange]:
    found = {each for groups in plans for each in await store.change_index.find(groups, after, before, limit)}
    return sorted(found, key=lambda each: each.position, reverse=True)[:limit]
