"""Run `python -m benchmarks.compare [ROW…]` from the repository's root, with nothing else running."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.compare import bursts, costs, idle, million, rendering
from benchmarks.compare.meter import BenchmarkError
from benchmarks.compare.peers import REQUIREMENTS, Peers
from benchmarks.compare.report import say
from benchmarks.compare.run import Run
from benchmarks.compare.site import running_site
from scripts.programs import programs

ROWS = costs.ROWS | idle.ROWS | rendering.ROWS | million.ROWS | bursts.ROWS
_INSIDE = "BENCHMARK_PEERS"
"""Set in the network namespace, to the folder of the peers."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="a factor on every size")
    parser.add_argument("--no-peers", action="store_true", help="measure Pagebell alone")
    parser.add_argument("--keep-peers", type=Path, metavar="FOLDER", help="install them there, to use again")
    parser.add_argument("--pages", type=Path, metavar="FOLDER", help="saved *.html pages for the row real")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()!r}")
    with tempfile.TemporaryDirectory(prefix="pagebell-benchmark-") as folder:
        if not (options.no_peers or _INSIDE in os.environ):
            return _again_offline(Peers((options.keep_peers or Path(folder)).resolve()))
        peers = None if options.no_peers else Peers(Path(os.environ[_INSIDE]))
        with running_site(options.pages) as site:
            run = Run(site, Path(folder), peers, options.passes, options.scale)
            return sum(not _measured(name, run) for name in options.rows or ROWS) and 1


def _again_offline(peers: Peers) -> int:
    """Run again in a network namespace that has only loopback, because the peers call home."""
    programs()
    for peer in REQUIREMENTS:
        peers.install(peer)
    unshare = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "-", sys.executable, "-m", __package__]
    return subprocess.call([*unshare, *inside, *sys.argv[1:]], env={**os.environ, _INSIDE: str(peers.folder)})


def _measured(name: str, run: Run) -> bool:
    say(f"\n## {name}\n\n{ROWS[name].__doc__}\n")
    try:
        ROWS[name](run)
    except BenchmarkError as error:
        say(f"FAILED: {error}")
        return False
    return True


if __name__ == "__main__":
    sys.exit(main())
