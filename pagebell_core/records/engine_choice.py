"""What `engine: auto` has learnt about a page. Plain HTTP is used once it has matched the browser's text."""

from typing import Self

from msgspec import field
from msgspec.structs import replace

from pagebell_content.record import Record
from pagebell_core.clock import DAY
from pagebell_core.records.check import EngineComparison, EngineStrategy

PAIRS_NEEDED = 3
VERIFY_EVERY = DAY
DEFAULT_RENDER_COST = 300

_SPARED = "it is spared where HTTP shows that nothing has changed"
_REASONS: dict[EngineComparison, str] = {
    "static": "http, because nothing on the page needs a browser",
    "same": f"http, because {PAIRS_NEEDED} or more renders in a row gave the same text; "
    "it is verified daily, in spare time and when its scripts change",
    "different": f"browser, because the page reads differently without one; {_SPARED}",
    "fetches": f"browser, because the page loads its data by script; {_SPARED}",
    "unverified": "http, because no worker has a browser; text that scripts write is missed",
}


class EngineChoice(Record, frozen=True, kw_only=True):
    definition: str
    """The `check_fingerprint` of the definition that the choice holds for."""
    comparison: EngineComparison = field(name="finding")
    agreements: int = 0
    compared_at: int = 0
    render_cost: int = DEFAULT_RENDER_COST
    """The processor time of the last rendering, in milliseconds."""

    @property
    def trusts_http(self) -> bool:
        return self.comparison == "static" or self.agreements >= PAIRS_NEEDED

    def plan(self, now: int) -> tuple[EngineStrategy, bool]:
        """Return how to run the next check, and whether that takes a worker with a browser."""
        if self.comparison == "static":
            return "compare", False
        if self.comparison == "fetches":
            return "browser", True
        if now < self.compared_at + VERIFY_EVERY:
            if self.trusts_http:
                return "http", False
            if self.comparison == "different":
                return "browser", True
        return "compare", True

    def wants_rendering(self, now: int) -> bool:
        """Tell whether spare time is well spent on a check by HTTP. A site may hide its scripts from that."""
        if self.comparison == "static":
            return now >= self.compared_at + VERIFY_EVERY and self.compared_at > 0
        return self.plan(now)[0] == "http"

    def learn(self, comparison: EngineComparison, now: int) -> Self:
        agreements = self.agreements + 1 if comparison == "same" else 0
        return replace(self, comparison=comparison, agreements=agreements, compared_at=now)

    def explain(self) -> str:
        if self.comparison == "same" and not self.compared_at:
            return "both, to compare them after a failed check"
        if self.comparison == "same" and not self.trusts_http:
            return f"browser for now; HTTP gave the same text {self.agreements} of {PAIRS_NEEDED} times"
        return _REASONS[self.comparison]
