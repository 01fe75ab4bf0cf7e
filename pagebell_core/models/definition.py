"""The part of a task that decides what a check fetches and what its text means."""

from dataclasses import dataclass
from typing import Literal

from pagebell_core.ids import digest, sha256
from pagebell_core.models.browser_rules import BrowserRules
from pagebell_core.models.request_rules import RequestRules
from pagebell_core.models.rule import Rule
from pagebell_core.models.text_rules import TextRules

Engine = Literal["browser", "http"]


@dataclass(frozen=True, kw_only=True)
class Definition(TextRules, RequestRules, BrowserRules):
    engine: Engine | Literal["auto"] = "auto"
    min_length: int = 0
    words: tuple[str, ...] = ()
    """With words, their appearance alerts and other changes do not."""
    when: Rule | None = None
    target_rules: tuple[Rule, ...] = ()
    """The different rules of the targets that have their own."""
    keep_pages: bool = False

    @property
    def fingerprint(self) -> str:
        return sha256(self.pack())

    @property
    def source(self) -> str:
        """Texts from different sources cannot be compared: a new source starts a new baseline."""
        return digest(self.resource, self.view, self.selection)

    @property
    def has_effects(self) -> bool:
        return self.request_has_effects or self.steps_have_effects

    @property
    def masks(self) -> tuple[str, ...]:
        """What a screenshot leaves out."""
        return (*self.visual.mask, *self.remove) if self.visual else ()
