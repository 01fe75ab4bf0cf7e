"""What a result teaches `engine: auto`, and which engines can be said to have read its text."""

from msgspec.structs import replace

from pagebell_core.records.check import Failure, Result, Success
from pagebell_core.records.engine_choice import EngineChoice
from pagebell_core.records.state import DecisionState
from pagebell_core.task.definition import Definition, Engine


def learn(
    definition: Definition, memory: DecisionState, outcome: Success | Failure, now: int
) -> DecisionState:
    choice = memory.engine
    if isinstance(outcome, Failure):  # The next check asks the browser.
        return replace(memory, engine=choice and replace(choice, compared_at=0))
    if outcome.finding is None:
        return memory
    if choice is None or choice.definition != definition.fingerprint:
        choice = EngineChoice(definition=definition.fingerprint, finding=outcome.finding)
    return replace(memory, engine=choice.learn(outcome.finding, now))


def reader_of(result: Result, reading: Success) -> Engine | None:
    """None where both engines give this text."""
    both = reading.finding in ("static", "same") or reading.http_hash == reading.text_hash
    return None if both else result.engine


def needs_second_opinion(memory: DecisionState, outcome: Success | Failure) -> bool:
    """A cheap check may go to a worker without a browser, which cannot vouch for a new text."""
    cheap = memory.engine is not None and memory.engine.cheap
    return cheap and isinstance(outcome, Success) and outcome.finding == "unverified"
