"""Recognise the format of a source by its content."""

import re

from pagebell.importers.entry import FileFormat
from pagebell.importers.formats import csv, task_files, urls, xlsx
from pagebell.importers.formats.columns import is_history
from pagebell.importers.monitors import distill
from pagebell.importers.monitors.changedetection import watches
from pagebell.importers.monitors.urlwatch import jobs
from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError

FORMATS = (
    watches.FORMAT,
    distill.FORMAT,
    jobs.FORMAT,
    xlsx.FORMAT,
    task_files.JSON_LINES,
    task_files.JSON,
    task_files.YAML,
    csv.FORMAT,
    urls.FORMAT,
)
"""The first that recognises a source reads it, so the more particular come first."""

_UNREAD = {
    b"\xd0\xcf\x11\xe0": "it is an old .xls workbook, or has a password; save it as .xlsx or CSV",
    b"\x1f\x8b": "it is packed with gzip; unpack it first",
    b"%PDF": "it is a PDF; copy its URLs into a text file, one on each line",
}


def format_of(source: ImportSource) -> FileFormat | None:
    """Return the format, if any. A kind of file that is known to hold no tasks raises InvalidInputError."""
    for signature, refusal in _UNREAD.items():
        if source.starts_with(signature):
            raise InvalidInputError(refusal)
    if is_history(source.head):
        raise InvalidInputError(
            "it holds history, not tasks; export to .yaml for the tasks, or to .pagebell for both"
        )
    return next((each for each in FORMATS if each.recognises(source)), None)


def recognise(source: ImportSource) -> FileFormat:
    """Return the format, or raise InvalidInputError with what to do instead."""
    if (found := format_of(source)) is None:
        raise InvalidInputError(_why_not(source))
    return found


def _why_not(source: ImportSource) -> str:
    if source.folder is not None:
        if "content.xml" in source.folder:
            return "it is an OpenDocument file; save it as .xlsx or CSV"
        return "it holds no changedetection.io data; for any other format, give the file itself"
    if not source.head.strip():
        return "the file is empty"
    if re.search(r"^[ -]*\w+:\s", source.head, re.M):
        return "no task was found; in YAML each task needs a pageURL"
    return (
        "the format is not recognised; a table needs a column of URLs, a list one URL on each line, "
        "and a task document a pageURL"
    )
