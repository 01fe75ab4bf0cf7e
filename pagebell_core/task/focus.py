"""The fields of a task that say which parts of its page are worth an alert."""

from typing import Annotated

from pydantic import AfterValidator, Field

from pagebell_core.task.browser import require_element
from pagebell_core.task.definition import Focus
from pagebell_core.task.documents import Fields
from pagebell_core.task.fields import Choice, OneOrMore, Section, is_blank

_ElementSelectors = OneOrMore[Annotated[str, AfterValidator(require_element)]]


class FocusFields(Section, defer_build=True):
    focus: Choice[Focus] = Field(
        default="page",
        description="content: a change to menus or footers alone is minor. page: every change counts.",
    )
    matters: _ElementSelectors = Field(
        default=(), description="Selectors of parts that always count as content."
    )
    furniture: _ElementSelectors = Field(
        default=(), description="Selectors of parts whose changes are minor."
    )


def watches_whole_page(fields: Fields) -> bool:
    """Return whether a task watches all the text of its page, and no part, price or list of it."""
    return not any(fields.get(name) for name in ("cssSelector", "price", "items"))


def with_default_focus(fields: Fields) -> Fields:
    """Return the fields of a task that a person adds. An address alone is watched for its content.

    So is a selector with `furniture`, which would otherwise do nothing.
    """
    names_furniture = fields.get("furniture") and not (fields.get("price") or fields.get("items"))
    is_open = is_blank(fields.get("focus")) and (watches_whole_page(fields) or names_furniture)
    return {**fields, "focus": "content"} if is_open else fields
