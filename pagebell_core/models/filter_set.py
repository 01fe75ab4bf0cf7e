"""Rules that several tasks share under a name."""

from dataclasses import dataclass

from pagebell_core.models.record import Record


@dataclass(frozen=True, slots=True, kw_only=True)
class FilterSet(Record):
    id: str
    remove: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    version: int = 0

    @property
    def rank(self) -> int:
        return 0
