"""Read urlwatch's `urls.yaml` and webchanges' `jobs.yaml`, which hold one YAML document for each job."""

import re
from collections import Counter
from collections.abc import Iterator

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.formats.yaml import read_yaml
from pagebell.importers.monitors.options import MonitorOptions
from pagebell.importers.monitors.urlwatch.jobs import build_task
from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError

_JOB = re.compile(r"""^(url|navigate|command)[ \t]*:\s""", re.MULTILINE)
_PAGEBELL = re.compile(r"^(pageURL|tasks|cssSelector|cronSyntax|every|notify)[ \t]*:", re.MULTILINE)
_WEBCHANGES = re.compile(
    r"^(use_browser|filters|diff_filters|differ|additions_only|deletions_only|note)[ \t]*:"
    r"|\b(keep|delete)_lines_containing\b|webchanges",
    re.MULTILINE,
)


def _recognises(source: ImportSource) -> bool:
    return bool(_JOB.search(source.head)) and not _PAGEBELL.search(source.head)


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    text = source.text
    # The two read a bare `html2text` differently, and a file need not show whose it is.
    is_webchanges = bool(_WEBCHANGES.search(text)) or source.name.endswith("jobs.yaml")
    yield ImportLoss(
        "a jobs file holds no schedule, reporters, job_defaults or history: the tasks are checked hourly "
        "and alert PAGEBELL_NOTIFY until you give them --every and --notify"
    )
    seen: Counter[str] = Counter()
    for document in list(read_yaml(text)):  # A broken file must not be half imported.
        place = f"line {document.line}"
        try:
            job = MonitorOptions(document.value, "a job")
            address = job.text("url") or job.text("navigate")
            seen[address] += 1
            task = build_task(job, address, is_webchanges)
        except InvalidInputError as error:
            yield ImportEntry(place, error)
        else:
            yield ImportEntry(place, task.fields, task.losses, f"urlwatch:{address}:{seen[address]}")


FORMAT = FileFormat("urlwatch", "urlwatch or webchanges jobs", _recognises, _read)
