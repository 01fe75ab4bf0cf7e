"""The editor proposes a page's list and its next page, and edits the fields of its items."""

import pytest

from pagebell.web.editing.form import TaskForm


@pytest.mark.parametrize(
    ("before", "values", "after"),
    [
        (
            {},
            {"kind": "list", "nextPage": "True", "maxPages": "5"},
            {"items": True, "nextPage": True, "maxPages": 5},
        ),
        ({"items": "li", "nextPage": True}, {"items": "", "nextPage": ""}, {"items": True}),
        (
            {"items": True},
            {"itemFields": "pay: td:nth-child(2)\nid=[a=b]"},
            {"items": True, "itemFields": {"pay": "td:nth-child(2)", "id": "[a=b]"}},
        ),
        ({"items": True, "itemFields": {"pay": ".pay"}}, {"kind": "text"}, {}),
    ],
)
def test_the_controls_write_the_fields(before, values, after):
    assert TaskForm.of(before).with_values(**values).applied_to(before) == after
    assert TaskForm.of(after).values["more"] == ""
