"""Walks the models as pydantic does, but describes what goes in rather than what comes out."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from pagebell.task_schema.descriptions import DESCRIPTIONS
from pagebell.task_schema.shapes import (
    BLANK,
    CLOSED,
    NUMBER,
    NUMERAL,
    READERS,
    SHORT_FORMS,
    TRUTH,
    UNMODELLED,
    Schema,
    either,
)
from pagebell_core.task.fields import Section


class Generator(GenerateJsonSchema):
    """Raises KeyError for a field without a description or a known reader, so none is published wrong."""

    def definitions_of(self, model: type[BaseModel], name: str) -> dict[str, Schema]:
        root = self.generate(model.__pydantic_core_schema__)
        parts = root.pop("$defs")
        root["required"].remove("_id")  # It is generated where it is left out.
        shared: dict[str, Schema] = {}
        return {part: self._finished(shape, shared) for part, shape in {name: root, **parts}.items()} | shared

    def function_before_schema(self, schema: Any) -> Schema:
        reader = schema["function"]["function"]
        if hasattr(reader, "__self__"):  # A whole model's, which `SHORT_FORMS` and `model_schema` cover.
            return self.generate_inner(schema["schema"])
        return READERS[reader.__name__](self.generate_inner(schema["schema"]))

    def function_plain_schema(self, schema: Any) -> Schema:
        return READERS[schema["function"]["function"].__name__]({})

    def model_schema(self, schema: Any) -> Schema:
        model = schema["cls"]
        described = super().model_schema(schema)
        for name, shape in (described["properties"] | UNMODELLED.get(model.__name__, {})).items():
            if shape and issubclass(model, Section) and name not in described.get("required", ()):
                shape = either(shape, BLANK)
            described["properties"][name] = {**shape, "description": DESCRIPTIONS[model.__name__][name]}
        if described.get("additionalProperties") is False:  # A blank field is dropped before it is refused.
            described["additionalProperties"] = BLANK
        del described["title"]
        described.pop("description", None)
        return described | ({"additionalProperties": False} if model.__name__ in CLOSED else {})

    def default_schema(self, schema: Any) -> Schema:
        # A model's default is in its own units. The descriptions give them as people write them.
        return self.generate_inner(schema["schema"])

    def bool_schema(self, schema: Any) -> Schema:
        return dict(TRUTH)

    def int_schema(self, schema: Any) -> Schema:
        return either(super().int_schema(schema), NUMERAL)

    def float_schema(self, schema: Any) -> Schema:
        return either(NUMBER, NUMERAL)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value

    def _finished(self, shape: Any, shared: dict[str, Schema]) -> Any:
        """With the short forms of models added, and each shape that has a title moved to `shared`."""
        if isinstance(shape, list):
            return [self._finished(each, shared) for each in shape]
        if not isinstance(shape, dict):
            return shape
        shape = {key: self._finished(value, shared) for key, value in shape.items()}
        about = {"description": shape.pop("description")} if "description" in shape else {}
        if title := shape.get("title"):
            shared[title], shape = shape, {"$ref": self.ref_template.format(model=title)}
        elif (name := shape.get("$ref", "").rpartition("/")[2]) in SHORT_FORMS:
            shape = SHORT_FORMS[name](shape)
        return about | (either(*shape["anyOf"]) if [*shape] == ["anyOf"] else shape)
