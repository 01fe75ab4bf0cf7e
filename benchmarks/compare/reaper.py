"""Runs a command and adopts its orphans, so that their CPU time counts as this process's children's.

Chromium leaves helpers behind as it ends, and no one would be charged for those that init collects.
"""

import contextlib
import ctypes
import os
import signal
import sys

REAPED = (sys.executable, "-I", "-S", __file__)
"""Put it before a command."""
_SET_CHILD_SUBREAPER = 36


def _main(command: list[str]) -> int:
    if ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("this system cannot adopt orphans")
    child, code = os.posix_spawnp(command[0], command, os.environ, setpgroup=0), None
    # To the whole group, because a launcher script passes nothing on.
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: code is None and os.killpg(child, signal.SIGTERM))
    with contextlib.suppress(ChildProcessError):
        while True:
            ended, status = os.wait()
            if ended == child:
                code = os.waitstatus_to_exitcode(status)
    return code or 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
