"""Each figure of the audit can be other than zero."""

import random

import pytest
from msgspec.structs import replace

from pagebell_core.records.history import HistoryRow
from tests.faults.audit import DISORDER, EARLY, FALSE, LOST, MISRECORDED, STORED_TWICE, TWO_IDS, audit
from tests.faults.pages import ChangingPage
from tests.faults.receivers import Arrival


def row(sequence, verdict):
    return HistoryRow(
        id=f"check-{sequence}",
        task_key="s:page",
        sequence=sequence,
        begin_time=sequence * 1000,
        finish_time=sequence * 1000 + 100,
        status="success",
        verdict=verdict,
        reason="",
        text_hash="hash",
    )


def alert(sequence, previous, current):
    return Arrival(f"alert-{sequence}", "page", "webhook", f"check-{sequence}", previous, current)


ROWS = [row(1, "baseline"), row(2, "changed"), row(3, "changed"), row(4, "changed"), row(5, "unchanged")]
FETCHES = [each.begin_time + 10 for each in ROWS]
FIRST, SECOND, THIRD = ALERTS = [alert(2, "A", "B"), alert(3, "B", "A"), alert(4, "A", "B")]


def audited(arrivals=ALERTS, rows=ROWS, fetches=FETCHES):
    page = ChangingPage("page", random.Random(0), texts=list("ABAB"), recorded_by=[1, 2, 3], fetches=fetches)
    return audit([page], arrivals, {"page": rows})


def test_a_repeat_under_the_same_id_is_counted_and_allowed():
    report = audited([FIRST, FIRST, SECOND, THIRD])
    assert (report.violations, report.counts["repeats"], report.counts["alerts owed"]) == ([], 1, 3)


@pytest.mark.parametrize(
    ("record", "broken"),
    [
        ({"arrivals": [FIRST, SECOND]}, {LOST: 1}),
        ({"arrivals": [FIRST, FIRST, SECOND]}, {LOST: 1}),
        ({"arrivals": [FIRST, SECOND, replace(THIRD, id=FIRST.id)]}, {FALSE: 1, LOST: 1}),
        ({"arrivals": [*ALERTS, alert(5, "B", "A")]}, {FALSE: 1}),
        ({"arrivals": [alert(1, None, "A"), *ALERTS]}, {FALSE: 1}),
        ({"arrivals": [*ALERTS, replace(THIRD, target="mail")]}, {FALSE: 1}),
        ({"arrivals": [*ALERTS, replace(THIRD, id="another")]}, {TWO_IDS: 1}),
        ({"arrivals": [THIRD, SECOND, FIRST]}, {DISORDER: 2}),
        ({"rows": [*ROWS, replace(row(6, "unchanged"), begin_time=5001)]}, {STORED_TWICE: 1}),
        ({"rows": [*ROWS[:4], row(5, "changed")]}, {MISRECORDED: 1}),
        ({"fetches": [*FETCHES[:2], 2999, *FETCHES[3:]]}, {EARLY: 1}),
        ({"fetches": [*FETCHES[:4], 4999]}, {EARLY: 1}),
    ],
)
def test_each_violation_is_found(record, broken):
    assert audited(**record).broken() == broken


def test_every_page_goes_back_and_forth_first():
    page = ChangingPage("page", random.Random(0))
    for each in ROWS[:3]:
        page.change_text(each)
    assert page.texts == ["text-0", "text-1", "text-0", "text-1"]
