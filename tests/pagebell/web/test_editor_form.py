from datetime import UTC, datetime

import pytest

from pagebell.operations.tasks.descriptions import schedule_in_words
from pagebell.web.editing.controls import with_scheme
from pagebell.web.editing.form import TaskForm
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid
from pagebell_core.task.model import parse_task

URL = {"pageURL": "https://shop.example/"}
ODD = URL | {
    "_id": 1,
    "userId": Oid.new(),
    "cssSelector": ["main"],
    "remove": ".advert",
    "ignore": ["two\nlines"],
    "cronSyntax": ["0 8 * * *", "30 17 * * fri"],
    "endTime": datetime(2030, 1, 1, tzinfo=UTC),
    "notify": [{"url": "https://hook.example/", "when": {"contains": "no"}}],
    "tags": ["a,b"],
    "engine": "auto",
    "price": {"currency": "EUR"},
    "digest": "08:00",
    "workerId": None,
    "other": {"version": "1.10", "count": 2.0},
    "extra.alias": "a field that only looks nested",
    "extra": {"detectMode": 2, "detectWord": ["a", "b"], "alias": " Shop ", "alertTarget": ""},
}


def edited(fields, **values):
    return TaskForm.of(fields).with_values(**values).applied_to(fields)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" example.com/x ", "https://example.com/x"),
        ("example.com:8443/a?b=http://c", "https://example.com:8443/a?b=http://c"),
        ("//example.com", "https://example.com"),
        ("localhost:3000", "http://localhost:3000"),
        ("127.0.0.1/status", "http://127.0.0.1/status"),
        ("HTTP://example.com", "HTTP://example.com"),
        ("javascript:go()", "javascript:go()"),
        ("two words", "two words"),
    ],
)
def test_an_address_needs_no_scheme(typed, meant):
    assert with_scheme(typed) == meant


@pytest.mark.parametrize(
    "fields", [ODD, URL | {"extra": None}, URL | {"extra": {}}, {"pageURL": 5, "engine": []}]
)
def test_an_untouched_form_changes_nothing(fields):
    assert repr(sorted(edited(fields).items())) == repr(sorted(fields.items()))


def test_an_edit_changes_only_its_own_field():
    assert edited(ODD, alias="New") == ODD | {"extra": ODD["extra"] | {"alias": "New"}}
    more = TaskForm.of(ODD).values["more"].replace("workerId: null\n", "")
    assert edited(ODD, more=more, digest="09:30") == {
        name: ODD[name] for name in ODD if name != "workerId"
    } | {"digest": "09:30"}


def test_what_a_control_cannot_show_is_among_the_other_fields():
    form = TaskForm.of(ODD)
    assert not {"notify", "tags", "ignore"} & form.values.keys()
    assert all(f"{name}:" in form.values["more"] for name in ("notify", "tags", "ignore", "currency", "$oid"))
    assert [form.control_for(field) for field in ("notify.url", "every", "extra.alias")] == [
        "more",
        "schedule",
        "alias",
    ]


@pytest.mark.parametrize(
    ("before", "values", "after"),
    [
        ({}, {"kind": "price"}, {"price": True}),
        ({"price": {"currency": "EUR"}}, {"kind": "picture"}, {"visual": True}),
        ({"items": "li", "itemKey": "id"}, {"kind": "text"}, {}),
        ({}, {"kind": "list", "items": "li", "detectWord": "left over"}, {"items": "li"}),
        ({}, {"kind": "word", "detectWord": "sale"}, {"extra": {"detectMode": "2", "detectWord": "sale"}}),
        ({"extra": {"detectMode": 2, "detectWord": "a"}}, {"kind": "text"}, {}),
        ({"every": "5m"}, {"schedule": "0 9 * * * | @daily"}, {"cronSyntax": ["0 9 * * *", "@daily"]}),
        ({"cronSyntax": "@daily"}, {"schedule": "Every 2 hours"}, {"every": "2h"}),
        ({}, {"schedule": "every day"}, {"every": "1d"}),
        ({}, {"schedule": "1 hour 30 min"}, {"every": "1h 30m"}),
        ({"every": "5m"}, {"schedule": " "}, {}),
        ({"price": False}, {"kind": "price", "more": ""}, {"price": True}),
        ({}, {"cssSelector": "h1, h2\n\n //a "}, {"cssSelector": ["h1, h2", "//a"]}),
        (
            {},
            {"notify": "me@example.com", "tags": "a, b,"},
            {"notify": ["mailto:me@example.com"], "tags": ["a", "b"]},
        ),
        (
            {},
            {"more": "quietHours: 22:00-07:00\nextra: {minLength: 5}"},
            {"quietHours": "22:00-07:00", "extra": {"minLength": 5}},
        ),
        ({"tags": ["a"]}, {"tags": "", "more": "tags: ['x,y']"}, {"tags": ["x,y"]}),
    ],
)
def test_controls_write_the_fields_that_they_stand_for(before, values, after):
    assert edited(URL | before, **values) == URL | after


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("a: b: c", "line 1"),
        ("- a", "one field a line"),
        ("pageURL: x", "also set above"),
        ("_id: 2", "keeps its id"),
    ],
)
def test_the_other_fields_are_refused_with_a_cause(more, message):
    with pytest.raises(InvalidInputError, match=message) as refusal:
        edited(URL | {"_id": 1}, more=more)
    assert refusal.value.field == "more"


@pytest.mark.parametrize(
    "shown", ["", "[]", '{"kind": [], "more": ""}', '{"kind": "text", "more": "\\ud800"}']
)
def test_a_damaged_form_is_refused(shown):
    with pytest.raises(InvalidInputError, match="damaged"):
        TaskForm.of({}).submitted({"shown": shown})


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, "Every hour"),
        ({"every": "90m"}, "Every 90 minutes"),
        ({"every": "2w"}, "Every 14 days"),
        ({"cronSyntax": "@daily", "timezone": "Asia/Tokyo"}, "Every day at 00:00 (Asia/Tokyo)"),
        ({"cronSyntax": "30 0 8 * * *"}, "Every day at 08:00:30 (UTC)"),
        ({"cronSyntax": "15 * * * *"}, "At 15 minutes past the hour (UTC)"),
        ({"cronSyntax": "0 9 1 * mon"}, "At 09:00, on day 1 of the month, or on Monday (UTC)"),
        (
            {"cronSyntax": ["0 8 * * *", "30 17 * * fri"]},
            "Every day at 08:00; and at 17:30, only on Friday (UTC)",
        ),
    ],
)
def test_a_schedule_reads_as_words(fields, words):
    assert schedule_in_words(parse_task(URL | {"_id": 1} | fields, "UTC").schedule) == words


@pytest.mark.parametrize(
    ("control", "typed", "stored"),
    [
        ("digest", "Every day", "daily"),
        ("digest", "every week", "weekly"),
        ("digest", "hourly", "@hourly"),
        ("digest", "monday at 08:00", "monday at 08:00"),
        ("quietHours", "22-7", "22:00-7:00"),
        ("quietHours", "From 10 pm to 7am", "22:00-7:00"),
        ("quietHours", "midnight – noon", "0:00-12:00"),
        ("quietHours", "10-7am", "10-7:00"),
    ],
)
def test_holds_are_written_in_plain_words(control, typed, stored):
    assert TaskForm.of({}).with_values(**{control: typed}).applied_to({}) == {control: stored}
