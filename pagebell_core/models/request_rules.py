"""How a page is asked for: as a task document writes it, and as a check carries it."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field

from pagebell_core.models.fields import Section
from pagebell_core.models.record import Record
from pagebell_core.validation import require_web_url


@dataclass(frozen=True, kw_only=True)
class RequestRules(Record):
    url: str

    @property
    def resource(self) -> object:
        """Which page is asked for. A new one starts a new baseline."""
        return self.url

    @property
    def request_has_effects(self) -> bool:
        """Whether asking may change something on the site."""
        return False


class RequestFields(Section):
    page_url: Annotated[str, AfterValidator(require_web_url)] = Field(alias="pageURL")

    def request_rules(self) -> RequestRules:
        return RequestRules(url=self.page_url)
