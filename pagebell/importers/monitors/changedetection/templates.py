"""Notification templates. Both tools use Jinja, so only the variables need other names."""

import json
from functools import lru_cache

from pagebell.importers.monitors.changedetection.watch import Watch
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.template import require_template


def _of_a_change(expression: str) -> str:
    """An alert that a task is failing has no diff, and gives its own text instead."""
    return f"({expression} if previous and current else text)"


_MARKED = (
    r"""(([''] + diff.removed) | join('\n(removed) ') ~ ([''] + diff.added) | join('\n(added) ')) | trim"""
)
_ADDED, _REMOVED = (_of_a_change(rf"diff.{side} | join('\n')") for side in ("added", "removed"))
_VARIABLES = {
    "watch_url": "task.pageURL",
    "watch_title": "(task.alias or task.pageURL)",
    "watch_uuid": "task.id",
    "current_snapshot": _of_a_change("current.textContent"),
    "prev_snapshot": _of_a_change("previous.textContent"),
    "diff": _of_a_change(_MARKED),
    "diff_clean": _of_a_change(r"(diff.removed + diff.added) | join('\n')"),
    "diff_added": _ADDED,
    "diff_added_clean": _ADDED,
    "diff_removed": _REMOVED,
    "diff_removed_clean": _REMOVED,
}


def translate_template(source: str, watch: Watch) -> str:
    """Raises InvalidInputError. The template is parsed, and nothing in it is run."""
    return _translated(source, ", ".join(filter(None, watch.tag_names)))


@lru_cache(maxsize=256)
def _translated(source: str, tags: str) -> str:
    from jinja2 import Environment, nodes

    variables = _VARIABLES | {"watch_tag": json.dumps(tags, ensure_ascii=False)}
    jinja = Environment()
    tree = jinja.parse(require_template(source))
    names = list(tree.find_all(nodes.Name))
    own = {name.name for name in names if name.ctx != "load"} | {"loop"}
    used = {name.name for name in names} - own
    if unknown := used - variables.keys():
        raise InvalidInputError(f"there is no {min(unknown)[:100]} here")
    if any(
        isinstance(call.node, nodes.Name) and call.node.name in used for call in tree.find_all(nodes.Call)
    ):
        raise InvalidInputError("a diff takes no options here")
    pieces = [""]
    for _, kind, value in jinja.lex(source):
        pieces.append(variables[value] if kind == "name" and value in used and pieces[-1] != "." else value)
    return require_template("".join(pieces))
