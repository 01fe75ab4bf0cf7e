"""JSON Schema (2020-12) for a task and for a task file, generated from the models.

It accepts what validation accepts, bar accidents such as a number for a URL. Validation refuses more: it
also reads selectors, patterns and cron lines, and weighs fields against each other.
"""

import re
from copy import deepcopy
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from pagebell_core.task.fields import BLANK, MAX_LIST_LENGTH, Section
from pagebell_core.task.model import UNREAD_FIELDS, WatchTask

Schema = dict[str, Any]

DIALECT = "https://json-schema.org/draft/2020-12/schema"
TASK = "Task"
_NUMERAL = {"type": "string", "pattern": r"^\s*[-+]?[0-9_.]+(?:[eE][-+]?[0-9]+)?\s*$"}
_TRUTHS = [*"01tfyn", "true", "false", "yes", "no", "on", "off"]


class _LenientSchema(GenerateJsonSchema):
    """Describe the loose spellings that all fields accept, such as "yes" for true or one item for a list."""

    def bool_schema(self, schema: Any) -> Schema:
        return self.get_union_of_schemas([{"type": "boolean"}, {"enum": [0, 1]}, _in_any_case(_TRUTHS)])

    def int_schema(self, schema: Any) -> Schema:
        return self.get_union_of_schemas([super().int_schema(schema), _NUMERAL])

    def float_schema(self, schema: Any) -> Schema:
        return self.get_union_of_schemas([{"type": "number"}, _NUMERAL])

    def literal_schema(self, schema: Any) -> Schema:
        words = [each for each in schema["expected"] if isinstance(each, str)]
        exact = {"enum": [*schema["expected"], *(int(word) for word in words if word.isdigit())]}
        return self.get_union_of_schemas([exact, _in_any_case(words)]) if words else exact

    def tuple_schema(self, schema: Any) -> Schema:
        listed = super().tuple_schema(schema)
        if "items" not in listed:
            return listed
        return self.get_union_of_schemas([listed["items"], {**listed, "maxItems": MAX_LIST_LENGTH}])

    def default_schema(self, schema: Any) -> Schema:
        # A model's default is in its own units. The descriptions give defaults as people write them.
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: Any) -> Schema:
        described = super().model_schema(schema)
        if issubclass(schema["cls"], Section):  # It drops a blank field before it reads or refuses any.
            fields = described["properties"]
            for name in fields.keys() - described.get("required", ()):
                about = {"description": fields[name].pop("description")}
                fields[name] = about | self.get_union_of_schemas([fields[name], BLANK])
            if described.get("additionalProperties") is False:
                described["additionalProperties"] = BLANK
        return {key: value for key, value in described.items() if key not in ("title", "description")}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value


def _in_any_case(words: list[str]) -> Schema:
    # The patterns of JSON Schema take no flags.
    choices = "|".join(re.escape(word.lower()) for word in words)
    letters = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", choices)
    return {"type": "string", "pattern": rf"^\s*(?:{letters})\s*$"}


def definitions(prefix: str = "#/$defs/") -> dict[str, Schema]:
    """Return the schemas of the task and its parts by name. Their references start with `prefix`."""
    task = WatchTask.model_json_schema(ref_template=prefix + "{model}", schema_generator=_LenientSchema)
    task["required"].remove("_id")  # It is generated where it is left out.
    task["properties"] |= {name: {"description": about} for name, about in UNREAD_FIELDS.items()}
    parts = task.pop("$defs")
    return {TASK: task, **parts}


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
