"""What the readers make of bytes, without a store."""

import io
import zipfile

from pagebell.importers.entry import ImportEntry, ImportLoss
from pagebell.importers.recognition import recognise
from pagebell.importers.source import ImportSource

A, B = "https://example.com/a", "https://example.com/b"


def source_of(content, choices=None):
    data = content.encode() if isinstance(content, str) else content
    return ImportSource("file", io.BytesIO(data), choices or {})


def items(content, choices=None):
    source = source_of(content, choices)
    return list(recognise(source).read(source))


def read(content, choices=None):
    """Each task's fields, or `place: cause`."""
    entries = [item for item in items(content, choices) if isinstance(item, ImportEntry)]
    return [
        each.content if isinstance(each.content, dict) else f"{each.place}: {each.content}"
        for each in entries
    ]


def notes(content):
    return [item.what for item in items(content) if isinstance(item, ImportLoss)]


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()
