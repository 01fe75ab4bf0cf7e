import pytest

from pagebell.operations.tasks.credentials import keep_masked, masked
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.model import parse_task

NAMED = "${PAGEBELL_SECRET_KEY}"


def definition(**fields):
    return parse_task({"_id": 1, "pageURL": "https://example.com/", **fields}, "UTC").definition


@pytest.mark.parametrize(
    ("fields", "name", "value"),
    [
        ({"method": "put"}, "method", "PUT"),
        ({"body": "q=1"}, "method", "POST"),
        ({"body": {"q": "é"}}, "body", '{"q": "é"}'),
        ({"headers": ["X-A: b: c"]}, "headers", (("X-A", "b: c"),)),
        ({"headers": {"X-A": 1}}, "headers", (("X-A", "1"),)),
        ({"cookies": "a=1; b=x=y;"}, "cookies", (("a", "1"), ("b", "x=y"))),
        ({"basicAuth": "ann:a:b"}, "basic_auth", ("ann", "a:b")),
        ({"basicAuth": {"username": "ann", "password": 1234}}, "basic_auth", ("ann", "1234")),
        ({"proxy": NAMED}, "proxy", NAMED),
        ({"timeout": 2.5}, "timeout", 2500),
        ({"timeout": "1m"}, "timeout", 60_000),
        ({"acceptStatus": "410, 404"}, "accept_status", (404, 410)),
    ],
)
def test_fields_are_read_as_people_write_them(fields, name, value):
    assert getattr(definition(**fields), name) == value


@pytest.mark.parametrize(
    "fields",
    [
        {"method": "TRACE"},
        {"body": "tiger", "method": "GET"},
        {"headers": {"X-A": "tiger\r\nX-B: 2"}},
        {"headers": "Bearer tiger"},
        {"headers": {"Content-Length": 1}},
        {"cookies": {"a": "tiger;"}},
        {"cookies": [["a"]]},
        {"cookies": dict.fromkeys("abcd", "tiger" * 1000)},
        {"basicAuth": "tiger"},
        {"proxy": "ann:tiger@host:1080"},
        {"timeout": 30000},
        {"acceptStatus": [304]},
    ],
)
def test_a_bad_field_is_named_and_its_secret_is_not(fields):
    with pytest.raises(InvalidInputError, match=f"^{next(iter(fields))}: ") as caught:
        definition(**fields)
    assert "tiger" not in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ({"body": "q=1"}, {"body": "q=2"}, False),
        ({"headers": {"Accept-Language": "de"}}, {"headers": {"Accept-Language": "fr"}}, False),
        ({}, {"cookies": "session=1"}, False),
        ({"cookies": "session=1"}, {"cookies": "session=2"}, True),
        ({"basicAuth": "ann:1"}, {"basicAuth": "ann:2"}, True),
        ({}, {"timeout": 5, "robots": True, "verifyTls": False, "acceptStatus": 404}, True),
    ],
)
def test_only_asking_for_another_page_starts_a_new_baseline(old, new, same):
    assert (definition(**old).source == definition(**new).source) == same


@pytest.mark.parametrize(
    "fields",
    [
        {"headers": {"X-Team": "tiger"}},
        {"headers": ["X-Team: tiger", ["X-Other", "tiger"]]},
        {"headers": {"X-Team": f"tiger {NAMED}"}},
        {"cookies": "a=tiger; b=tiger"},
        {"basicAuth": "ann:tiger"},
        {"basicAuth": {"username": "ann", "password": "tiger"}},
        {"proxy": "socks5://tiger:ti/tiger@host:1080"},
        {"proxy": "host:8080:ann:tiger"},
        {"body": "q=1&password=tiger"},
        {"body": '{"q": "1", "apiKey": "tiger"}'},
        {"body": {"user": {"password": "tiger"}}},
        {"steps": [{"fill": "#pw", "value": "tiger"}, {"goto": "https://ann:tiger@example.com/"}]},
        {"login": {"url": "https://example.com/?token=tiger", "steps": [{"fill": "#b", "value": "tiger"}]}},
    ],
)
def test_a_credential_is_masked_and_its_mask_keeps_it(fields):
    assert "tiger" not in str(masked(fields))
    assert keep_masked(masked(fields), fields) == fields


def test_references_and_what_explains_a_task_stay_visible():
    fields = {
        "pageURL": f"https://ann:{NAMED}@example.com/?key={NAMED}",
        "headers": {"Authorization": f"Bearer {NAMED}", "Accept-Language": "de"},
        "basicAuth": f"ann:{NAMED}",
        "proxy": "socks5://[::1]:1080",
        "body": f"author=ann&password={NAMED}",
        "steps": [{"fill": "#keyword", "value": "boots"}, {"fill": "#password", "value": NAMED}],
    }
    assert masked(fields) == fields


@pytest.mark.parametrize(
    ("edited", "kept"),
    [
        ("https://ann:***@shop.test/b?token=***", "https://ann:p,w@shop.test/b?token=tiger"),
        ("https://ann:***@shop.test?q=1&token=***#top", "https://ann:p,w@shop.test?q=1&token=tiger#top"),
        ("https://ann:***@other.test/a?token=***", "https://ann:***@other.test/a?token=***"),
        ("http://ann:***@shop.test/a?token=***", "http://ann:***@shop.test/a?token=***"),
    ],
)
def test_an_edited_address_keeps_its_credentials_on_the_same_site(edited, kept):
    old = {"pageURL": "https://ann:p,w@shop.test/a?token=tiger"}
    assert keep_masked({"pageURL": edited}, old) == {"pageURL": kept}


def test_masks_keep_their_values_while_their_neighbours_are_edited():
    password = {"fill": "#password", "value": "tiger"}
    old = {"body": "q=1&password=tiger", "cookies": "a=1; b=2", "steps": [password]}
    steps = [{"click": "#open"}, {**password, "value": "***", "timeout": "5s"}]
    assert keep_masked({"body": "q=2&password=***", "cookies": "a=3; b=***", "steps": steps}, old) == {
        "body": "q=2&password=tiger",
        "cookies": "a=3; b=2",
        "steps": [{"click": "#open"}, {**password, "timeout": "5s"}],
    }
