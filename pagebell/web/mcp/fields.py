"""A task's fields as the tools take and describe them."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field, SkipValidation, WithJsonSchema

from pagebell.operations.context import Context
from pagebell.operations.tasks.warnings import unknown_fields
from pagebell.task_schema import TASK, definitions
from pagebell.web.mcp.answers import ToolAnswer
from pagebell.web.mcp.tool import ToolCall
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import Fields

# The task's own validation reads these, with its looser spellings and its better messages.
Text = SkipValidation[str | None]
Texts = SkipValidation[list[str] | None]
Options = SkipValidation[bool | dict[str, Any] | None]
Selector = SkipValidation[bool | str | None]
Object = Annotated[Any, WithJsonSchema({"type": "object", "additionalProperties": True})]


def task_fields(given: Fields) -> Fields:
    """Turn `name` into `extra.alias`, and refuse unknown fields.

    The API only warns of those, but a guessed `selector` would leave a task that watches the whole page.
    """
    fields, extra = dict(given), given.get("extra") or {}
    if "name" in fields and isinstance(extra, dict):
        fields["extra"] = {**extra, "alias": fields.pop("name")}
    for problem in unknown_fields({name: value for name, value in fields.items() if value is not None}):
        raise InvalidInputError(f"{problem} (`describe_fields` lists the fields)")
    return fields


class PageArguments(ToolCall):
    """The usual fields that decide what is read. Any other field of a task is taken too."""

    model_config = ConfigDict(extra="allow")

    page_url: str = Field(alias="pageURL")
    """The http or https address of a page, feed, PDF or JSON document."""
    css_selector: Text = None
    """The part to watch, as CSS, XPath or JSONPath. Leave it out to watch the page's content, where changes
    to menus and footers do not alert."""
    price: Options = None
    """true watches a product's price and stock. It usually needs no selector."""
    items: Selector = None
    """Watch a list, such as jobs or news, item by item: true finds the main list, or give the items'
    selector."""
    next_page: Selector = None
    """true follows the "next" links of a list or document; or give the link's selector."""
    site: Options = None
    """true watches every page at or below pageURL, and tells of new and removed ones. Or
    {"include": ["/docs/*"], "exclude": ["/docs/old/*"], "limit": 200}."""
    remove: Texts = None
    """Selectors of parts to leave out."""
    ignore: Texts = None
    """Regular expressions whose matches are erased, such as `\\d+ views`."""

    def document(self, *own_arguments: str) -> Fields:
        given = self.model_dump(by_alias=True, exclude_unset=True, exclude=set(own_arguments), warnings=False)
        return task_fields(given)


class DescribeFields(ToolCall):
    """List every field that a task can have, with its meaning, for `add_task`, `preview`, `edit_task` and
    `replay`. Name a field to see what goes inside it: `when` gives all conditions of a rule, `notify` the
    options of a target, and `steps` what a browser can do before the page is read."""

    effect = "reads"

    field: str = Field("", max_length=100)
    """A field such as `when`. Default: all fields, briefly."""

    async def run(self, context: Context) -> ToolAnswer:
        parts = definitions(prefix="")
        fields = parts[TASK]["properties"]
        if not self.field:
            return ToolAnswer({"fields": {name: each["description"] for name, each in fields.items()}})
        if self.field not in fields:
            raise InvalidInputError(
                f"field: there is no {self.field!r}; leave it out to list them all", "field"
            )
        schema = fields[self.field]
        return ToolAnswer({self.field: schema["description"], "inside": _members(schema, parts)})


def _members(schema: Fields, parts: dict[str, Fields]) -> Fields:
    """Describe the members of any object that the schema admits, by itself or in a list."""
    found = {name: each.get("description", "") for name, each in schema.get("properties", {}).items()}
    others = {name: part for name, part in parts.items() if name != schema.get("$ref")}  # Rules hold rules.
    for inner in (parts.get(schema.get("$ref", "")), schema.get("items"), *schema.get("anyOf", ())):
        found |= _members(inner, others) if isinstance(inner, dict) else {}
    return found
