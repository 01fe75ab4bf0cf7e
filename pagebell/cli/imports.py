"""The command `import`, which adds tasks from a file or restores an archive."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import note, print_error, print_json, progress_bar, say, warn
from pagebell.cli.record_counts import counts_as_json, counts_in_words
from pagebell.cli.runtime import SOME_FAILED, with_context
from pagebell.formatting import counted
from pagebell.importers.source import ImportSource, open_source
from pagebell.operations.context import Context
from pagebell.operations.files.archive.format import is_archive
from pagebell.operations.files.archive.restoring import restore_archive
from pagebell.operations.files.imports.importing import ImportReport, import_tasks
from pagebell_core.errors import InvalidInputError
from pagebell_core.text_files import read_bounded

_SHOWN = 200
"""How many messages of each kind are printed. `--json` has them all."""


def import_file(
    file: Annotated[str, Argument(metavar="FILE", help="A file, a folder, or - for standard input.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Give the report, and store nothing.")] = False,
    json: Json = False,
) -> int:
    """The content tells the format. It fetches nothing, and can be repeated without making duplicates."""
    name = "standard input" if file == "-" else file

    async def work(context: Context) -> ImportReport:
        with _naming_file(name), progress_bar("Reading" if dry_run else "Importing", 0) as progress:
            return await import_tasks(context, source, progress, dry_run)

    with ExitStack() as stack:
        with _naming_file(name):
            source = _standard_input(name) if file == "-" else stack.enter_context(open_source(Path(file)))
        if is_archive(source):
            return _restore(source, dry_run, json)
        report = with_context(work)
    _print_report(report, name, json)
    return SOME_FAILED if report.refused else 0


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


def _standard_input(name: str) -> ImportSource:
    stream = sys.stdin.buffer
    is_regular_file = stream.seekable() and stream.tell() == 0 and not stream.isatty()
    return ImportSource(name, stream if is_regular_file else io.BytesIO(read_bounded(stream)))


def _print_report(report: ImportReport, name: str, json: bool) -> None:
    if json:
        print_json(report.public())
    else:
        say(f"Found {report.format.name}")
        _print_losses(report)
    for refusal in report.refused[:_SHOWN]:
        print_error(f"{name}, {refusal.place}: {refusal.cause}")
    for text in report.notes[:_SHOWN]:
        warn(text)
    for warning, count in report.warnings.most_common(_SHOWN):
        warn(f"{counted(count, 'task')}: {warning}")
    if not json:
        if max(len(report.remarks), len(report.refused), len(report.notes), len(report.warnings)) > _SHOWN:
            note(f"Only the first {_SHOWN} messages of each kind are shown; --json gives them all.")
        _print_totals(report)


def _print_losses(report: ImportReport) -> None:
    for remarks in sorted(report.remarks, key=lambda each: not each.paused)[:_SHOWN]:
        say(f"\n{remarks.name}  ({remarks.place}, id {remarks.id})", "bold")
        for loss in remarks.losses:
            say(
                f"  - {'paused: ' * loss.changes_meaning}{loss.what}",
                "yellow" if loss.changes_meaning else None,
            )
    if report.remarks:
        say()


def _print_totals(report: ImportReport) -> None:
    history = f" with {counted(report.snapshots, 'snapshot')}" if report.snapshots else ""
    verb = "Would import" if report.dry_run else "Imported"
    say(f"{verb} {counted(len(report.added), 'task')}{history}", "bold")
    for count, text in (
        (report.paused, "paused; look at what changed, then `pagebell resume ID`"),
        (len(report.present), "already there, and left unchanged"),
        (report.repeated, "listed more than once, and taken once"),
        (len(report.refused), "refused; mend the file and import it again"),
    ):
        if count:
            say(f"  {count:,} {text}")
