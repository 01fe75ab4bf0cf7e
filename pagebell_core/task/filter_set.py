"""Rules that several tasks share under a name."""

from pagebell_content.record import Record


class FilterSet(Record, frozen=True, kw_only=True):
    id: str
    remove: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    version: int = 0

    @property
    def rank(self) -> int:
        return 0
