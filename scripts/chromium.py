"""Provides a Chromium: one on the machine, else Playwright's, else Debian's."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from browser_worker.browser.locate import find_browser

DOWNLOAD_SECONDS = 180
APT_SECONDS = 600
TRIED = Path(sys.prefix) / "browser-download-tried"


def provide_browser(from_debian: bool = False) -> bool:
    """Install a browser if there is none, and return whether a working one is there."""
    if _has_browser():
        return True
    if not TRIED.exists():  # Once only: without a network it would hold up every start.
        print("No Chromium was found; trying Playwright's download", file=sys.stderr)
        TRIED.touch()
        succeeds(
            [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"], DOWNLOAD_SECONDS
        )
    if not _has_browser() and from_debian and os.geteuid() == 0 and shutil.which("apt-get"):
        print("Installing Debian's chromium-headless-shell", file=sys.stderr)
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        succeeds([*apt, "update"], APT_SECONDS)
        succeeds([*apt, "install", "--no-install-recommends", "chromium-headless-shell"], APT_SECONDS)
    return _has_browser()


def _has_browser() -> bool:
    # Playwright's build does not start where the system lacks its libraries.
    browser = find_browser(None)
    return browser is not None and succeeds([browser, "--version"], 30, quiet=True)


def succeeds(command: Sequence[str], seconds: float, quiet: bool = False) -> bool:
    """Run a command. Past the time limit, kill it and all processes that it has started."""
    output = subprocess.DEVNULL if quiet else 2
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
    ) as process:
        try:
            return process.wait(seconds) == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
