"""Report what an import did, or in a dry run would do."""

from collections import Counter

from msgspec import Struct, field

from pagebell.importers.entry import FileFormat, ImportLoss
from pagebell_core.task.documents import Fields


class RefusedEntry(Struct, frozen=True):
    place: str
    cause: str


class EntryNotes(Struct, frozen=True):
    """The settings of one task that did not carry over."""

    key: str
    id: str
    name: str
    place: str
    losses: tuple[ImportLoss, ...]

    @property
    def paused(self) -> bool:
        return any(loss.changes_meaning for loss in self.losses)


class ImportReport(Struct):
    format: FileFormat
    dry_run: bool
    added: list[str] = field(default_factory=list)
    present: list[str] = field(default_factory=list)
    """Ids that the store has already. Those tasks stay as they are."""
    repeated: int = 0
    """Entries that say the same as an earlier one."""
    snapshots: int = 0
    refused: list[RefusedEntry] = field(default_factory=list)
    remarks: list[EntryNotes] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Notes about the whole file."""
    warnings: Counter[str] = field(default_factory=Counter)
    """Each warning, with the number of added tasks that it is about."""

    @property
    def entries(self) -> int:
        return len(self.added) + len(self.present) + self.repeated + len(self.refused)

    @property
    def paused(self) -> int:
        return sum(each.paused for each in self.remarks)

    def public(self) -> Fields:
        return {
            "format": self.format.key,
            "dryRun": self.dry_run,
            "added": self.added,
            "present": self.present,
            "repeated": self.repeated,
            "snapshots": self.snapshots,
            "refused": [{"place": each.place, "message": each.cause} for each in self.refused],
            "remarks": [
                {
                    "id": each.id,
                    "name": each.name,
                    "place": each.place,
                    "paused": each.paused,
                    "losses": [
                        {"message": loss.what, "changesMeaning": loss.changes_meaning} for loss in each.losses
                    ],
                }
                for each in self.remarks
            ],
            "notes": self.notes,
            "warnings": [{"message": text, "tasks": count} for text, count in self.warnings.most_common()],
        }
