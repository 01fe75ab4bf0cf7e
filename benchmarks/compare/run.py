"""What all rows of one run share."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from benchmarks.compare.meter import Pass
from benchmarks.compare.peers import Peers
from benchmarks.compare.site import Site
from benchmarks.compare.workload import Workload

Contender = Callable[[], Pass]


class Run(Struct, frozen=True):
    site: Site
    folder: Path
    peers: Peers | None
    """None leaves the peers out."""
    passes: int
    scale: float

    def scaled(self, size: float, least: int = 10) -> int:
        return max(round(size * self.scale), least)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def workload(self, kind: str, tasks: int) -> Workload:
        return Workload(self.site, self.new_folder(), kind, self.scaled(tasks))

    def in_turns(self, contenders: Mapping[str, Contender]) -> dict[str, list[Pass]]:
        """Let the contenders take turns, each pass from a fresh start, because a machine's speed drifts."""
        turns = [{name: measure() for name, measure in contenders.items()} for _ in range(self.passes)]
        return {name: [turn[name] for turn in turns] for name in contenders}
