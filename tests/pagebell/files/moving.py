"""Archives in memory, and a store's content in a form that can be compared."""

import io

from msgspec.structs import replace

from pagebell.operations.files.archive.format import ArchiveReader
from pagebell.operations.files.archive.restoring import restore_archive
from pagebell.operations.files.archive.writing import write_archive

_SET_ANEW = {"version"}


async def archive_of(bench):
    file = io.BytesIO()
    await write_archive(bench.context, file, lambda _: None)
    return file.getvalue()


async def restore(bench, archive, **options):
    return await restore_archive(
        bench.context, io.BytesIO(archive), "old.pagebell", lambda _: None, **options
    )


def leaves(archive):
    """Each value with the names that lead to it, but for those that a restore sets anew."""
    for kind, body, _ in ArchiveReader(io.BytesIO(archive)).records():
        yield from leaves_of((kind,), body)


def leaves_of(path, value):
    if isinstance(value, dict):
        for name in value.keys() - _SET_ANEW:
            yield from leaves_of((*path, name), value[name])
    elif isinstance(value, list):
        for item in value:
            yield from leaves_of(path, item)
    else:
        yield path, value


async def everything(batches):
    return [item async for batch in batches for item in batch]


async def content(store):
    """Without versions, which are new with every write."""
    states = await everything(store.states.stream(100))
    keys = [state.key for state in states]
    parts = {
        "tasks": store.tasks.stream(100),
        "rows": store.history.stream(keys, 100),
        "blobs": store.blobs.stream(keys, 100),
        "outbox": store.outbox.stream(None, 100),
        "users": store.users.stream(100),
        "tokens": store.tokens.stream(100),
        "read marks": store.read_marks.stream(100),
        "filter sets": store.filter_sets.stream(100),
        "dead letters": store.dead_letters.stream(100),
        "manifests": store.manifests.stream(100),
    }
    found = {"states": states} | {name: await everything(batches) for name, batches in parts.items()}
    return {name: sorted(map(_without_version, items), key=repr) for name, items in found.items()}


def _without_version(record):
    return replace(record, version=0) if hasattr(record, "version") else record
