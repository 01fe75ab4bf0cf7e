"""The changes that the first release stored are found by their words."""

from pagebell.operations.history.inbox import list_changes
from pagebell.operations.history.query import ChangeQuery
from pagebell.operations.history.rows import load_change
from pagebell_content.search import Search
from tests.formats.test_frozen import old, release  # noqa: F401


async def test_every_stored_change_is_found_by_a_line_that_it_added(old):  # noqa: F811
    changes = (await list_changes(old.context)).items
    lines = {each.row.id: (await load_change(old.context, each.row)).diff.added for each in changes}
    assert sum(map(bool, lines.values())) >= 2
    for row_id, added in lines.items():
        for line in added[:1]:
            found = await list_changes(
                old.context, query=ChangeQuery(search=Search.parse(line[:200].rsplit(" ", 1)[0]))
            )
            assert row_id in [each.row.id for each in found.items]
