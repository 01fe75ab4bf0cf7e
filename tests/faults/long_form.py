"""Runs Pagebell through seeded faults, as a fleet and as one process, and audits its alerts.

Exits 1 on any violation, and then keeps the logs.
"""

import argparse
import asyncio
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from browser_worker.browser.locate import INSTALL_COMMAND
from pagebell_core.errors import PagebellError
from scripts.chromium import provide_browser
from scripts.command import run_command
from tests.faults.audit import VIOLATIONS, Report
from tests.faults.catalogue import EMBEDDED, FLEET, KILL_CHROMIUM, KILL_ROLES, KILL_RUN, RECEIVERS
from tests.faults.environment import open_environment
from tests.faults.trial import Trial

PAGES = 12
KINDS = {"fleet": [*FLEET, *RECEIVERS, KILL_CHROMIUM], "embedded": [*EMBEDDED, KILL_CHROMIUM]}
KILLS = {"fleet": KILL_ROLES, "embedded": [KILL_RUN]}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of texts, faults and moments (%(default)s)")
    parser.add_argument("--changes", type=_count, default=1000, help="at least so many (%(default)s)")
    parser.add_argument("--faults", type=_count, default=50, help="exactly so many (%(default)s)")
    options = parser.parse_args(arguments)
    if not provide_browser():
        raise PagebellError(f"The fault suite needs Chromium; install it with `{INSTALL_COMMAND}`")
    folder = Path(tempfile.mkdtemp(prefix="pagebell-faults-"))
    print(f"Seed {options.seed}; the logs are in {folder}", flush=True)
    reports = {}
    for mode, faults in draw(options.seed, options.faults).items():
        print(f"== {mode}: {len(faults)} faults", flush=True)
        changes = -(-options.changes * len(faults) // options.faults)
        reports[mode] = asyncio.run(_run_trial(folder, mode, options.seed, faults, changes))
    print(figures(reports))
    if any(report.violations for report in reports.values()):
        return 1
    shutil.rmtree(folder)
    return 0


def draw(seed: int, count: int) -> dict[str, list[Any]]:
    """Choose `count` faults: each kind once, as far as the count goes, and then more kills."""
    rng = random.Random(seed)
    kinds = [(mode, fault) for mode, faults in KINDS.items() for fault in faults]
    drawn = rng.sample(kinds, min(count, len(kinds)))
    drawn += [(mode, rng.choice(KILLS[mode])) for mode in islice(cycle(KILLS), count - len(drawn))]
    rng.shuffle(drawn)
    by_mode = {mode: [fault for where, fault in drawn if where == mode] for mode in KINDS}
    return {mode: faults for mode, faults in by_mode.items() if faults}


def figures(reports: dict[str, Report]) -> str:
    columns = [Counter({**report.counts, **report.broken()}) for report in reports.values()]
    names = [*next(iter(reports.values())).counts, *VIOLATIONS]
    lines = [_line("", [*reports, "all"])]
    lines += [_line(name, [*(c[name] for c in columns), sum(c[name] for c in columns)]) for name in names]
    lines += [f"{mode}: {kind}: {case}" for mode in reports for kind, case in reports[mode].violations]
    return "\n".join(lines)


def _line(name: str, cells: Sequence[object]) -> str:
    return f"{name:42}" + "".join(f"{cell!s:>10}" for cell in cells)


async def _run_trial(folder: Path, mode: str, seed: int, faults: list[Any], changes: int) -> Report:
    async with open_environment(folder / mode, seed, fleet=mode == "fleet", pages=PAGES, rendered=1) as env:
        return await Trial(env, seed).run(faults, changes)


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return int(text)


if __name__ == "__main__":
    run_command(main)
