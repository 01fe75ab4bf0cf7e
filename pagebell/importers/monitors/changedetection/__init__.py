"""Read a backup zip or a data folder of changedetection.io, in the old layout or the new."""

import re
from collections.abc import Iterator

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.monitors.changedetection.datastore import find_settings, open_datastore
from pagebell.importers.monitors.changedetection.watches import entries_of
from pagebell.importers.source import ImportSource

_LONE_FILE = re.compile(r'"watching"\s*:\s*\{|"app_guid"\s*:')


def _recognises(source: ImportSource) -> bool:
    if source.folder is not None:
        return find_settings(source.folder) is not None
    head = source.head.lstrip()
    return head.startswith("{") and '"pageURL"' not in head and bool(_LONE_FILE.search(head))


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    return entries_of(open_datastore(source))


FORMAT = FileFormat("changedetection", "a changedetection.io backup", _recognises, _read)
