from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagebell_core.clock import HOUR, MINUTE, parse_instant
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import Oid
from pagebell_core.task.model import Extra, WatchTask, parse_task

EXAMPLE = {
    "_id": 1,
    "userId": Oid("61e6a1f0c2b3d4e5f6a7b8c9"),
    "createdTime": 1642470077306,
    "nextExecuteTime": 1642470077306,
    "endTime": datetime(2030, 1, 1, tzinfo=UTC),
    "cronSyntax": "00 00 00 * * *",
    "mode": "simp",
    "pageURL": "https://example.com/",
    "cssSelector": "body",
    "extra": {
        "detectMode": "1",
        "detectWord": "招聘",
        "alertProvider": "nodemailer",
        "alertTarget": "",
        "alertDebounce": "",
        "alias": "",
        "minLength": 0,
    },
    "workerId": None,
    "pptrId": None,
    "other": None,
    "timezone": "Europe/Berlin",
    "engine": "auto",
    "notify": ["mailto:ops@example.com", "https://example.com/hook"],
    "remove": [".advert"],
    "ignore": ["Updated \\d+ min ago"],
    "keepHtml": False,
    "maxAttempts": 3,
    "priority": "medium",
    "paused": False,
    "tags": [],
}


def task(**fields):
    return parse_task({"_id": 1, "pageURL": "https://example.com/", **fields}, "Asia/Tokyo")


def test_the_example_task_is_valid():
    example = task(**EXAMPLE)
    assert example.extra.mails_owner
    assert [target.provider for target in example.notify] == ["email", "webhook"]
    assert example.definition.words == ()
    assert example.schedule.upcoming(parse_instant("2029-12-31"), 3) == [parse_instant("2029-12-31T23:00Z")]


@pytest.mark.parametrize("blank", [None, "", " "])
def test_blank_fields_take_their_defaults(blank):
    plain = task(**dict.fromkeys(["cssSelector", "cronSyntax", "timezone", "endTime", "extra"], blank))
    assert plain == task()
    assert (plain.schedule.every, plain.timezone) == (HOUR, "Asia/Tokyo")


@pytest.mark.parametrize("words", ["招聘， sale;7；", ["招聘", " sale", 7.0, ""]])
@pytest.mark.parametrize("mode", ["2", 2, 2.0])
def test_words_are_a_list_or_split(words, mode):
    assert task(extra={"detectMode": mode, "detectWord": words}).definition.words == ("招聘", "sale", "7")


@pytest.mark.parametrize("debounce", ["600000", 600000, 600000.0, "10m"])
def test_a_debounce_of_digits_is_milliseconds(debounce):
    assert task(extra={"alertDebounce": debounce}).extra.alert_debounce == 10 * MINUTE


def test_only_what_decides_the_text_changes_the_fingerprint():
    assert task(every="5m", tags="a", extra={"alias": "x"}).fingerprint == task().fingerprint
    assert task(ignore="x").fingerprint != task().fingerprint
    assert task(ignore="x").definition.source == task().definition.source


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({"pageURL": None}, "pageURL is required"),
        ({"pageURL": "example.com"}, "pageURL: .* start it with https://"),
        ({"pageURL": "ftp://example.com/"}, "pageURL: .* start it with https://"),
        ({"pageURL": "https://me:hunter2@example.com:99999"}, "pageURL: .* write it like"),
        ({"pageURL": "https://exa mple.com"}, "pageURL: .* write it like"),
        ({"pageURL": "https://example.com,org/"}, "pageURL: .* write it like"),
        ({"pageURL": "https://"}, "pageURL: .* write it like"),
        ({"pageURL": 7}, "pageURL: 7 is not accepted: it should be a string"),
        ({"_id": 1.5}, "_id: .* use an ObjectId"),
        ({"cssSelector": "div["}, "cssSelector: .* write it like"),
        ({"remove": [".ok", "div["]}, "remove: 'div.' .* write it like"),
        ({"ignore": ["(?<=a)b"]}, "ignore: .* use RE2 syntax"),
        ({"cronSyntax": ["0 9 * * *", "daily"]}, "cronSyntax: 'daily' .* write five fields"),
        ({"every": 60}, "every: .* write it like 30s"),
        ({"every": "10ms"}, "every: .* use an interval from 1s"),
        ({"every": "1h", "cronSyntax": "@daily"}, "cronSyntax and every .* keep one"),
        ({"timezone": "Europe"}, "timezone: .* use a name like"),
        ({"endTime": "soon"}, "endTime: .* use epoch milliseconds"),
        ({"engine": "curl"}, "engine: .* should be 'auto', 'browser' or 'http'"),
        ({"mode": "geek", "engine": "http"}, 'mode "geek" .* remove engine'),
        ({"maxAttempts": 0}, "maxAttempts: .* should be greater than or equal to 1"),
        ({"paused": "maybe"}, "paused: 'maybe' is not accepted: it should be a boolean$"),
        ({"tags": ["x"] * 201}, "tags: .* the limit is 200"),
        ({"notify": ["ops"]}, "notify: .* write it like mailto:"),
        ({"notify": ["mailto:ops@example.com%0ABcc:x"]}, "notify: .* write it like mailto:"),
        ({"notify": [{"secret": "whsec_aGk="}]}, "notify.url is required"),
        ({"notify": [{"url": "https://example.com", "secret": "hunter2!"}]}, "notify.secret: .* make one"),
        ({"notify": [{"url": "https://example.com", "headers": {"A": "b\nc"}}]}, "notify.headers: .* use"),
        (
            {"notify": [{"url": "https://example.com", "headers": "Key: hunter2"}]},
            "notify.headers: .* should",
        ),
        ({"extra": []}, "extra: .* should be a dictionary$"),
        ({"extra": {"detectMode": 2}}, "extra: .* name it in detectWord"),
        ({"extra": {"detectMode": 3}}, "extra.detectMode: .* should be '1' or '2'"),
        ({"extra": {"alertProvider": "webhook"}}, "extra: alertTarget: .* start it with https://"),
        ({"extra": {"alias": "x" * 1001}}, "extra.alias: .* it should have at most 1000 characters"),
        ({"extra": {"minLength": "long"}}, "extra.minLength: .* it should be an integer$"),
    ],
)
def test_a_bad_field_gets_one_sentence_with_its_name_and_the_fix(fields, sentence):
    with pytest.raises(InvalidInputError, match=f"^{sentence}") as caught:
        task(**fields)
    assert "\n" not in str(caught.value)
    assert "hunter2" not in str(caught.value)


def aliases(model):
    return st.sampled_from([field.alias for field in model.model_fields.values()])


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.datetimes(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(aliases(Extra) | st.just("url"), inner),
    max_leaves=3,
)


@settings(derandomize=True, max_examples=300)
@given(aliases(WatchTask), VALUES)
def test_any_value_in_any_field_gives_a_task_or_a_sentence(name, value):
    try:
        assert task(**{name: value}).fingerprint
    except InvalidInputError as error:
        assert name in str(error)


def test_the_repr_of_a_task_shows_no_credential_of_its_targets():
    target = {"url": "https://example.com/hunter2", "secret": "whsec_hunter2A", "headers": {"Key": "hunter2"}}
    task = parse_task({"_id": 1, "pageURL": "https://example.com/", "notify": target}, "UTC")
    assert task.notify[0].secret == "whsec_hunter2A"
    assert "hunter2" not in repr(task)
