"""Usage: scripts/start [URL [flags of add]]

Adds the task, unless it is there already, and runs the embedded service.
`.venv/bin/pagebell add --help` lists the flags.
"""

import os
import subprocess
import sys

from browser_worker.browser.locate import INSTALL_COMMAND
from pagebell_core.settings import load_settings
from scripts.chromium import provide_browser
from scripts.command import run_command

PAGEBELL = [sys.executable, "-P", "-m", "pagebell"]
FIRST_CHECK_FAILED = 2


def main(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(__doc__, end="")
        return 0
    if load_settings().browser is None and not provide_browser():
        notice = "Carrying on without a browser, so pages are read without JavaScript. To install one:"
        print(f"{notice}\n  {INSTALL_COMMAND}", file=sys.stderr)
        os.environ["PAGEBELL_BROWSER"] = "none"  # One that does not start would fail every check.
    if arguments:
        status = subprocess.run([*PAGEBELL, "add", "--if-absent", *arguments]).returncode
        # A page that is down just now is stored all the same, and worth watching.
        if status not in (0, FIRST_CHECK_FAILED):
            return status
    return _become([*PAGEBELL, "run"])


def _become(command: list[str]) -> int:
    """Replace this process with the service, so that signals reach it directly."""
    os.execv(command[0], command)


if __name__ == "__main__":
    run_command(main)
