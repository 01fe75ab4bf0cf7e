"""What a step types is not shown again, and a stored password stays with its site."""

import pytest

from pagebell.operations.tasks.credentials import keep_masked, masked, patched_in_place, require_unmasked
from pagebell_core.errors import InvalidInputError

STEPS = [{"fill": "#p", "value": "hunter2"}, {"click": "button"}]
LOGIN = {"url": "http://shop.example/login", "steps": STEPS, "loggedIn": "#out"}
TASK = {"pageURL": "https://shop.example/", "login": LOGIN, "steps": STEPS}


@pytest.mark.parametrize(
    ("selector", "is_shown"),
    [
        *((each, False) for each in ("#p", "input", "#user + input", "#user, #p", "//form/input[2]", "#q2")),
        *((each, True) for each in ("#search", 'form input[name="q"]', '[aria-label="Search term"]')),
    ],
)
def test_a_filled_value_shows_only_for_a_field_that_is_plainly_open(selector, is_shown):
    fields = {"steps": [{"fill": selector, "value": "hunter2"}]}
    assert ("hunter2" in repr(masked(fields))) == is_shown
    assert keep_masked(masked(fields), fields) == fields


@pytest.mark.parametrize(
    "patch",
    [
        {("login", "url"): "http://other.example/login"},
        {("login", "url"): "http://shop.example:8080/login"},
        {("login", "url"): "http://other.example\\@shop.example/"},
        {("pageURL",): "https://other.example/"},
        {("pageURL",): "http://shop.example/"},
        {("login", "steps"): [{"goto": "//other.example/"}, {"fill": "#p", "value": "***"}]},
    ],
)
def test_a_stored_password_does_not_follow_an_address(patch):
    with pytest.raises(InvalidInputError, match="enter the credentials again"):
        patched_in_place(TASK, patch)
    with pytest.raises(InvalidInputError, match="enter the credentials again"):
        keep_masked(masked(TASK) | {"login": masked(TASK)["login"] | {"url": "http://other.example/"}}, TASK)


@pytest.mark.parametrize(
    "secret",
    [
        {"headers": {"X-Key": "hunter2"}},
        {"headers": ["Authorization: Bearer hunter2"]},
        {"cookies": {"session": "hunter2"}},
        {"cookies": "a=1; session=hunter2"},
        {"body": "user=ann&password=hunter2"},
        {"body": {"token": "hunter2"}},
        {"basicAuth": "ann:hunter2"},
    ],
)
def test_a_credential_of_the_request_does_not_follow_the_page(secret):
    task, other = {"pageURL": "https://shop.example/", **secret}, "https://other.example/"
    with pytest.raises(InvalidInputError, match="enter the credentials again"):
        patched_in_place(task, {("pageURL",): other})
    with pytest.raises(InvalidInputError, match="enter the credentials again"):
        keep_masked(masked(task) | {"pageURL": other}, task)
    nearby = {"pageURL": "https://shop.example/b"}
    assert keep_masked(masked(task) | nearby, task) == task | nearby
    assert keep_masked(task | {"pageURL": other}, task) == task | {"pageURL": other}


def test_what_is_shown_follows_the_page():
    task = {"pageURL": "https://shop.example/", "headers": {"Accept-Language": "de"}, "body": "q=lamp"}
    moved = patched_in_place(task, {("pageURL",): "https://other.example/"})
    assert keep_masked(masked(moved), task) == task | {"pageURL": "https://other.example/"}


def test_a_password_stays_on_its_site_and_can_be_entered_for_another():
    nearby = patched_in_place(TASK, {("login", "url"): "https://www.shop.example/account"})
    assert keep_masked(masked(nearby), TASK)["login"]["steps"] == STEPS
    moved = patched_in_place(TASK, {("login", "url"): "https://other.example/", ("login", "steps"): STEPS})
    assert keep_masked(moved, TASK)["login"]["steps"] == STEPS


def test_a_targets_header_does_not_follow_its_address():
    task = {"notify": {"url": "https://hooks.example/a", "headers": {"X-Key": "hunter2"}}}
    with pytest.raises(InvalidInputError, match="enter the credentials again"):
        patched_in_place(task, {("notify", "url"): "https://other.example/"})
    for target in (moved := masked(task)["notify"] | {"url": "https://other.example/"}, [moved]):
        with pytest.raises(InvalidInputError, match="credential"):
            require_unmasked(keep_masked({"notify": target}, task))
    nearby = patched_in_place(task, {("notify", "url"): "https://hooks.example/b"})
    assert keep_masked(masked(nearby), task)["notify"]["headers"] == {"X-Key": "hunter2"}
