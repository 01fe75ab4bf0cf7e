"""The codes that a row stores beside its reason."""

from msgspec.structs import replace

from pagebell.operations.history.summaries import preview_changes
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.reasons import Clause
from tests.support.bench import NOT_FOUND


def codes(row):
    return [clause.code for clause in row.clauses]


async def test_each_clause_of_a_stored_reason_has_its_code(bench):
    await bench.add(when={"appears": "sale; today"})
    pages = ["<p>a</p>", "<p>a</p>", "<p>b</p>", NOT_FOUND, "<p>sale; today</p>"]
    rows = [await bench.check(page) for page in pages]
    assert [codes(row) for row in rows] == [
        ["first_text"],
        ["same_text"],
        ["line_counts", "rule_not_met"],
        ["failed"],
        ["line_counts", "rule_met"],
    ]
    assert rows[-1].clauses[1] == Clause("rule_met", "“sale; today” appeared")
    assert HistoryRow.from_fields(rows[-1].to_fields()) == rows[-1]


async def test_a_row_without_codes_shows_the_same_note(bench):
    await bench.add(notify=[])
    await bench.check("<p>a</p>")
    row = await bench.check("<p>b</p>")
    uncoded = replace(row, codes=())
    assert row.codes and codes(row) == codes(uncoded) == ["line_counts", "no_target"]
    previews = await preview_changes(bench.context, [row, uncoded])
    assert [each.note for each in previews] == ["no alert, because no target is set"] * 2
