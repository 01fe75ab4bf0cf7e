"""The filters that edit lines.

Pagebell replaces, then keeps and drops lines, then extracts, then removes repeats, then sorts. Only
`replace` is a list that runs in its own order, so a filter that comes too early is written as a replacement.
"""

import re

from pagebell.importers.monitors.patterns import group_names, literal, translated, with_groups, within_a_line
from pagebell.importers.monitors.task_builder import TaskBuilder
from pagebell.importers.monitors.urlwatch.chain import JobFilter

_REWRITING = ("re.sub", "re.findall", "strip")
_ARRANGING = {"sort": "sortLines", "remove-duplicate-lines": "uniqueLines", "remove_repeated": "uniqueLines"}
LINE_FILTERS = ("grep", "grepi", "keep_lines_containing", "delete_lines_containing", *_REWRITING, *_ARRANGING)
_ESCAPE = re.compile(r"\\(?:g<(\w{1,50})>|([1-9][0-9]?)|(.))", re.DOTALL)


def carry_line_filters(filters: list[JobFilter], draft: TaskBuilder) -> None:
    for index, each in enumerate(filters):
        later = filters[index + 1 :]
        if each.name in _ARRANGING:
            _arrange(each, later, draft)
        elif each.picks_lines:
            _pick(each, later, draft)
        elif each.name == "re.findall":
            _find(each, later, draft)
        elif each.name == "strip":
            _strip(each, draft)
        else:
            _substitute(each, draft)


def _replace(draft: TaskBuilder, each: JobFilter, pattern: str, template: str) -> None:
    draft.add("replace", [{"pattern": pattern, "with": template}], f"the filter {each.name}")


def _out_of_order(draft: TaskBuilder, each: JobFilter, later: JobFilter) -> None:
    draft.lose(
        f"{later.name} ran after {each.name}, and Pagebell cannot keep that order; rewrite one of them"
    )


def _overtaking(each: JobFilter, later: list[JobFilter]) -> JobFilter | None:
    """A later filter that would run first, or alongside, if this one took its usual field."""
    editing = [other for other in later if other.name not in _ARRANGING]
    if each.name == "re.findall":
        return next(iter(editing), None)
    if editing and editing[-1].name == "re.findall":
        editing.pop()
    # Several patterns in keepLines keep a line that matches any, and two greps one that matches both.
    return next((other for other in editing if not other.picks_lines or (each.keeps and other.keeps)), None)


def _pick(each: JobFilter, later: list[JobFilter], draft: TaskBuilder) -> None:
    pattern, overtaking = each.line_pattern(), _overtaking(each, later)
    if overtaking and (bounded := within_a_line(pattern)) is not None:
        line = f"^.*(?:{with_groups(bounded)}).*$"
        _replace(draft, each, *((f"({line})|^.+$", r"\1") if each.keeps else (line, "")))
        return
    if overtaking:
        _out_of_order(draft, each, overtaking)
    draft.add("keepLines" if each.keeps else "dropLines", [pattern], f"the filter {each.name}")


def _find(each: JobFilter, later: list[JobFilter], draft: TaskBuilder) -> None:
    pattern, template = translated(each.subject), each.options.text("repl") or r"\g<0>"
    groups = [_group(found, pattern) for found in _ESCAPE.finditer(template) if not found[3]]
    is_whole = template == r"\g<0>"
    if overtaking := _overtaking(each, later):
        if is_whole:
            _replace(draft, each, f"(?s:.*?)({with_groups(pattern)})|(?s:.+)", r"\1\n")
            return
        _out_of_order(draft, each, overtaking)
    if not is_whole and (_ESCAPE.sub("", template).strip() or groups != sorted(groups)):
        draft.note("re.findall gives its groups in their own order, without the wording of repl")
    draft.add("extract", [with_groups(pattern, () if 0 in groups else groups)], "the filter re.findall")


def _substitute(each: JobFilter, draft: TaskBuilder) -> None:
    pattern, template = translated(each.subject), each.options.text("repl")

    # Pagebell's \0 is the whole match too, and it has no \t: to it all white space within a line is one.
    def escape(found: re.Match[str]) -> str:
        if (character := found[3]) is None:
            if (number := _group(found, pattern)) > 9:
                draft.lose("the repl of re.sub names a group past the ninth, or none; rewrite it in replace")
            return f"\\{min(number, 9)}"
        return " " if character in "trfv" else found[0]

    _replace(draft, each, pattern, _ESCAPE.sub(escape, template))


def _group(reference: re.Match[str], pattern: str) -> int:
    """A name that the pattern lacks gets a number that it lacks too."""
    name = reference[1] or reference[2]
    if name.isascii() and name.isdigit():
        return int(name)
    return [*group_names(pattern), name].index(name) + 1


def _strip(each: JobFilter, draft: TaskBuilder) -> None:
    characters = f"(?:{'|'.join(dict.fromkeys(map(literal, each.subject)))})+"
    start, end = ("^", "$") if each.options.flag("splitlines") else (r"\A", r"\z")
    sides = {"left": start + characters, "right": characters + end}
    _replace(draft, each, sides.get(each.options.text("side")) or "|".join(sides.values()), "")


def _arrange(each: JobFilter, later: list[JobFilter], draft: TaskBuilder) -> None:
    if each.subject not in ("", "\n"):
        draft.lose(f"{each.name} with a separator did not carry over; to watch a list by item, set items")
        return
    draft.fields[_ARRANGING[each.name]] = True
    if rewriting := next((other for other in later if other.name in _REWRITING), None):
        _out_of_order(draft, each, rewriting)
    if each.options.flag("reverse"):
        draft.note("its lines are sorted from A to Z, not in reverse")
    if each.name == "remove_repeated" and each.options.flag("adjacent", default=True):
        draft.lose("every repeated line is removed, not only adjacent ones; unset uniqueLines to keep them")
    if each.options.flag("ignore_case"):
        draft.note("lines that differ only in letter case are all kept; ignoreCase folds the whole text")
