"""The entry point that the scripts share."""

import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from pagebell_core.errors import PagebellError


def run_command(main: Callable[[list[str]], int]) -> NoReturn:
    """Run `main` and exit. A signal unwinds the stack, so that servers are stopped.

    An expected error is shown as one sentence.
    """
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(main(sys.argv[1:]))
    except PagebellError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
