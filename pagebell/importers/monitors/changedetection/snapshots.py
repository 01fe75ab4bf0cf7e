"""Read the texts that a watch has stored."""

import re
from collections import Counter
from collections.abc import Iterator

from pagebell.importers.entry import ImportedSnapshot, ImportLoss
from pagebell.importers.monitors.changedetection.datastore import PRICE, TEXT, Datastore, WatchSettings
from pagebell.importers.monitors.changedetection.prices import as_quote
from pagebell.importers.source import MIB
from pagebell_core.clock import SECOND
from pagebell_core.errors import InvalidInputError

MAX_SNAPSHOT_BYTES = 16 * MIB
_INDEX_LINE = re.compile(r"([0-9]{1,11})(?:\.[0-9]*)?,(?:.*[/\\])?([^/\\]+)")
_TOO_LARGE = f"larger than {MAX_SNAPSHOT_BYTES // MIB} MiB"


class _LeftOutError(Exception):
    """Raised with the reason why a snapshot is left out, such as "damaged"."""


def read_snapshots(watch: WatchSettings) -> Iterator[ImportedSnapshot | ImportLoss]:
    """Yield the snapshots, oldest first, and then a count by cause of those that cannot be read."""
    left_out: Counter[str] = Counter()
    try:
        files = _index(watch, left_out)
        for time in sorted(files):
            try:
                text = _text(watch.datastore, f"{watch.uuid}/{files[time]}")
            except _LeftOutError as cause:
                left_out[str(cause)] += 1
            else:
                text = as_quote(text, watch) if watch.processor == PRICE else text
                yield ImportedSnapshot(time * SECOND, text)
    except InvalidInputError as error:
        yield ImportLoss(f"its history cannot be read: {error}")
    for what, count in left_out.items():
        yield ImportLoss(f"snapshots left out because they are {what}: {count}")


def _index(watch: WatchSettings, left_out: Counter[str]) -> dict[int, str]:
    """Map epoch seconds to file names. The paths are another machine's, so only their last part counts."""
    datastore = watch.datastore
    if datastore.folder is None:
        return {}
    # Before each processor had an index of its own, they shared the first; before that, the watch held it.
    name = f"{watch.uuid}/history-{watch.processor}.txt"
    if watch.processor == TEXT or name not in datastore:
        name = f"{watch.uuid}/history.txt"
    lines = datastore.text(name).splitlines() or map(",".join, watch.own.pairs("history").items())
    files = {}
    for line in filter(None, map(str.strip, lines)):
        if found := _INDEX_LINE.fullmatch(line):
            files[int(found[1])] = found[2]
        else:
            left_out["listed without a time or a file"] += 1
    return files


def _text(datastore: Datastore, listed: str) -> str:
    plain = listed.removesuffix(".br")
    if plain.endswith((".png", ".jpg", ".jpeg", ".gif", ".webp", ".jfif", ".pdf", ".bin")):
        raise _LeftOutError("not text")
    name = next((name for name in (f"{plain}.br", plain) if name in datastore), None)
    if name is None or datastore.folder is None:
        raise _LeftOutError("missing from the backup")
    if datastore.folder.size(datastore.root + name) > MAX_SNAPSHOT_BYTES:
        raise _LeftOutError(_TOO_LARGE)
    try:
        data = datastore.folder.read(datastore.root + name)
    except InvalidInputError:
        raise _LeftOutError("damaged") from None
    return (data if name == plain else _expanded(data)).decode(errors="replace")


def _expanded(data: bytes) -> bytes:
    import brotli

    stream, expanded = brotli.Decompressor(), bytearray()
    try:
        while not stream.is_finished():
            piece = stream.process(data, output_buffer_limit=MIB)
            if not piece and not stream.is_finished():
                raise _LeftOutError("damaged")
            expanded += piece
            data = b""
            if len(expanded) > MAX_SNAPSHOT_BYTES:
                raise _LeftOutError(_TOO_LARGE)
    except brotli.error:
        raise _LeftOutError("damaged") from None
    return bytes(expanded)
