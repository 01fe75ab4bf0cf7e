"""Learn from a result which engine `engine: auto` should use."""

from msgspec.structs import replace

from pagebell_core.records.check import Failure, Result, Success, check_fingerprint, is_same_check
from pagebell_core.records.decision_state import Baseline, DecisionState
from pagebell_core.records.engine_choice import EngineChoice
from pagebell_core.task.definition import Definition, Engine


def learn(
    definition: Definition, decision_state: DecisionState, outcome: Success | Failure, now: int
) -> DecisionState:
    choice = decision_state.engine
    if isinstance(outcome, Failure):  # The next check asks the browser.
        return replace(decision_state, engine=choice and replace(choice, compared_at=0))
    if outcome.comparison is None:
        return decision_state
    learnt = EngineChoice(definition=check_fingerprint(definition), comparison=outcome.comparison)
    if choice and is_same_check(definition, choice.definition):
        learnt = replace(learnt, agreements=choice.agreements)
        if (
            choice.comparison == outcome.comparison == "static"
            and choice.compared_at
            and not outcome.render_cost
        ):
            return decision_state
    if outcome.render_cost:
        learnt = replace(learnt, render_cost=outcome.render_cost)
    return replace(decision_state, engine=learnt.learn(outcome.comparison, now))


def engine_of(result: Result, success: Success, baseline: Baseline | None) -> Engine | None:
    """Return the engine that gives this text, or None if both do."""
    if baseline and success.text is None and success.comparison is None:
        return baseline.engine
    both = success.comparison in ("static", "same") or success.http_hash == success.text_hash
    return None if both else result.engine


def needs_second_opinion(decision_state: DecisionState, outcome: Success | Failure) -> bool:
    """Return whether a worker without a browser found a new text, which a browser must confirm."""
    trusts_http = decision_state.engine is not None and decision_state.engine.trusts_http
    return trusts_http and isinstance(outcome, Success) and outcome.comparison == "unverified"
