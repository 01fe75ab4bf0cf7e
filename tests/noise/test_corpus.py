"""The target on the generated histories: 95% fewer false alerts, and no planted change lost."""

from benchmarks.noise import SEED, histories_of, measure, total


def test_the_tuned_half_meets_the_target():
    for column in zip(*(measure(history, SEED) for history in histories_of("tuned")), strict=True):
        score = total(column)
        assert score.planted and score.false_before
        assert score.reduction >= 0.95 and score.lost == 0
