"""Spare renderings keep to their share of a core, and go to the tasks that have waited longest."""

from collections import Counter

from msgspec.structs import replace

from pagebell_core.clock import DAY, HOUR, MINUTE
from pagebell_core.records.check import LastRendering, PendingCheck
from scheduler.render_budget import CORE_SHARE, RenderBudget

LAST = LastRendering(at=0, cost=300)


def rendered(tasks, period, rounds, manual=False):
    """Check all tasks at once in each round, and count each one's renderings."""
    budget, lasts, counts = RenderBudget(), [LAST] * tasks, Counter()
    for now in range(period, period * (rounds + 1), period):
        check = PendingCheck(
            id="c", sequence=1, scheduled_at=now, ready_at=now, definition="d", manual=manual
        )
        for task, last in enumerate(lasts):
            if budget.allows(last, check, now):
                budget.spend(last, check, now)
                lasts[task] = replace(last, at=now)
                counts[task] += 1
    return [counts[task] for task in range(tasks)]


def test_every_check_of_a_few_hundred_hourly_tasks_is_rendered():
    assert rendered(500, HOUR, 24) == [24] * 500


def test_many_tasks_share_the_budget_evenly():
    counts = rendered(300, 5 * MINUTE, 288)
    assert 0.95 < sum(counts) * LAST.cost / (DAY * CORE_SHARE) < 1.05
    assert max(counts) < 1.1 * min(counts)


def test_checks_on_request_are_rendered_at_once_up_to_a_limit():
    assert sum(rendered(1000, 1000, 1, manual=True)) == 100
