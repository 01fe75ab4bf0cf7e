"""Usage: scripts/test [--quick] [arguments for pytest]

Runs ruff, mypy, import-linter and pytest. --quick leaves out the tests that need a server,
a browser or Pagebell as processes.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from browser_worker.browser.locate import INSTALL_COMMAND
from pagebell_core.errors import PagebellError
from scripts.chromium import provide_browser
from scripts.command import run_command
from scripts.environment import ROOT
from scripts.local_services import MongoDB, RabbitMQ, running

LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy", "--strict"], ["lint-imports"])
# Most tests wait on a clock or a server, so two workers nearly halve the time even on a small machine.
PYTEST = ["pytest", "--quiet", "--numprocesses=2", "--dist=worksteal"]
QUICK = ["-m", "not (services or browser or slow)"]
SERVERS = {"PAGEBELL_TEST_MONGO": MongoDB, "PAGEBELL_TEST_BROKER": RabbitMQ}


def main(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(__doc__, end="")
        return 0
    # The tests start Pagebell hundreds of times, and each start would compile it anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    quick = "--quick" in arguments
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    failed = [" ".join(linter) for linter in LINTERS if not _passes(linter)]
    if not quick and not provide_browser(from_debian=True):
        raise PagebellError(f"The tests need Chromium; install it with `{INSTALL_COMMAND}`, or use --quick")
    with nullcontext() if quick else _servers():
        if not _passes([*PYTEST, *(QUICK if quick else []), *(a for a in arguments if a != "--quick")]):
            failed.append("pytest")
    print(f"Failed: {', '.join(failed)}" if failed else "Everything passed")
    return 1 if failed else 0


def _passes(command: Sequence[str]) -> bool:
    print(f"== {' '.join(command)}", flush=True)
    return subprocess.run(command, cwd=ROOT).returncode == 0


@contextmanager
def _servers() -> Iterator[None]:
    """One server of each kind for all pytest workers, unless the environment names one."""
    with tempfile.TemporaryDirectory(prefix="pagebell-test-") as folder:
        servers = {
            name: kind(Path(folder, name)) for name, kind in SERVERS.items() if not os.environ.get(name)
        }
        with running(*servers.values()):
            os.environ.update({name: server.url for name, server in servers.items()})
            yield


if __name__ == "__main__":
    run_command(main)
