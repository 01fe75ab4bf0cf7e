"""JSON Schema (2020-12) for a task and for a task file, generated from the models.

It accepts what validation accepts, bar accidents such as a number for a URL. Validation refuses more: it
also reads selectors, patterns and cron lines, and weighs fields against each other.
"""

from copy import deepcopy

from pagebell.task_schema.generator import Generator
from pagebell.task_schema.shapes import Schema
from pagebell_core.task.model import WatchTask

DIALECT = "https://json-schema.org/draft/2020-12/schema"
TASK = "Task"


def definitions(prefix: str = "#/$defs/") -> dict[str, Schema]:
    """The task and its parts by name. They refer to each other as `prefix` and the name."""
    return Generator(ref_template=prefix + "{model}").definitions_of(WatchTask, TASK)


def task_schema() -> Schema:
    parts = definitions()
    return {"$schema": DIALECT, "title": "Pagebell task", **parts.pop(TASK), "$defs": parts}


def task_file_schema() -> Schema:
    parts = definitions()
    # Any field may come from the defaults, so none is required of either side.
    del parts[TASK]["required"]
    task: Schema = {"$ref": f"#/$defs/{TASK}"}
    url: Schema = {"type": "string", "description": "The address of a page to watch whole."}
    tasks: Schema = {"type": "array", "items": {"anyOf": [task, url]}}
    sections = {
        "name": {"type": "string", "description": "Names the set of tasks that `apply --prune` may remove."},
        "defaults": {**task, "description": "Fields for each task that does not set them."},
        "tasks": {**deepcopy(tasks), "description": "The tasks."},
    }
    whole: Schema = {
        "type": "object",
        "properties": sections,
        "patternProperties": {"^(x-|\\$schema$)": {}},
        "additionalProperties": False,
        "required": ["tasks"],
    }
    single = {**task, "required": ["pageURL"]}
    return {
        "$schema": DIALECT,
        "title": "Pagebell task file",
        "anyOf": [whole, tasks, single],
        "$defs": parts,
    }
