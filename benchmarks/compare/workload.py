"""What a contender is asked to do, and the proof that it did."""

from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from benchmarks.compare.meter import BenchmarkError
from benchmarks.compare.pages import HOSTS, SELECTOR, changes_in
from benchmarks.compare.site import Site


class Workload(Struct, frozen=True):
    """Round 0 stores the baselines, and round 1 is the measured pass."""

    site: Site
    folder: Path
    kind: str
    tasks: int
    hosts: int = HOSTS

    @property
    def urls(self) -> list[str]:
        return [self.site.url(self.kind, number, self.hosts) for number in range(self.tasks)]

    @property
    def selector(self) -> str | None:
        """Real pages are watched whole."""
        return None if self.kind == "real" else SELECTOR

    def require_found(self, who: str, found: Collection[int]) -> None:
        planted = {number for number in range(self.tasks) if changes_in(number, 1)}
        if set(found) != planted:
            missed, false = len(planted - set(found)), len(set(found) - planted)
            raise BenchmarkError(f"{who} missed {missed} changes, and made up {false}")
