"""The commands `import` and `export`, which read and write tasks, history and archives."""

import io
import os
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, aclosing, contextmanager, suppress
from pathlib import Path
from typing import IO, Annotated

from msgspec import to_builtins
from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import note, print_error, print_json, print_table, progress_bar, say, warn
from pagebell.cli.runtime import SOME_FAILED, store_command, with_context, with_settings
from pagebell.formatting import counted
from pagebell.importers.source import ImportSource, open_source
from pagebell.operations.context import Context
from pagebell.operations.files.archive.format import is_archive
from pagebell.operations.files.archive.restoring import restore_archive
from pagebell.operations.files.exporting import Exporter
from pagebell.operations.files.imports.importing import ImportReport, import_tasks
from pagebell.operations.files.salvage import ArchiveReport, archive_store
from pagebell.operations.tasks.editing import find_task
from pagebell.operations.tasks.lookup import tagged_tasks
from pagebell_core.errors import InvalidInputError, PagebellError
from pagebell_core.ids import id_text
from pagebell_core.text_files import read_bounded

_SHOWN = 200
"""How many messages of each kind are printed. `--json` has them all."""
_LISTED = 50
ARCHIVE = "archive"
_TASK_FORMATS = ("yaml", "json")
_FORMATS = (*_TASK_FORMATS, "jsonl", "csv", ARCHIVE)
_EXTENSIONS = {".yml": "yaml", ".ndjson": "jsonl", ".pagebell": ARCHIVE} | {f".{f}": f for f in _FORMATS}
_NOUNS = {
    "task": ("tasks", "task"),
    "row": ("checks", "check"),
    "blob": ("blobs", "blob"),
    "alert": ("alerts", "alert"),
    "user": ("users", "user"),
    "filterSet": ("filterSets", "filter set"),
    "channel": ("channels", "channel"),
    "deadLetter": ("deadLetters", "dead letter"),
}
"""Each kind of record, with its key in JSON and its noun in a sentence."""


def counts_as_json(counts: Mapping[str, int], every_kind: bool) -> dict[str, int]:
    """Name the counts as JSON does. `every_kind` adds a zero for each kind that is missing."""
    return {name: counts.get(kind, 0) for kind, (name, _) in _NOUNS.items() if every_kind or kind in counts}


def counts_in_words(counts: Mapping[str, int]) -> str:
    parts = [counted(counts[kind], noun) for kind, (_, noun) in _NOUNS.items() if kind in counts]
    return ", ".join(parts) or "no tasks"


def import_file(
    file: Annotated[str, Argument(metavar="FILE", help="A file, a folder, or - for standard input.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Give the report, and store nothing.")] = False,
    columns: Annotated[
        list[str] | None,
        Option(
            "--column",
            metavar="COLUMN=FIELD",
            help="Say what a table's column is, by its header or number: Email=notify, 2=name, Price=ignore. "
            "Repeatable.",
        ),
    ] = None,
    skip_watched: Annotated[
        bool, Option("--skip-watched", help="Leave out the addresses that a task watches already.")
    ] = False,
    json: Json = False,
) -> int:
    """The content tells the format. It fetches nothing, and can be repeated without making duplicates."""
    name = "standard input" if file == "-" else file
    choices = dict(map(_column_choice, columns or ()))

    async def work(context: Context) -> ImportReport:
        with _naming_file(name), progress_bar("Reading" if dry_run else "Importing", 0) as progress:
            return await import_tasks(context, source, progress, dry_run, skip_watched)

    with ExitStack() as stack:
        with _naming_file(name):
            if file == "-":
                source = _standard_input(name, choices)
            else:
                source = stack.enter_context(open_source(Path(file), choices))
        if is_archive(source):
            if choices or skip_watched:
                raise InvalidInputError("an archive is restored whole; leave out --column and --skip-watched")
            return _restore(source, dry_run, json)
        report = with_context(work)
    _print_report(report, name, json)
    return SOME_FAILED if report.refused else 0


def _column_choice(text: str) -> tuple[str, str]:
    column, _, field = text.rpartition("=")
    if not (column.strip() and field.strip()):
        raise InvalidInputError(f"--column: write {text[:80]!r} like Email=notify or Price=ignore")
    return column, field


def _restore(source: ImportSource, dry_run: bool, as_json: bool) -> int:
    with progress_bar("Restoring", source.size) as progress:
        report = with_context(lambda c: restore_archive(c, source.file, source.name, progress, dry_run))
    for sentence in report.notes:
        warn(sentence)
    if report.conflicts > len(report.notes):
        warn(f"{report.conflicts - len(report.notes):,} more differ here, and stay as they are")
    if as_json:
        outcome = {"dryRun": dry_run, "newTasks": report.added, "conflicts": report.conflicts}
        print_json({"format": "archive", **counts_as_json(report.counts, every_kind=True), **outcome})
        return 0
    say(f"{'The archive is intact, and holds' if dry_run else 'Restored'} {counts_in_words(report.counts)}.")
    if present := report.counts["task"] - report.added:
        say(f"The store had {present:,} of the tasks already.")
    return 0


@contextmanager
def _naming_file(name: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{name}: {error}") from None


def _standard_input(name: str, choices: Mapping[str, str]) -> ImportSource:
    stream = sys.stdin.buffer
    is_regular_file = stream.seekable() and stream.tell() == 0 and not stream.isatty()
    return ImportSource(name, stream if is_regular_file else io.BytesIO(read_bounded(stream)), choices)


def _print_report(report: ImportReport, name: str, json: bool) -> None:
    if json:
        print_json(report.public())
    else:
        say(f"Found {report.format.name}")
        _print_columns(report)
        _print_losses(report)
    for refusal in report.refused[:_SHOWN]:
        print_error(f"{name}, {refusal.place}: {refusal.cause}")
    for text in report.notes[:_SHOWN]:
        warn(text)
    for column in (each for table in report.tables for each in table.columns if each.may_be_recipients):
        choice = shlex.quote(f"{column.reference}=notify")
        first = "" if report.dry_run or not report.added else "remove these tasks, and "
        note(f"To send the alerts to the addresses in {column.label!r}, {first}import with --column {choice}")
    for warning, count in report.warnings.most_common(_SHOWN):
        warn(f"{counted(count, 'task')}: {warning}")
    if not json:
        if max(len(report.remarks), len(report.refused), len(report.notes), len(report.warnings)) > _SHOWN:
            note(f"Only the first {_SHOWN} messages of each kind are shown; --json gives them all.")
        _print_totals(report)


def _print_columns(report: ImportReport) -> None:
    words = {"keep": "kept, no effect", "skip": "ignored"}
    for table in report.tables:
        rows = [
            [each.reference, each.label, words.get(each.field, each.field), " | ".join(each.samples)]
            for each in table.columns
        ]
        print_table(("Column", "Header", "Read as", "First rows"), rows)


def _print_losses(report: ImportReport) -> None:
    for remarks in sorted(report.remarks, key=lambda each: not each.paused)[:_SHOWN]:
        say(f"\n{remarks.name}  ({remarks.place}, id {remarks.id})", "bold")
        for loss in remarks.losses:
            style = "yellow" if loss.changes_meaning else None
            say(f"  - {'paused: ' * loss.changes_meaning}{loss.what}", style)
    if report.remarks:
        say()


def _print_totals(report: ImportReport) -> None:
    history = f" with {counted(report.snapshots, 'snapshot')}" if report.snapshots else ""
    verb = "Would import" if report.dry_run else "Imported"
    say(f"{verb} {counted(len(report.added), 'task')}{history}", "bold")
    for count, text in (
        (report.paused, "paused; look at what changed, then `pagebell resume ID`"),
        (len(report.present), "already there, and left unchanged"),
        (report.skipped, "left out, since a task watches the address already"),
        (report.repeated, "listed more than once, and taken once"),
        (len(report.refused), "refused; mend the file and import it again"),
    ):
        if count:
            say(f"  {count:,} {text}")
    if report.recipients:
        say("Alerts would go to" if report.dry_run else "Alerts go to", "bold")
        targets = report.recipients.most_common()
        _print_some([f"{text}  ({counted(count, 'task')})" for text, count in targets])
    if report.watched:
        say("Watched already", "bold")
        lines = [
            f"{each.place}: {each.url}  (id {id_text(each.key)}{'; this is another task' * each.added})"
            for each in sorted(report.watched, key=lambda each: not each.added)
        ]
        _print_some(lines)
        if report.dry_run and any(each.added for each in report.watched):
            note("--skip-watched leaves these out.")


def _print_some(lines: Sequence[str]) -> None:
    for line in lines[:_LISTED]:
        say(f"  {line}")
    if len(lines) > _LISTED:
        say(f"  and {len(lines) - _LISTED:,} more; --json gives them all")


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
    tags: Annotated[
        list[str] | None, Option("--tag", metavar="TAG", help="Only tasks with this tag. Repeatable.")
    ] = None,
    mask: Annotated[bool, Option("--mask", help="Write *** in place of the tasks' credentials.")] = False,
    as_json: Json = False,
) -> int:
    chosen = _format_of(file, format_name or ("json" if as_json and file == "-" else None))
    if chosen == ARCHIVE and (tasks or tags or mask):
        raise InvalidInputError(
            "an archive holds everything; leave out --task, --tag and --mask, or export YAML"
        )
    if as_json and file == "-" and chosen != "json":
        raise InvalidInputError(f"standard output cannot carry both {chosen} and --json; name a file")
    with _destination(file, chosen) as stream:
        report = (
            _archive(stream)
            if chosen == ARCHIVE
            else ArchiveReport(_text(stream, chosen, tasks or [], tags or [], mask))
        )
        if report.losses and file != "-":
            _keep_earlier(Path(file))
    if as_json and file != "-":
        losses = {"unreadable": to_builtins(report.losses)} if report.is_damaged else {}
        counts = counts_as_json(report.counts, chosen == ARCHIVE)
        print_json({"file": file, "format": chosen, **counts, **losses})
    elif file != "-":
        say(f"Wrote {counts_in_words(report.counts)} to {file}.")
    if not report.is_damaged:
        return 0
    for loss in report.losses:
        warn(f"unreadable, and left out: {loss.message}")
    held = "all else" if report.losses else "everything all the same"
    warn(f"the store is damaged, and the archive holds {held}; import it into a new PAGEBELL_HOME")
    return SOME_FAILED


def _keep_earlier(path: Path) -> None:
    """Keep the archive that an incomplete one is about to replace, since it may hold what was lost."""
    earlier = path.with_stem(f"{path.stem}.before-damage")
    if path.is_file() and not earlier.exists():
        shutil.copy2(path, earlier)
        warn(f"the earlier {path} is kept as {earlier}")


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


def _archive(stream: IO[bytes]) -> ArchiveReport:
    with progress_bar("Archiving tasks", 0) as progress:
        return with_settings(lambda settings: archive_store(settings, stream, progress))


@store_command
async def _text(
    context: Context, stream: IO[bytes], format_name: str, references: list[str], tags: list[str], mask: bool
) -> Counter[str]:
    documents = [*[await find_task(context, each) for each in references], *await tagged_tasks(context, tags)]
    exporter = Exporter(context, list(dict.fromkeys(each.key for each in documents)) or None, mask)
    writers = {"yaml": exporter.yaml, "json": exporter.json, "jsonl": exporter.jsonl, "csv": exporter.csv}
    async with aclosing(writers[format_name]()) as chunks:
        async for chunk in chunks:
            stream.write(chunk.encode())
    if exporter.with_credentials and not mask:
        tasks = counted(exporter.with_credentials, "task")
        note(f"This holds the credentials of {tasks}; --mask leaves them out.")
    return Counter(task=exporter.tasks) if format_name in _TASK_FORMATS else Counter(row=exporter.rows)


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that replaces an older one once the block succeeds. A pipe or device is written as is."""
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                yield stream
        else:
            with _replacing(path.resolve()) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PagebellError(f"{path} cannot be written: {error.strerror}") from None


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    descriptor, temporary = tempfile.mkstemp(prefix=f".{path.name[:40]}.", suffix=".part", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    with suppress(OSError):  # Not every file system can sync a folder.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
