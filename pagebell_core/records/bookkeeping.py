"""What `apply` and a restore remember between runs, and what a salvage has lost."""

from msgspec import Struct

from pagebell_content.record import Record


class ApplyManifest(Record, frozen=True, kw_only=True):
    """The tasks that one task file manages. Kept apart from their documents, which stay as written."""

    id: str
    """The file's `name`, or else its path."""
    task_keys: tuple[str, ...] = ()
    path: str | None = None
    """Where it was last read, by which the apply of a folder notices that it is gone."""
    version: int = 0

    @property
    def rank(self) -> int:
        return 0


class RestoreProgress(Record, frozen=True, kw_only=True):
    """A restore that has begun and not finished: while it is there, the store may lack part of an archive."""

    id: str
    """The archive's checksum."""
    source: str
    started_at: int
    version: int = 0

    @property
    def rank(self) -> int:
        return self.started_at


class LostRow(Struct, frozen=True):
    """A row that cannot be read from a damaged SQLite file."""

    table: str
    key: tuple[object, ...]
    """Empty for rows that cannot be named, because the index is damaged too."""
