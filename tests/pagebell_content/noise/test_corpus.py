"""The target on the generated histories: 95% fewer false alerts, and no planted change lost."""

import pytest

from benchmarks.noise import HALVES, SEED, histories_of, measure, total


@pytest.mark.parametrize("half", HALVES)
def test_each_half_meets_the_target(half):
    for column in zip(*(measure(history, SEED) for history in histories_of(half)), strict=True):
        score = total(column)
        assert score.planted and score.false_before
        assert score.reduction >= 0.95 and score.lost == 0
