"""The command that writes tasks, history or an archive."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import counted, note, print_json, progress_bar, say
from pagebell.cli.runtime import with_context
from pagebell.cli.show_counts import counts_as_json, counts_in_words
from pagebell_core.errors import InvalidInputError

if TYPE_CHECKING:
    from pagebell.operations.context import Context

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
    form: Annotated[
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
    """Write the tasks, their history, or an archive of everything, which is also the backup."""
    chosen = _format_of(file, form or ("json" if as_json and file == "-" else None))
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
def _destination(file: str, form: str) -> Iterator[IO[bytes]]:
    from pagebell.private_file import private_file

    if file != "-":
        with private_file(Path(file)) as stream:
            yield stream
    elif form == ARCHIVE and sys.stdout.isatty():
        raise InvalidInputError("an archive is not text; name a file, or pipe it to a program")
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


async def _archive(context: "Context", stream: IO[bytes]) -> Counter[str]:
    from pagebell.operations.files.archive.writing import write_archive

    with progress_bar("Archiving tasks", 0) as progress:
        return await write_archive(context, stream, progress)


async def _text(
    context: "Context", stream: IO[bytes], form: str, references: list[str] | None, mask: bool
) -> Counter[str]:
    from pagebell.operations.files.exporting import Exporter
    from pagebell.operations.tasks.editing import find_task

    keys = [(await find_task(context, reference)).key for reference in references] if references else None
    job = Exporter(context, keys, mask)
    writers = {"yaml": job.yaml, "json": job.json, "jsonl": job.jsonl, "csv": job.csv}
    async with aclosing(writers[form]()) as pieces:
        async for piece in pieces:
            stream.write(piece.encode())
    if job.with_credentials and not mask:
        note(
            f"This holds the credentials of {counted(job.with_credentials, 'task')}; --mask leaves them out."
        )
    return Counter(task=job.tasks) if form in _TASK_FORMATS else Counter(row=job.rows)


COMMANDS = {"export": export}
