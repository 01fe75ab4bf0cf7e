"""Convert other tools' selectors to Pagebell's."""

import json
import re

from pagebell.importers.monitors.task_builder import TaskBuilder, field_error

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
