"""Convert Python's and JavaScript's patterns to Pagebell's, in which `^` and `$` match at each line."""

import re
from collections.abc import Collection

from pagebell_content.limits import MAX_EXPRESSION_LENGTH
from pagebell_content.normalise import normalise

_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\]|(?!))*+\]|\(\?P?<\w+>|\(\?|\{,\d+\}|.", re.DOTALL)
_OPENS_GROUP = re.compile(r"\(|\(\?P?<\w+>")
_LEADING_FLAGS = re.compile(r"\(\?([a-zA-Z]+)\)")
_NEWLINE = re.compile(r"\\[nsWDxp0]|\n|\[\^|\[:|\(\?[a-z]*s")
_IN_A_LINE = {r"\s": r"[^\S\n]", r"\W": r"[^\w\n]", r"\D": r"[^\d\n]"}


def literal(text: str) -> str:
    """Return a pattern for the text as it appears once Pagebell has collapsed its spaces."""
    spaced = " " * text[:1].isspace() + normalise(text) + " " * text[-1:].isspace()
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", spaced if text.strip() else spaced[:1])


def translated(pattern: str, flags: str = "", by_line: bool = False) -> str:
    """Convert a pattern to RE2, and leave what RE2 lacks for it to refuse.

    `by_line` says that the other tool applied the pattern to one line at a time.
    """
    if leading := _LEADING_FLAGS.match(pattern):
        flags, pattern = flags + leading[1], pattern[leading.end() :]
    pieces = _pieces(pattern)
    on = "".join(flag for flag in dict.fromkeys(flags) if flag not in "gmua")
    off = "-m" if not by_line and "m" not in flags and {"^", "$"}.intersection(pieces) else ""
    return (f"(?{on}{off})" if on or off else "") + "".join(map(_in_re2, pieces))


def _pieces(pattern: str) -> list[str]:
    """Split a pattern into tokens. One that is too long stays whole, and is refused later for its length."""
    return _PIECE.findall(pattern) if len(pattern) <= MAX_EXPRESSION_LENGTH else [pattern]


def _in_re2(piece: str) -> str:
    return "{0" + piece[1:] if piece.startswith("{,") else r"\z" if piece == r"\Z" else piece


def group_names(pattern: str) -> list[str]:
    """Return the name of each group in order, which is empty for a group without one."""
    return [piece.partition("<")[2][:-1] for piece in _pieces(pattern) if _OPENS_GROUP.fullmatch(piece)]


def with_groups(pattern: str, kept: Collection[int] = ()) -> str:
    """Rewrite the pattern so that only the groups with these numbers still capture."""
    pieces, number = [], 0
    for piece in _pieces(pattern):
        number += (opens := bool(_OPENS_GROUP.fullmatch(piece)))
        pieces.append("(?:" if opens and number not in kept else piece)
    return "".join(pieces)


def within_a_line(pattern: str) -> str | None:
    """Rewrite the pattern so that no match spans lines. Return None where that is in doubt."""
    pieces = _pieces(pattern)
    bounded = [_without_newline(piece) for piece in pieces]
    rest = "".join(piece for piece, new in zip(pieces, bounded, strict=True) if new is None)
    if _NEWLINE.search(rest):
        return None
    return "".join(new or piece for piece, new in zip(pieces, bounded, strict=True))


def _without_newline(piece: str) -> str | None:
    is_negated = piece.startswith("[^") and piece[2] not in "]-" and "[:" not in piece
    return rf"[^\n{piece[2:]}" if is_negated else _IN_A_LINE.get(piece)
