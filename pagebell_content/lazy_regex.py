"""Compile a regular expression at its first use, so that importing its module costs nothing.

A list of words in many languages takes tens of milliseconds to compile, and most commands never use it.
"""

import re
from functools import cached_property
from typing import Any, cast


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, self._flags)

    def __getattr__(self, name: str) -> Any:
        """Fetch a method of the compiled pattern, and keep it where the next call finds it directly."""
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(self, name, method := getattr(self._compiled, name))
        return method


def lazy_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern with the methods of `re.compile`'s. The functions of `re` do not accept it."""
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))
