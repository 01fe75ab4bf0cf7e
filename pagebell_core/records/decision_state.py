"""What `decide` remembers about a task from one check to the next."""

from msgspec import field

from pagebell_content.page import MainList
from pagebell_content.record import Record
from pagebell_core.records.alert import TextVersion
from pagebell_core.records.check import (
    PageEnding,
    RequestLog,
    SelectorRepair,
    TextInput,
    Validators,
    is_same_check,
)
from pagebell_core.records.engine_choice import EngineChoice
from pagebell_core.records.prices import PriceRecord
from pagebell_core.task.definition import Definition, Engine


class Baseline(Record, frozen=True, kw_only=True):
    text_hash: str
    page_hash: str | None
    source: str
    definition: str
    extractor: int
    engine: Engine | None
    """The engine that read the text; None if both are known to give it."""
    seen_at: int
    length: int = 0
    screenshot_hash: str | None = None
    validators: Validators | None = None
    ending: PageEnding | None = None
    inputs: tuple[TextInput, ...] = ()
    check_fingerprint: str | None = None
    """Set only for a definition with rules; for any other it equals `definition`."""
    title: str = ""
    main_list: MainList | None = None
    open_ended: bool = False

    def was_read_like(self, definition: Definition) -> bool:
        """Return whether the definition differs from the baseline's in nothing but its rules."""
        return is_same_check(definition, self.check_fingerprint or self.definition)

    @property
    def hashes(self) -> set[str]:
        """The blobs that comparing a new text with this one needs."""
        return set(filter(None, (self.text_hash, self.page_hash, self.definition, self.screenshot_hash)))


class DecisionState(Record, frozen=True, kw_only=True):
    """All that `decide` carries from one check to the next."""

    baseline: Baseline | None = None
    engine: EngineChoice | None = None
    words_present: tuple[str, ...] = ()
    numbers: dict[str, float] = field(default_factory=dict)
    lines_seen_hash: str | None = None
    """The blob with the lines seen so far, for the rule `lines: new`. Only a new text needs it."""
    lines_seen: str = ""
    """The content of that blob, in a state that has none yet."""
    stock_stated: bool = False
    """The page has stated its stock at some time. Set only if a rule asks about stock."""
    prices: PriceRecord | None = None
    """Only for a price task. Until its first check by this release, the history has to supply it."""
    recent: tuple[TextVersion, ...] = ()
    failures: int = 0
    """How many checks in a row have failed."""
    repair: SelectorRepair | None = None
    refused: str | None = None
    """The kind of substitute or cut-off page that the last check met, if the user could accept it."""
    accepted: str | None = None
    """The kind of substitute page that the user lets the next check take as the baseline."""
    doubts: tuple[str, ...] = ()
    """Why the baseline may not be what the user meant to watch. They last until it changes or is accepted."""
    warned_at: int | None = None
    """When `task.failing` last went out; None again after `task.recovered`."""
    quiet_start: bool = False
    """The task came from another monitor, so its first text alerts nobody, whatever the rules say."""

    @property
    def request_log(self) -> RequestLog | None:
        return self.baseline.validators.log if self.baseline and self.baseline.validators else None
