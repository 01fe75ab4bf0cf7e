"""The program that a `Reader` starts: it answers one call after another, until its input ends."""

import contextlib
import os
import pickle
import resource
import signal
import struct
import sys
from collections.abc import Callable

from pagebell_core.errors import CheckError, Retry, describe
from pagebell_core.records.check import Failure

LENGTH = struct.Struct("!Q")
MAX_MEMORY_BYTES = 4 * 1024**3


def framed(value: object) -> bytes:
    data = pickle.dumps(value)
    return LENGTH.pack(len(data)) + data


def serve() -> None:
    calls, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    # What a library prints must not end up among the answers.
    os.dup2(2, 1)
    for limit, most in ((resource.RLIMIT_AS, MAX_MEMORY_BYTES), (resource.RLIMIT_CORE, 0)):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, most))
    while header := calls.read(LENGTH.size):
        seconds, function, arguments = pickle.loads(calls.read(*LENGTH.unpack(header)))
        # The parent ends a call that takes too long, unless it has been killed itself.
        signal.alarm(int(seconds) + 5)
        answers.write(framed(_answer(function, arguments)))
        answers.flush()
        signal.alarm(0)


def _answer(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    try:
        return function(*arguments)
    except CheckError as error:
        return Failure(kind=error.kind, message=str(error), retry=error.retry)
    except (MemoryError, RecursionError):
        return Failure(kind="too_complex", message="reading the page takes too much memory")
    except Exception as error:
        return Failure(kind="internal", message=f"the reader failed: {describe(error)}", retry=Retry.SYSTEM)


if __name__ == "__main__":
    serve()
