"""A text that the store has lost is an error, and never an empty side of a diff."""

import pytest

from pagebell.operations.history.rows import compare_checks, find_change
from pagebell_core.clock import NEVER
from pagebell_core.errors import NotFoundError
from tests.support.bench import KEY


@pytest.mark.parametrize("load", [find_change, compare_checks])
@pytest.mark.parametrize("lost", ["previous_hash", "text_hash"])
async def test_a_missing_text_is_an_error(bench, load, lost):
    await bench.add()
    await bench.check("<p>a</p>")
    row = await bench.check("<p>b</p>")
    await bench.store.blobs.delete_except(KEY, set(row.hashes) - {getattr(row, lost)}, NEVER)
    with pytest.raises(NotFoundError, match="no longer kept"):
        await load(bench.context, KEY)
