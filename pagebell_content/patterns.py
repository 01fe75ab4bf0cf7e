"""Users' regular expressions: RE2 syntax, with `\\w`, `\\d` and `\\b` for every script."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import re2

from pagebell_content.errors import InvalidInputError
from pagebell_content.limits import MAX_EXPRESSION_LENGTH, SizeBudget, TimeBudget
from pagebell_content.normalise import MARKS, without_marks

_WORD = r"\pL\pM\pN_"
_IN_A_SET = {r"\w": _WORD, r"\d": r"\p{Nd}", r"\D": r"\P{Nd}"}
_ALONE = _IN_A_SET | {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]"}
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.", re.DOTALL)
_PIECE = re.compile(
    rf"\\Q.*?(?:\\E|\Z)|{_ESCAPE.pattern}|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\]|(?!))*+\]", re.DOTALL
)
_GROUP_REFERENCE = re.compile(r"\\(\d|\\|n)")


class PatternMatcher:
    """Search with one pattern. All searches share a time budget, and raise CheckError beyond it."""

    def __init__(self, pattern: str, ignore_case: bool = False) -> None:
        self._pattern = pattern
        self._flags = "(?mi)" if ignore_case else "(?m)"
        self._budget = TimeBudget(pattern)
        self._linear = compile_pattern(pattern, self._flags)

    def finds(self, text: str) -> bool:
        return self._finds(text) or ((bare := without_marks(text)) != text and self._finds(bare))

    def fitted(self, text: str) -> str:
        """Take the marks out of the lines in which they alone keep the pattern from matching.

        So `Tea (\\d+)` finds the number in `Tea | ~~3~~`.
        """
        if (bare := without_marks(text)) == text or not self._finds(bare):
            return text
        pairs = zip(text.split("\n"), bare.split("\n"), strict=True)
        mixed = "\n".join(
            b if b != line and self._finds(b) and not self._finds(line) else line for line, b in pairs
        )
        return mixed if self._finds(mixed) else bare

    def _finds(self, text: str) -> bool:
        return next(self.matches(text), None) is not None

    def matches(self, text: str) -> Iterator[Any]:
        self._budget.step()
        try:
            for match in self._search(text):
                self._budget.step()
                yield match
        except TimeoutError:
            raise self._budget.spent() from None

    def replace(self, text: str, template: str) -> str:
        """Replace every match. In the template, `\\1` is a group and `\\n` a new line.

        The marks outside the matches stay, and so do those within a group.
        """
        pieces = _GROUP_REFERENCE.split(template)
        fitted, budget, parts, position = self.fitted(text), SizeBudget(), [], 0
        marked = _MarkedText(text, fitted)
        for match in self.matches(fitted):
            replacement = budget.take(_expand(pieces, match, marked))
            start, end = marked.span(match.start(), match.end(), erased=not replacement)
            parts += [text[position:start], replacement]
            position = end
        return "".join(parts) + text[position:]

    def _search(self, text: str) -> Any:
        if text.isascii():
            return self._linear.finditer(text)
        if wide := _compile_wide(self._pattern, self._flags):
            return wide.finditer(text)
        if backtracking := _compile_backtracking(self._pattern, self._flags):
            return backtracking.finditer(text, timeout=self._budget.seconds_left(), concurrent=True)
        return self._linear.finditer(text)


class _MarkedText:
    """Finds the parts of a fitted text in the text that still has all its marks."""

    def __init__(self, text: str, fitted: str) -> None:
        self.text = text
        self._fitted = fitted
        self._places: list[int] = []
        """Where each mark that was taken out would stand in the fitted text."""
        self._shifts = [0]
        """The total length of the first so many of those marks."""
        offset = 0
        for line, kept in zip(text.split("\n"), fitted.split("\n"), strict=True) if fitted != text else ():
            for mark in MARKS.finditer(line) if kept != line else ():
                self._places.append(offset + mark.start() - self._shifts[-1])
                self._shifts.append(self._shifts[-1] + len(mark[0]))
            offset += len(line) + 1

    def span(self, start: int, end: int, erased: bool = False) -> tuple[int, int]:
        """Leave out the marks at the part's edges, unless whole lines are erased."""
        if not self._places:
            return start, end
        before, last, after = (self._fitted[max(at - 1, 0) : at] for at in (start, end, end + 1))
        is_whole = erased and before in ("", "\n") and start < end and ("\n" in (last, after) or not after)
        first = (bisect_left if is_whole else bisect_right)(self._places, start)
        final = (bisect_right if is_whole and last != "\n" else bisect_left)(self._places, end)
        return start + self._shifts[first], end + self._shifts[max(first, final)]


def _expand(pieces: list[str], match: Any, marked: _MarkedText) -> str:
    """Fill in a split template, in which every second piece is what followed a backslash."""

    def group(number: int) -> str:
        return marked.text[slice(*marked.span(*match.span(number)))]

    return "".join(
        piece if index % 2 == 0 or piece == "\\" else "\n" if piece == "n" else group(int(piece))
        for index, piece in enumerate(pieces)
    )


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str, flags: str = "(?m)") -> Any:
    """Compile a pattern for ASCII text. Raise InvalidInputError if it is not valid RE2."""
    if len(pattern) > MAX_EXPRESSION_LENGTH:
        raise InvalidInputError(f"the expression is longer than {MAX_EXPRESSION_LENGTH} characters; split it")
    try:
        return _compile(flags + _rewritten(pattern, {}, {}))
    except UnicodeError:
        raise InvalidInputError(f"{pattern!r} holds a broken character; remove it") from None
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").partition(":")[0]
        raise InvalidInputError(
            f"{pattern!r} is not a regular expression ({cause}); "
            "use RE2 syntax, which has no lookaround or backreferences"
        ) from None


def pattern_in(term: str) -> str | None:
    """Return the regular expression in a term between slashes, or None for a plain word."""
    return term[1:-1] if len(term) > 2 and term[0] == term[-1] == "/" else None


def require_pattern(pattern: str) -> str:
    if not pattern:
        raise InvalidInputError("an expression is empty; remove it")
    compile_pattern(pattern)
    return pattern


def require_template(pattern: str, template: str) -> None:
    for reference in _GROUP_REFERENCE.findall(template):
        if reference.isdigit() and int(reference) > compile_pattern(pattern).groups:
            raise InvalidInputError(f"{pattern!r} has no group {reference}; put parentheses around that part")


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


@lru_cache(maxsize=1024)
def _compile_wide(pattern: str, flags: str) -> Any:
    """Compile for every script, or return None where RE2 cannot.

    Its `\\b` and `[\\W]` know ASCII only, and `\\w{900}` is too large.
    """
    for piece in _PIECE.findall(pattern):
        if piece in (r"\b", r"\B") or (piece[0] == "[" and r"\W" in _ESCAPE.findall(piece)):
            return None
    try:
        return _compile(flags + _rewritten(pattern, _ALONE, _IN_A_SET))
    except re2.error:
        return None


@lru_cache(maxsize=1024)
def _compile_backtracking(pattern: str, flags: str) -> Any:
    """Compile for the `regex` package. Return None for syntax that only RE2 has, such as `\\Q`."""
    import regex

    try:
        return regex.compile(flags + pattern)
    except regex.error:
        return None


def _rewritten(pattern: str, alone: dict[str, str], in_a_set: dict[str, str]) -> str:
    def escape(text: str, table: dict[str, str]) -> str:
        return rf"\x{{{text[2:]}}}" if len(text) == 6 and text[1] == "u" else table.get(text, text)

    def piece(match: re.Match[str]) -> str:
        if match[0][0] == "[":
            return _ESCAPE.sub(lambda inner: escape(inner[0], in_a_set), match[0])
        return escape(match[0], alone)

    return _PIECE.sub(piece, pattern)
