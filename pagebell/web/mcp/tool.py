"""The base class of the tools, and the arguments that several of them take."""

from abc import ABC, abstractmethod
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, model_validator
from pydantic.alias_generators import to_snake
from pydantic.json_schema import GenerateJsonSchema

from pagebell.operations.context import Context
from pagebell.web.api.common import MAX_LIMIT, ApiInput
from pagebell.web.mcp.answers import ToolAnswer
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import Fields
from pagebell_core.task.fields import as_text

Effect = Literal["reads", "tries", "adds", "alters"]
"""`tries` saves nothing, but fetches or computes, and like the API's POST it needs a token that may write."""

TaskName = Annotated[
    str,
    Field(max_length=4000, description="The task's id, its name or its address."),
    BeforeValidator(as_text),
]
Moment = Annotated[str, Field(max_length=100)]
Zone = Annotated[
    str,
    Field(
        max_length=100,
        description="The zone of days and times, such as Europe/Berlin. Default: the server's.",
    ),
]
Cursor = Annotated[str, Field(max_length=4000, description="The `nextCursor` of the answer before.")]
Limit = Annotated[int, Field(ge=1, le=MAX_LIMIT, description="The most items. Long ones make fewer.")]
LineSearch = Annotated[str, Field(description='Show only the lines with any of these words or "phrases".')]
Offset = Annotated[int, Field(ge=0, description="The `nextOffset` of the answer before.")]


class _PlainSchema(GenerateJsonSchema):
    """Leave out titles, nulls and empty defaults, which cost context and which some clients refuse."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> Fields:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Fields:
        if schema.get("default"):
            return super().default_schema(schema)
        return self.generate_inner(schema["schema"])

    def sort(self, value: Fields, parent_key: str | None = None) -> Fields:
        return value


class ToolCall(ApiInput, ABC):
    """One call of a tool, whose class gives its name, its description and its arguments."""

    effect: ClassVar[Effect]
    fetches: ClassVar[bool] = False
    """Whether it makes Pagebell open a page."""

    @classmethod
    def tool_name(cls) -> str:
        return to_snake(cls.__name__)

    @classmethod
    def input_schema(cls) -> Fields:
        schema = cls.model_json_schema(schema_generator=_PlainSchema)
        return {name: value for name, value in schema.items() if name not in ("title", "description")}

    @model_validator(mode="before")
    @classmethod
    def _known_arguments(cls, arguments: Fields) -> Fields:
        """Read null as an argument that is left out, and name the right arguments beside a wrong one."""
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in arguments:
            if name not in known and cls.model_config.get("extra") == "forbid":
                raise InvalidInputError(
                    f"there is no argument {name[:100]!r}; use {', '.join(known)}", name[:100]
                )
        return {name: value for name, value in arguments.items() if value is not None}

    @abstractmethod
    async def run(self, context: Context) -> ToolAnswer:
        """Act with the rights of the context's actor. Raises PagebellError."""
