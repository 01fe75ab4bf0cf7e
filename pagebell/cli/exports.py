"""The command `export`, which writes tasks, history or an archive."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import IO, Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import note, print_json, progress_bar, say
from pagebell.cli.record_counts import counts_as_json, counts_in_words
from pagebell.cli.runtime import with_context
from pagebell.formatting import counted
from pagebell.operations.context import Context
from pagebell.operations.files.archive.writing import write_archive
from pagebell.operations.files.exporting import Exporter
from pagebell.operations.tasks.editing import find_task
from pagebell.private_file import private_file
from pagebell_core.errors import InvalidInputError

ARCHIVE = "archive"
_TASK_FORMATS = ("yaml", "json")
_FORMATS = (*_TASK_FORMATS, "jsonl", "csv", ARCHIVE)
_EXTENSIONS = {".yml": "yaml", ".ndjson": "jsonl", ".pagebell": ARCHIVE} | {f".{f}": f for f in _FORMATS}


def export(
    file: Annotated[
        str,
        Argument(
            metavar="FILE",
            help="Tasks: .yaml or .json. History: .csv or .jsonl. Everything: .pagebell. "
            "- is standard output.",
        ),
    ],
    format_name: Annotated[
        str | None,
        Option(
            "--format",
            metavar="FORMAT",
            help="yaml, json, csv, jsonl or archive. Default: by extension; yaml for -.",
        ),
    ] = None,
    tasks: Annotated[
        list[str] | None, Option("--task", metavar="ID", help="Only this task. Repeatable.")
    ] = None,
    mask: Annotated[bool, Option("--mask", help="Write *** in place of the tasks' credentials.")] = False,
    as_json: Json = False,
) -> int:
    chosen = _format_of(file, format_name or ("json" if as_json and file == "-" else None))
    if chosen == ARCHIVE and (tasks or mask):
        raise InvalidInputError("an archive holds everything; leave out --task and --mask, or export YAML")
    if as_json and file == "-" and chosen != "json":
        raise InvalidInputError(f"standard output cannot carry both {chosen} and --json; name a file")
    with _destination(file, chosen) as stream:
        if chosen == ARCHIVE:
            counts = with_context(lambda context: _archive(context, stream))
        else:
            counts = with_context(lambda context: _text(context, stream, chosen, tasks, mask))
    if file == "-":
        return 0
    if as_json:
        print_json({"file": file, "format": chosen, **counts_as_json(counts, chosen == ARCHIVE)})
    else:
        say(f"Wrote {counts_in_words(counts)} to {file}.")
    return 0


def _format_of(file: str, given: str | None) -> str:
    if given is not None:
        if (chosen := _EXTENSIONS.get(f".{given.lower()}")) is None:
            raise InvalidInputError(f"--format: {given!r} is unknown; use one of {', '.join(_FORMATS)}")
        return chosen
    if (chosen := "yaml" if file == "-" else _EXTENSIONS.get(Path(file).suffix.lower())) is None:
        raise InvalidInputError(
            f"{file} does not say what to export; end it in .yaml or .json for the tasks, "
            ".csv or .jsonl for the history, or .pagebell for everything, or give --format"
        )
    return chosen


@contextmanager
def _destination(file: str, format_name: str) -> Iterator[IO[bytes]]:
    if file != "-":
        with private_file(Path(file)) as stream:
            yield stream
    elif format_name == ARCHIVE and sys.stdout.isatty():
        raise InvalidInputError("an archive is not text; name a file, or pipe it to a program")
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


async def _archive(context: Context, stream: IO[bytes]) -> Counter[str]:
    with progress_bar("Archiving tasks", 0) as progress:
        return await write_archive(context, stream, progress)


async def _text(
    context: Context, stream: IO[bytes], format_name: str, references: list[str] | None, mask: bool
) -> Counter[str]:
    keys = [(await find_task(context, reference)).key for reference in references] if references else None
    exporter = Exporter(context, keys, mask)
    writers = {"yaml": exporter.yaml, "json": exporter.json, "jsonl": exporter.jsonl, "csv": exporter.csv}
    async with aclosing(writers[format_name]()) as chunks:
        async for chunk in chunks:
            stream.write(chunk.encode())
    if exporter.with_credentials and not mask:
        tasks = counted(exporter.with_credentials, "task")
        note(f"This holds the credentials of {tasks}; --mask leaves them out.")
    return Counter(task=exporter.tasks) if format_name in _TASK_FORMATS else Counter(row=exporter.rows)
