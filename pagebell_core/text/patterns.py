"""Users' regular expressions. RE2 runs in linear time, so none of them can stall a worker."""

from functools import lru_cache
from typing import Any

import re2

from pagebell_core.errors import InvalidInputError

MAX_PATTERN_LENGTH = 2000


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> Any:
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise InvalidInputError(f"the expression is longer than {MAX_PATTERN_LENGTH} characters; split it")
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(f"(?m){pattern}", options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").partition(":")[0]
        raise InvalidInputError(
            f"{pattern!r} is not a regular expression ({cause}); "
            "use RE2 syntax, which has no lookaround or backreferences"
        ) from None


def require_pattern(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern
