"""Run JSONPath (RFC 9535) within a time budget."""

import json
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from jsonpath import CompoundJSONPath, JSONPath, JSONPathEnvironment, JSONPathError, JSONPathMatch
from jsonpath.exceptions import JSONPathRecursionError
from jsonpath.function_extensions import ExpressionType, FilterFunction

from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.limits import MAX_JSON_DEPTH, TimeBudget, too_deep
from pagebell_content.patterns import PatternMatcher


class _Match(JSONPathMatch):
    """A match that counts each step against the budget, and does not spell out its path."""

    __slots__ = ()

    def new_child(self, obj: object, key: int | str) -> JSONPathMatch:
        context = self.filter_context()
        context["budget"].step()
        return _Match(filter_context=context, obj=obj, parent=self, parts=(key,), path="", root=self.root)


class _RegexFunction(FilterFunction):
    arg_types = (ExpressionType.VALUE, ExpressionType.VALUE)
    return_type = ExpressionType.LOGICAL

    def __init__(self, frame: str) -> None:
        self._frame = frame
        self._matcher = cache(PatternMatcher)

    def __call__(self, value: object, pattern: object) -> bool:
        if not (isinstance(value, str) and isinstance(pattern, str)):
            return False
        return self._matcher(self._frame.format(pattern)).finds(value.encode(errors="replace").decode())


class _Environment(JSONPathEnvironment):
    """Regular expressions go to our matcher, because the library's own can backtrack for ever."""

    max_recursion_depth = MAX_JSON_DEPTH

    def __init__(self, budget: TimeBudget) -> None:
        super().__init__()
        self._budget = budget
        self._match = self.function_extensions["match"] = _RegexFunction(r"\A(?:{})\z")
        self.function_extensions["search"] = _RegexFunction("{}")

    def compare(self, left: object, operator: str, right: Any) -> bool:
        self._budget.step()
        if operator == "=~" and hasattr(right, "pattern"):
            flags = "(?i)" if right.flags & re.IGNORECASE else ""
            return self._match(left, flags + right.pattern)
        return super().compare(left, operator, right)


def require_json_path(query: str) -> None:
    try:
        path = _Environment(TimeBudget(query)).compile(query)
        sound = bool(query) and not isinstance(path, CompoundJSONPath)
    except Exception:  # The library lets the errors of `re` and of `int` through.
        sound = False
    if not sound:
        raise InvalidInputError(f"{query!r} is not a JSONPath; write it like $.items[*].price")


def run_json_path(values: list[Any], query: str) -> list[JSONPathMatch]:
    """Return the matches in each value. The last of a match's `parts` is its key in its parent."""
    budget = TimeBudget(query)
    path = _Environment(budget).compile(query)
    assert isinstance(path, JSONPath)
    context = {"budget": budget}
    matches: Iterable[JSONPathMatch] = (
        _Match(filter_context=context, obj=value, parent=None, parts=(), path="", root=value)
        for value in values
    )
    try:
        for segment in path.segments:
            matches = segment.resolve(matches)
        return list(matches)
    except (JSONPathRecursionError, RecursionError):
        raise too_deep("JSON", MAX_JSON_DEPTH) from None
    except (JSONPathError, TypeError, ValueError, ArithmeticError) as error:
        cause = str(error).partition("\n")[0]
        raise CheckError("bad_selector", f"the JSONPath {query!r} cannot be evaluated: {cause}") from None


def member_step(name: str) -> str:
    """Write the step of a JSONPath that leads to an object's member."""
    return (
        f".{name}" if name.isascii() and name.isidentifier() else f"[{json.dumps(name, ensure_ascii=False)}]"
    )
