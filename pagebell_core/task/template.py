"""A target's template, checked as far as that is possible without running it."""

from functools import lru_cache
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from pagebell_core.errors import InvalidInputError

if TYPE_CHECKING:
    from jinja2.nodes import Node

MAX_SOURCE = 16_000


@lru_cache(maxsize=1024)
def require_template(source: str) -> str:
    """Only parse the template. Compiling it would work out constants such as `9 ** 9 ** 9`."""
    from jinja2 import Environment, TemplateSyntaxError, nodes

    if not source.strip() or len(source) > MAX_SOURCE:
        raise InvalidInputError(f"a template has 1 to {MAX_SOURCE:,} characters")
    try:
        for node in Environment().parse(source).find_all(nodes.Node):
            if problem := _problem(node):
                raise InvalidInputError(f"line {node.lineno}: {problem}")
    except TemplateSyntaxError as error:
        cause = (error.message or "").split(". ")[0].rstrip(".")
        raise InvalidInputError(f"line {error.lineno} is not valid Jinja: {cause}") from None
    except RecursionError:
        raise InvalidInputError("the template is nested too deeply; simplify it") from None
    return source


def _problem(node: "Node") -> str | None:
    from jinja2 import filters, nodes, tests

    match node:
        case nodes.Include() | nodes.Extends() | nodes.Import() | nodes.FromImport():
            return "a template cannot load other templates"
        case nodes.Filter(name="safe") | nodes.EvalContextModifier():
            return "page text is always escaped; remove `safe` and `autoescape`"
        case nodes.Filter(name=name) if name not in filters.FILTERS:
            return f"there is no filter named {name!r}"
        case nodes.Test(name=name) if name not in tests.TESTS:
            return f"there is no test named {name!r}"
        case nodes.Getattr(attr=name) if name.startswith("__"):
            return f"the attribute {name!r} is off limits"
    return None


Source = Annotated[str, AfterValidator(require_template)]


class Template(BaseModel):
    """A target's own subject and body. A plain string in place of the object is the body."""

    model_config = ConfigDict(frozen=True, extra="forbid", json_schema_extra={"type": ["object", "string"]})

    subject: Source | None = Field(default=None, description="A Jinja template for the subject.")
    body: Source | None = Field(default=None, description="A Jinja template for the body.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        if isinstance(value, str):
            return {"body": value or None}
        if not isinstance(value, dict) or value.keys() - {"subject", "body"}:
            raise InvalidInputError('a template is a text, or {"subject": …, "body": …}')
        return value
