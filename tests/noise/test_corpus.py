"""The target on the generated histories: 95% fewer false alerts, and no planted change lost."""

from benchmarks.noise import SEED, measure, total
from tests.noise import tuned


def test_the_tuned_half_meets_the_target():
    for column in zip(*(measure(history, SEED) for history in tuned.HISTORIES), strict=True):
        score = total(column)
        assert score.planted and score.false_before
        assert score.reduction >= 0.95 and score.lost == 0
