"""The field `site`, which makes a task watch every page at or below its address."""

from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictBool

from pagebell_content.discovery.scope import DEFAULT_LIMIT, MAX_LIMIT, SiteScope, require_address_patterns
from pagebell_core.task.fields import Number, Section

MAX_PATTERNS = 1000


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


_Patterns = Annotated[
    tuple[str, ...],
    Field(max_length=MAX_PATTERNS),
    BeforeValidator(_listed, str | tuple[str, ...]),
]


class SiteOptions(Section):
    """Every page at or below the address is watched."""

    model_config = ConfigDict(extra="forbid")

    include: Annotated[_Patterns, AfterValidator(partial(require_address_patterns, below=True))] = Field(
        default=(), description="Watch only the addresses that match one of these, such as /docs/api/*."
    )
    exclude: Annotated[_Patterns, AfterValidator(partial(require_address_patterns, below=False))] = Field(
        default=(),
        description="Leave out the addresses that match one of these. A whole address is one page.",
    )
    limit: Number[Annotated[int, Field(ge=1, le=MAX_LIMIT)]] = Field(
        default=DEFAULT_LIMIT, description="How many pages at most, up to 50,000. Default: 1,000."
    )

    def scope(self, url: str, moved: str = "") -> SiteScope:
        return SiteScope(url=url, include=self.include, exclude=self.exclude, limit=self.limit, moved=moved)


def _switched(value: object) -> object:
    return {True: {}, False: None}[value] if isinstance(value, bool) else value


_WRITTEN: Any = StrictBool | SiteOptions
SiteField = Annotated[SiteOptions | None, BeforeValidator(_switched, _WRITTEN)]
