"""What the browser does on a page: as a task document writes it, and as a check carries it."""

from dataclasses import dataclass
from typing import Literal

from pagebell_core.models.fields import Choice, Section
from pagebell_core.models.record import Record


@dataclass(frozen=True, kw_only=True)
class BrowserRules(Record):
    geek: bool = False

    @property
    def needs_browser(self) -> str | None:
        """The field that plain HTTP cannot honour, if there is one."""
        return 'mode "geek"' if self.geek else None

    @property
    def view(self) -> object:
        """What the browser shows of the page. A new one starts a new baseline."""
        return None

    @property
    def steps_have_effects(self) -> bool:
        """Whether a check may change something on the site."""
        return False


class BrowserFields(Section):
    mode: Choice[Literal["simp", "geek"]] = "simp"

    def browser_rules(self) -> BrowserRules:
        return BrowserRules(geek=self.mode == "geek")
