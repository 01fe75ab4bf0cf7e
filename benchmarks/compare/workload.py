"""What a contender is asked to do, and the proof that it did."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from benchmarks.compare.meter import BenchmarkError
from benchmarks.compare.pages import changes_in
from benchmarks.compare.site import Site


@dataclass(frozen=True)
class Workload:
    """Round 0 stores the baselines. Each later round is one measured pass."""

    site: Site
    folder: Path
    kind: str
    tasks: int
    passes: int

    @property
    def urls(self) -> list[str]:
        return [self.site.url(self.kind, number) for number in range(self.tasks)]

    @property
    def rounds(self) -> range:
        return range(1, self.passes + 1)

    def require_found(self, who: str, round_: int, found: Collection[int]) -> None:
        planted = {number for number in range(self.tasks) if changes_in(number, round_)}
        if set(found) != planted:
            missed, false = len(planted - set(found)), len(set(found) - planted)
            raise BenchmarkError(f"{who} missed {missed} changes in round {round_}, and made up {false}")
