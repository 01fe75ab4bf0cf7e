"""Convert other tools' patterns and selectors. In Pagebell's patterns, `^` and `$` match at each line."""

import json
import re
from collections.abc import Collection

from pagebell.importers.monitors.task_builder import TaskBuilder, field_error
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


_AS_SERVED = re.compile(
    r"""= ?\\?'|\w =|= \\?"|<\w[^>]* [\w-]+=\w|/\\?>|[\w"] >|&#?\w+;|=[^<>]*&|<\\?/?[A-Z]"""
    r"|<!(?!--|DOCTYPE html>)|<table[^<]*<tr|</tr>[^<]*</table"
)
"""Matches markup that a parser writes differently, such as `a='b'`, `<br/>`, `&euro;` or `<TD>`."""
_SPACING = re.compile(
    r"(?:  |\t|\xa0|\\[tr]|\\xa0|(?:\^|\\n|\n)(?: |\\s)| \{[2-9]|\\s\{[2-9]|\\n\\n)(?![*?])"
    r"|(?: |\\s)\+?(?:\$|\\n)"
)
"""Matches the indentation, runs of spaces and blank lines that Pagebell's texts never have."""


def require_portable(task: TaskBuilder, patterns: Collection[str], is_source: bool) -> None:
    """Pause the task for a pattern that needs the page exactly as it was served, and so would never match."""
    for pattern in patterns:
        # Sets offer alternatives, and the names of groups look like tags.
        pieces = ("." if len(piece) > 2 and piece[0] in "[(" else piece for piece in _pieces(pattern))
        fixed = "".join(pieces).replace("(?<", "(").replace("(?=", "(")
        only_tidies = not re.search(r"[^\W\d]|\\[dw]|<", re.sub(r"\\[^dw]|\(\?\w+\)", "", fixed))
        if is_source and _AS_SERVED.search(fixed):
            cause = "HTML as it was served, and Pagebell writes quotes, entities and tags in one standard way"
        elif _SPACING.search(fixed) and not only_tidies:
            cause = "the page's own spacing, and Pagebell's lines have single spaces and no indentation"
        else:
            continue
        task.pause(f"the pattern {pattern[:100]!r} expects {cause}; see the text with `pagebell preview`")


_XPATH_ROW = re.compile(r"(\btable(?:\[[^\]\[]*\])*)/tr\b")
_CSS_ROW = re.compile(r"((?<![\w.#-])table(?:[.#][\w-]+|\[[^\]\[]*\])*)\s*>\s*tr\b")
_STRING = r'"(?:\\.|[^"\\])*"'
_NAME = r"[A-Za-z_]\w*"
_JQ_STEP = re.compile(
    rf"""\s*(?:\|\s*)?(?:
        \.(?P<name>{_NAME}) | \.(?P<quoted>{_STRING}) | \.?\[(?P<index>-?\d+|{_STRING})\]
        | \.?\[\]\s*\|\s*select\(\s*(?P<member>(?:\.{_NAME})+)\s*
            (?P<test>(?:[=!<>]=|[<>])\s*(?:{_STRING}|-?\d+(?:\.\d+)?|true|false))\s*\)
        | (?P<every>\.?\[\]) | \.(?=\s*(?:\||$))
    )\??""",
    re.VERBOSE,
)


def with_tbody(selector: str) -> str:
    """Add `tbody` to a selector that was written for a parser which, unlike a browser's, inserts none."""
    if selector.startswith("xpath:"):
        return _XPATH_ROW.sub(r"\1/tbody/tr", selector)
    return _CSS_ROW.sub(r"\1 > tbody > tr", selector)


def from_jq(program: str, task: TaskBuilder) -> str:
    """Convert a jq program that only walks and selects, without running it.

    Any other program pauses the task, and gives an empty selector.
    """
    path, position, program = "json:$", 0, program.strip()
    while position < len(program):
        if not (step := _JQ_STEP.match(program, position)):
            task.pause(f"the jq filter {program[:200]!r} does more than pick values; write it as a JSONPath")
            return ""
        position = step.end()
        if step["name"]:
            path += f".{step['name']}" if step["name"].isalpha() else f"[{json.dumps(step['name'])}]"
        elif key := step["quoted"] or step["index"]:
            path += f"[{key}]"
        elif step["member"]:
            path += f"[?@{step['member']} {step['test']}]"
        elif step["every"]:
            path += "[*]"
    return path


def select_any(task: TaskBuilder, selectors: list[str], source: str) -> None:
    """Set selectors of which one match is enough. In a plain list of Pagebell's, each must match."""
    task.add("cssSelector", dict.fromkeys(selectors), source)
    if not (taken := task.fields.pop("cssSelector", None)):
        return
    if len(taken) == 1:
        task.fields["cssSelector"] = taken[0]
    elif (union := _union(taken)) is None or field_error("cssSelector", union):
        task.fields |= {"cssSelector": taken, "allowMissing": True}
        task.note("if none of its selectors matches, that is a change and not a failure; see allowMissing")
    else:
        task.fields["cssSelector"] = union


def _union(selectors: list[str]) -> str | None:
    if all(selector.startswith(("xpath:/", "xpath:(")) for selector in selectors):
        return "xpath:" + " | ".join(selector.removeprefix("xpath:") for selector in selectors)
    if any(selector.startswith(("xpath:", "json:")) or "::" in selector for selector in selectors):
        return None
    return ", ".join(selectors)


def from_playwright(selector: str) -> str:
    selector = selector.strip().removeprefix("css=")
    if selector.startswith(("xpath=", "/", "(/")):
        return "xpath:" + selector.removeprefix("xpath=")
    return selector.replace(":has-text(", ":contains(")
