"""A rule is told in plain words on its task's page."""

import pytest

from pagebell.operations.tasks.descriptions import rule_as_clause
from pagebell_core.task.rule import Rule


@pytest.mark.parametrize(
    ("when", "clause"),
    [
        ({"below": 0}, "the number is below 0"),
        ({"appears": ["sale", "{x}"], "falls": "10%"}, "“sale” or “{x}” appears and the number falls by 10%"),
        ({"any": [{"newLowest": True}, {"lines": "new"}]}, "the price is the lowest yet or a line is new"),
        (
            {"about": "fees", "any": [{"above": 1.5}, {"below": 1}]},
            "the change is about “fees” and (the number is above 1.5 or the number is below 1)",
        ),
        ({"while": {"disappears": "to and fro"}}, "anything changes while “to and fro” goes"),
        ({"field": "rent", "below": 900}, "the number is below 900 in the field rent"),
    ],
)
def test_a_rule_reads_as_a_clause(when, clause):
    assert rule_as_clause(Rule.model_validate(when)) == clause


def test_the_clause_names_what_the_task_watches():
    assert rule_as_clause(Rule(below=200), "price") == "the price is below 200"
    assert rule_as_clause(Rule(lines="new"), "items") == "an item is new"
