"""Work out what a rule leaves to the language model. It is asked after the commit, and never here.

`about` is evaluated as if it held. No rule negates a condition, so one that does not fire then never can.
"""

from collections.abc import Callable, Collection
from itertools import combinations

from msgspec.structs import replace

from pagebell_core.records.model import Gate
from pagebell_core.task.rule import Rule
from result_saver.conditions import RuleResult

Evaluate = Callable[[Rule], RuleResult]


def gated(rule: Rule | None, found: RuleResult, evaluate: Evaluate) -> RuleResult:
    """Add to the result of a rule that fires the least that the model must affirm for it."""
    if rule is None or not (found.fires and (wordings := rule.wordings)):
        return found
    needs: list[tuple[str, ...]] = []
    for size in range(len(wordings)):
        for group in combinations(wordings, size):
            if any(set(less) <= set(group) for less in needs) or not (rest := _affirming(rule, group)):
                continue
            if (result := evaluate(rest)).fires:
                if not group:
                    return result
                needs.append(group)
    return replace(found, gate=Gate(needs=tuple(needs) or (wordings,)))


def has_used_its_move(rule: Rule | None, found: RuleResult, evaluate: Evaluate) -> bool:
    """Tell whether the rule's numbers count afresh. A change that only the model may pass leaves them."""
    if rule is None or found.gate is None:
        return found.fires
    rest = _without(rule, lambda part: bool(part.moves or part.rises or part.falls))
    return rest is None or (rest != rule and not evaluate(rest).fires)


def _affirming(rule: Rule, wordings: Collection[str]) -> Rule | None:
    return _without(rule, lambda part: part.about is not None and part.about not in wordings)


def _without(rule: Rule, fails: Callable[[Rule], bool]) -> Rule | None:
    """Return what is left of the rule when these parts do not hold, or None if it then cannot hold."""
    each, one = ([_without(part, fails) for part in parts] for parts in (rule.all, rule.any))
    inner = rule.while_ and _without(rule.while_, fails)
    if fails(rule) or not all(each) or (one and not any(one)) or (rule.while_ and not inner):
        return None
    return rule.model_copy(update={"all": tuple(each), "any": tuple(filter(None, one)), "while_": inner})
