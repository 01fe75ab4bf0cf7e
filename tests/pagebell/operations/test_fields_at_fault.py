"""A refusal names its field, whichever layer it comes from."""

import pytest

from pagebell.operations.tasks.editing import add_task, edit_task
from pagebell_core.errors import InvalidInputError

PAGE = {"pageURL": "https://shop.example/"}
FAULTS = [
    ("pageURL", {"pageURL": None}),
    ("pageURL", {"pageURL": "ftp://shop.example/"}),
    ("cssSelector", {"cssSelector": ["p", "p["]}),
    ("cronSyntax", {"cronSyntax": "0 0 30 2 *"}),
    ("every", {"every": "1h", "cronSyntax": "0 * * * *"}),
    ("endTime", {"endTime": "soon"}),
    ("engine", {"engine": "http", "visibleOnly": True}),
    ("steps", {"steps": [{"click": "#go"}]}),
    ("body", {"method": "GET", "body": "a=1"}),
    ("createdTime", {"createdTime": [1], "tags": ["a"]}),
    ("maxAttempts", {"maxAttempts": True}),
    ("when.below", {"when": {"below": False}}),
    ("filterSets", {"filterSets": 0}),
    ("notify", {"notify": {"url": "a@shop.example", "provider": False}}),
    ("itemKey", {"itemKey": "id"}),
    ("paused", {"paused": "perhaps"}),
    ("extra.minLength", {"extra": {"minLength": -1}}),
    ("extra.detectWord", {"extra": {"detectMode": "2"}}),
    ("extra.alertTarget", {"extra": {"alertProvider": "email", "alertTarget": "nobody"}}),
    ("notify", {"notify": ["tel:12"]}),
    ("notify", {"notify": ",".join(f"a{number}@shop.example" for number in range(201))}),
    ("notify", {"notify": [{"url": "a@shop.example", "template": "{{ a }}" * 2000}] * 5}),
    ("notify.secret", {"notify": [{"url": "https://hooks.example/", "secret": "!"}]}),
    ("notify.template.body", {"notify": [{"url": "https://hooks.example/", "template": "{{"}]}),
    ("when", {"when": {"number": "x"}}),
    ("filterSets", {"filterSets": "missing"}),
    ("after", {"after": "1"}),
    ("other", {"other": {"$where": 1}}),
    ("other", {"other": "\ud800"}),
]


async def test_adding_and_editing_name_the_field(bench):
    async def blamed(attempt):
        with pytest.raises(InvalidInputError) as caught:
            await attempt
        return caught.value.field

    expected = [field for field, _ in FAULTS]
    assert [await blamed(add_task(bench.context, {"_id": 1, **PAGE, **f})) for _, f in FAULTS] == expected
    stored = await add_task(bench.context, {"_id": 1, **PAGE})
    assert [await blamed(edit_task(bench.context, stored, stored.fields | f)) for _, f in FAULTS] == expected


async def test_small_edits_cannot_grow_a_task_past_its_limit(bench):
    stored = await bench.add(first="x" * 600_000)
    with pytest.raises(InvalidInputError, match="the limit is 1 MiB"):
        await edit_task(bench.context, stored, stored.fields | {"second": "x" * 600_000})
