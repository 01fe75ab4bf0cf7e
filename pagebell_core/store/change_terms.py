"""Give changes their terms in the index, and find changes by them."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from typing import TypeVar
from zlib import crc32

from msgspec import Struct

from pagebell_content.diff.compare import Diff, diff_lines
from pagebell_content.search import Search, terms_of
from pagebell_core.errors import InvalidInputError
from pagebell_core.page_keys import page_key, site_key_of
from pagebell_core.records.compression import MAX_EXPANDED_BYTES, decompress
from pagebell_core.records.history import HistoryRow
from pagebell_core.store.change_index import UNINDEXED, IndexedChange, Terms
from pagebell_core.store.ports import Store
from pagebell_core.store.site_pages import is_site

T = TypeVar("T")

CHANGES_AT_ONCE = 50
MAX_TERMS = 20_000
"""A change with more is indexed without its words, and is read by every search."""
MAX_SEARCH_TERMS = 20
TERMS_AT_ONCE = 200
"""MongoDB merges up to this many runs of an index in order."""
MAX_COUNTED = 1000

# No term of a word has a colon.
_EVERY = "change:"
_WORDY = "wordy:"
_TASK = "task:"


class _TextPair(Struct, frozen=True):
    """The hashes of a text before and after. None stands for an empty text."""

    task_key: str
    old: str | None
    new: str | None

    def texts(self, data: Mapping[tuple[str, str], bytes]) -> tuple[str, str]:
        """Return both texts, or two empty ones if either is not kept."""
        try:
            old, new = (
                decompress(data[self.task_key, name]).decode(errors="replace") if name else ""
                for name in (self.old, self.new)
            )
        except (KeyError, InvalidInputError):
            return "", ""
        return old, new


def _number(term: str, minor: bool) -> int:
    """Hash a term, apart for minor changes. A collision only costs time, since every hit is checked."""
    return (crc32(term.encode(errors="replace"), minor) - 2**31) or UNINDEXED + 1


async def read_diffs(store: Store, rows: Sequence[HistoryRow], read: Callable[[Diff, bool], T]) -> list[T]:
    """Call `read`, on a thread, with each row's diff and with whether that includes the texts of pages.

    A site's round lists only addresses, so the text of each page that came or went is added to its diff.
    """
    own = [_TextPair(row.task_key, row.previous_hash, row.text_hash) for row in rows]
    data = await _load_texts(store, own)
    unfetched = {row.task_key for row in rows if row.engine is None}
    documents = await store.tasks.load(unfetched) if unfetched else {}
    sites = {key for key, document in documents.items() if is_site(document)}
    pages = [
        await _pages_of_round(store, row, *pair.texts(data)) if row.task_key in sites else []
        for row, pair in zip(rows, own, strict=True)
    ]
    data |= await _load_texts(store, [pair for each in pages for pair in each])

    def read_row(pair: _TextPair, pages: Sequence[_TextPair]) -> T:
        blocks = [block for each in (pair, *pages) for block in diff_lines(*each.texts(data)).blocks]
        return read(Diff(blocks), bool(pages))

    return await asyncio.to_thread(lambda: list(map(read_row, own, pages)))


async def _load_texts(store: Store, pairs: Sequence[_TextPair]) -> dict[tuple[str, str], bytes]:
    names = {(each.task_key, name) for each in pairs for name in (each.old, each.new) if name}
    found = await store.blobs.load(names, MAX_EXPANDED_BYTES) if names else []
    return {(blob.task_key, blob.hash): blob.data for blob in found}


async def _pages_of_round(store: Store, row: HistoryRow, old: str, new: str) -> list[_TextPair]:
    """Name the text that each page had when the round added or removed it."""
    before, after, pairs = set(old.splitlines()), set(new.splitlines()), []
    for address in sorted(line for line in before ^ after if line.startswith(("http://", "https://"))):
        key = page_key(row.task_key, address)
        versions = [
            *await store.history.before(key, row.finish_time + 1, 1, "baseline"),
            *await store.history.before(key, row.finish_time + 1, 1, "changed"),
        ]
        if last := max(versions, key=lambda each: each.begin_time, default=None):
            sides = (None, last.text_hash) if address in after else (last.text_hash, None)
            pairs.append(_TextPair(key, *sides))
    return pairs


async def index_changes(store: Store) -> int:
    """Index up to CHANGES_AT_ONCE changes that have no terms yet, and count them."""
    index = store.change_index
    changes = await index.unindexed(CHANGES_AT_ONCE)
    if not changes:
        return 0
    rows = await index.rows(changes)
    words = await read_diffs(store, rows, _bounded_terms)
    terms = {}
    for row, own in zip(rows, words, strict=True):
        tasks = (_TASK + key for key in (row.task_key, site_key_of(row.task_key)) if key)
        terms[row.task_key, row.begin_time] = {_number(term, row.is_quiet) for term in (_EVERY, *tasks, *own)}
    await index.put(
        [(each, terms[name]) for each in changes if (name := (each.task_key, each.begin_time)) in terms]
    )
    return len(changes)


def _bounded_terms(diff: Diff, _: bool) -> Collection[str]:
    return terms if len(terms := terms_of(diff)) <= MAX_TERMS else [_WORDY]


async def plan_search(
    store: Store, task_keys: Sequence[str] | None, search: Search | None, minor: bool
) -> list[list[Terms]]:
    """Return the calls of `ChangeIndex.find` that together find these tasks' changes, or any task's.

    A site's key stands for its pages too. Only a plan without tasks and words also finds what is not indexed.
    """
    if task_keys is None and search is None:
        return [[(UNINDEXED, _number(_EVERY, minor))]]
    tasks = [_number(_TASK + key, minor) for key in task_keys or ()]
    chunks = [[tasks[start : start + TERMS_AT_ONCE]] for start in range(0, len(tasks), TERMS_AT_ONCE)]
    word_lists: list[list[tuple[str, ...]]] = (
        [search.term_groups[:MAX_SEARCH_TERMS], [(_WORDY,)]] if search else [[]]
    )
    counts: dict[tuple[int, ...], int] = {}
    plans: list[list[Terms]] = []
    for chunk, words in product([[]] if task_keys is None else chunks, word_lists):
        groups = [*(tuple(_number(term, minor) for term in each) for each in words), *map(tuple, chunk)]
        for group in groups if len(groups) > 1 else ():
            if group not in counts:
                counts[group] = await store.change_index.count(group, MAX_COUNTED)
        # Each entry of the first group is looked up under every term of the others. So of groups that are
        # too common to count, the one with the most terms goes first.
        groups.sort(key=lambda group: (counts.get(group, 0), -len(group)))
        plans.append([*groups])
    return plans


async def find_changes(
    store: Store, plans: Sequence[Sequence[Terms]], after: str, before: str, limit: int
) -> list[IndexedChange]:
    found = {each for groups in plans for each in await store.change_index.find(groups, after, before, limit)}
    return sorted(found, key=lambda each: each.position, reverse=True)[:limit]
