"""What planning needs to know besides the task and its state."""

from collections.abc import Collection

from msgspec import Struct

from pagebell_core.runtime.fleet import Fleet
from pagebell_core.settings import Settings


class PlanningContext(Struct, frozen=True, kw_only=True):
    now: int
    horizon: int
    """Checks up to this time are published now."""
    scheduler: str | None
    broker_epoch: int
    settings: Settings
    fleet: Fleet
    restricted: Collection[str]
    """The owners whose tasks are not the operator's own."""
    bundle: int = 1
    """How many checks may go to one worker together."""
