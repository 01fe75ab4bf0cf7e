"""Define what every reader makes of a file: one entry for each task in it."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import Fields

NOT_ALERTED = "is not alerted, since it may list other people's addresses"


class ImportLoss(Struct, frozen=True):
    """A setting of another tool's task that did not carry over, or a note on the whole file."""

    what: str
    """A sentence for the user."""
    changes_meaning: bool = False
    """The task would watch or alert differently without it, so it arrives paused."""


class ImportedSnapshot(Struct, frozen=True):
    """A text that another tool stored."""

    at: int
    text: str


class MappedColumn(Struct, frozen=True):
    """What one column of a table is read as."""

    reference: str
    """Names the column in a choice: its number, after its sheet and `!` if there are several."""
    label: str
    field: str
    """A task's field, or `keep` for a column that is kept under `other`, or `skip`."""
    chosen: bool
    doubt: str
    samples: tuple[str, ...]
    """Its cells in the first rows, with credentials masked."""

    @property
    def may_be_recipients(self) -> bool:
        return self.doubt == NOT_ALERTED


class TableMapping(Struct, frozen=True):
    sheet: str
    """Empty unless the file has several."""
    columns: tuple[MappedColumn, ...]
    notes: tuple[str, ...]
    """The notes on the file that say no more than the columns do."""


class ImportEntry(Struct, frozen=True):
    place: str
    """The entry's row or line in the file, for messages."""
    content: Fields | InvalidInputError
    losses: Sequence[ImportLoss] = ()
    origin: str | None = None
    """For a task from another monitor, that tool's name and its own stable name for the task."""
    snapshots: Callable[[], Iterator[ImportedSnapshot | ImportLoss]] | None = None
    """Reads the task's history, oldest first, while the file is still open."""
    is_listed_address: bool = False
    """The entry comes from a table or a list, so it gets the defaults of an address that a person adds."""
    table: TableMapping | None = None


class FileFormat(Struct, frozen=True):
    """One kind of file that tasks can be read from."""

    key: str
    """The name in JSON output, which never changes."""
    name: str
    """Completes "Found …", as in "a changedetection.io backup"."""
    recognises: Callable[[ImportSource], bool]
    """Decides quickly, and by the content alone: `source.head`, or the names in `source.folder`."""
    read: Callable[[ImportSource], Iterator[ImportEntry | ImportLoss]]
    """A loss on its own is about the whole file. Raises InvalidInputError if the rest cannot be read."""
