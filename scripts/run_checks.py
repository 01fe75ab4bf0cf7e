"""Usage: scripts/test [--quick | --long] [arguments for pytest]

Runs ruff, mypy, import-linter and pytest.
  --quick  leaves out the tests that need a server, a browser or Pagebell as processes
  --long   runs only the benchmark rows and the long fault trials, which other runs leave out
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

from browser_worker.browser.locate import INSTALL_COMMAND
from pagebell_core.errors import PagebellError
from scripts.chromium import provide_browser
from scripts.command import run_command
from scripts.environment import ROOT
from scripts.local_services import MongoDB, RabbitMQ, running

LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy", "--strict"], ["lint-imports"])
# Tests spend about half of their time waiting for a clock or a server, so four workers suit two cores.
PYTEST = ["pytest", "--quiet", "--numprocesses=4", "--dist=worksteal", "--durations=15"]
MODES = {
    "--quick": ["-m", "not (services or browser or slow or long)", "--numprocesses=2"],
    "--long": ["-m", "long", "--numprocesses=2"],
}
SERVERS = {"PAGEBELL_TEST_MONGO": MongoDB, "PAGEBELL_TEST_BROKER": RabbitMQ}
MEMORY_FOLDER = Path("/dev/shm")
MEMORY_FOLDER_BYTES = 4 * 1024**3


def main(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(__doc__, end="")
        return 0
    quick = "--quick" in arguments
    if not quick and not provide_browser(from_debian=True):
        raise PagebellError(f"The tests need Chromium; install it with `{INSTALL_COMMAND}`, or use --quick")
    # The tests start Pagebell hundreds of times, and each start would compile it anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if _is_usable(MEMORY_FOLDER):  # Syncing a store's file costs nothing there.
        os.environ.setdefault("TMPDIR", str(MEMORY_FOLDER))
    pytest = [*PYTEST, *(word for argument in arguments for word in MODES.get(argument, [argument]))]
    with ThreadPoolExecutor(1) as background:
        linting = background.map(_lint, LINTERS)
        with nullcontext() if quick else _servers():
            print(f"== {' '.join(pytest)}", flush=True)
            failed = ["pytest"] if subprocess.run(pytest, cwd=ROOT).returncode else []
        failed += [" ".join(linter.args) for linter in linting if linter.returncode]
    print(f"Failed: {', '.join(failed)}" if failed else "Everything passed")
    return 1 if failed else 0


def _lint(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    """Run a linter beside the tests. Only its complaints are shown, and in one piece."""
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        print(f"\n== {' '.join(command)}\n{done.stdout}", flush=True)
    return done


def _is_usable(folder: Path) -> bool:
    """Tell whether the tests' files fit there and may be run. A container's /dev/shm allows neither."""
    return (
        sys.platform == "linux"
        and os.access(folder, os.W_OK)
        and shutil.disk_usage(folder).free >= MEMORY_FOLDER_BYTES
        and not os.statvfs(folder).f_flag & os.ST_NOEXEC
    )


@contextmanager
def _servers() -> Iterator[None]:
    """Start one server of each kind for all pytest workers, unless the environment names one."""
    with tempfile.TemporaryDirectory(prefix="pagebell-test-", dir=os.environ.get("TMPDIR")) as folder:
        servers = {
            name: kind(Path(folder, name)) for name, kind in SERVERS.items() if not os.environ.get(name)
        }
        with running(*servers.values()):
            os.environ.update({name: server.url for name, server in servers.items()})
            yield


if __name__ == "__main__":
    run_command(main)
