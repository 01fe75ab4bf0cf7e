"""The servers' programs, installed once from the conda-forge channel into the user's cache folder."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from pagebell_content.hashing import fingerprint
from pagebell_core.errors import PagebellError, describe

PACKAGES = ("mongodb 8.0.*", "rabbitmq-server 4.2.*", "mailpit")
INSTALL_SECONDS = 900


class ServiceError(PagebellError):
    """A local server could not be installed or started."""


def programs() -> Path:
    """Install the programs if need be, and return their folder. Several processes may call it at once."""
    prefix = user_cache_path("pagebell", appauthor=False) / f"services-{fingerprint(*PACKAGES)[:8]}"
    complete = prefix / ".complete"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if not complete.exists():
            print(f"Installing MongoDB, RabbitMQ and Mailpit into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            _install_apart(prefix)
            complete.touch()
    return prefix / "bin"


def _install_apart(prefix: Path) -> None:
    # In a process of its own, because the caller may be inside an event loop.
    command = [sys.executable, "-m", "scripts.programs", str(prefix)]
    try:
        subprocess.run(command, cwd=Path(__file__).parent.parent, check=True, timeout=INSTALL_SECONDS)
    except subprocess.SubprocessError as error:
        raise ServiceError(
            "MongoDB, RabbitMQ and Mailpit could not be installed from conda-forge; check the network, "
            "or name running servers in PAGEBELL_TEST_MONGO and PAGEBELL_TEST_BROKER"
        ) from error


async def _install(prefix: str) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], PACKAGES, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1]))
    except Exception as failure:  # The installer's errors share no base class.
        sys.exit(describe(failure))
    # The installer's native threads may still call into an interpreter that is shutting down.
    os._exit(0)
