"""The editor's controls for rules, holds, schedules, targets and steps."""

import json

import pytest

from pagebell.web.editing.form import TaskForm
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.model import parse_task
from pagebell_core.task.target_lines import split_targets
from tests.pagebell.web.test_editor import URL, ask, form_in, text_in
from tests.pagebell.web.test_editor_form import edited
from tests.support.web import sqlite_only

PRICE = {"kind": "price"}


def row(condition, value="", number=1):
    return {f"rule{number}": condition, f"ruleValue{number}": value}


@pytest.mark.parametrize(
    ("values", "when"),
    [
        (PRICE | row("priceBelow", "200"), {"below": 200}),
        (PRICE | row("priceBelow", "$1,299.99"), {"below": 1299.99}),
        (PRICE | row("priceBelow", "1.299 €"), {"below": 1299}),
        (PRICE | row("priceBelow", "19,90"), {"below": 19.9}),
        (PRICE | row("priceFalls", "10 %"), {"falls": "10%"}),
        (row("appears", "sale, 1,000 left"), {"appears": ["sale", "1,000 left"]}),
        (row("disappears", "/a{1,}, b/"), {"disappears": "/a{1,}, b/"}),
        ({"kind": "list"} | row("newItem") | {"about": "Python"}, {"lines": "new", "about": "Python"}),
        (PRICE | row("backInStock") | row("priceBelow", "5", 2), {"backInStock": True, "below": 5}),
        (row("appears", "a") | row("appears", "b", 2), {"all": [{"appears": "a"}, {"appears": "b"}]}),
        (
            PRICE | row("newLowest") | row("backInStock", "", 2) | {"ruleJoin": "any"},
            {"any": [{"newLowest": True}, {"backInStock": True}]},
        ),
    ],
)
def test_conditions_are_written_and_shown_again(values, when):
    fields = edited({"pageURL": URL}, **values)
    assert fields["when"] == when
    parse_task(fields | {"_id": 1}, "UTC")
    shown = TaskForm.of(fields).values
    assert (shown["more"], shown["rule1"]) == ("", values["rule1"])


@pytest.mark.parametrize(
    "odd",
    [
        {"when": {"while": {"appears": "a"}}},
        {"when": {"below": 5, "number": "x(.*)"}},
        {"when": {"appears": "Sorry, gone"}},
        {"when": {"any": [{"below": 5, "appears": "a"}, {"above": 9}]}},
        {"when": [{"appears": each} for each in "abcde"]},
        {"mode": "geek", "steps": [{"wait": 1.5}]},
        {"mode": "geek", "login": {"url": URL, "steps": [{"click": "a", "fill": "b"}], "loggedIn": "a"}},
        {"quietHours": False},
    ],
)
def test_what_the_controls_cannot_show_survives_a_save(odd):
    assert f"{[*odd][-1]}:" in TaskForm.of(odd).values["more"]
    assert edited(odd, tags="a") == odd | {"tags": ["a"]}


def test_steps_switch_the_mode_and_keep_their_options():
    steps = [{"click": "#more", "repeat": 3, "optional": True}]
    fields = edited({}, steps=json.dumps(steps))
    assert fields == {"steps": steps, "mode": "geek"}
    assert TaskForm.of(fields).values["more"] == ""
    assert edited(fields, steps="") == {}


def test_holds_are_written_in_words():
    fields = edited({}, debounce="10 minutes", quietHours="10pm to 7:30am", digest="weekdays at 9")
    assert fields == {
        "extra": {"alertDebounce": "10m"},
        "quietHours": "22:00-7:30",
        "digest": "weekdays at 9",
    }
    parse_task(fields | {"_id": 1, "pageURL": URL}, "UTC")
    assert TaskForm.of({"extra": {"alertDebounce": 600000}}).values["debounce"] == "10m"


@pytest.mark.parametrize(
    ("words", "cron", "shown"),
    [
        ("daily", "0 8 * * *", "daily at 08:00"),
        ("weekdays at 09:00", "0 9 * * mon-fri", "weekdays at 09:00"),
        ("Every weekday at 9", "0 9 * * mon-fri", "weekdays at 09:00"),
        ("every day at 6:30pm", "30 18 * * *", "daily at 18:30"),
        ("on Mondays and Thursdays at 12am", "0 0 * * mon,thu", "mon,thu at 00:00"),
        ("monthly", "0 8 1 * *", "monthly at 08:00"),
    ],
)
def test_a_schedule_in_words_means_the_same_in_a_task_and_in_the_editor(words, cron, shown):
    assert parse_task({"_id": 1, "pageURL": URL, "every": words}, "UTC").schedule.crons == (cron,)
    assert edited({}, schedule=words) == {"cronSyntax": cron}
    assert TaskForm.of({"cronSyntax": cron}).values["schedule"] == shown


@pytest.mark.parametrize("words", ["daily at 25:00", "weekdays at", "5", "5M", "at noonish"])
def test_other_words_are_no_schedule(words):
    with pytest.raises(InvalidInputError, match="every: "):
        parse_task({"_id": 1, "pageURL": URL, "every": words}, "UTC")


@pytest.mark.parametrize("between", [", ", ",", " ", "; ", ";", "\n"])
def test_targets_on_one_line_are_saved_apart(between):
    hook, mail = "https://hook.example/x?a=1,2", "me@example.com"
    assert edited({}, notify=f"{hook}{between}{mail}")["notify"] == [hook, f"mailto:{mail}"]
    assert split_targets(f"{mail}{between}{hook}{between}channel:ops") == [
        f"mailto:{mail}",
        hook,
        "channel:ops",
    ]


@pytest.mark.parametrize(
    "target", ["tel:+1 (555) 123 4567", "mailtos://a:b@mail.example?to=a@example.com,b@example.com"]
)
def test_one_target_stays_whole(target):
    assert split_targets(target) == [target]


@sqlite_only
@pytest.mark.parametrize(
    ("values", "at", "message"),
    [
        (row("below", "cheap"), "ruleValue1", "Give a number"),
        (row("appears", "a") | row("appears", "/(/", 2), "ruleValue2", "("),
        (row("newLowest"), "rule1", "choose Price"),
        ({"debounce": "10"}, "debounce", "10 minutes"),
        ({"debounce": "soon"}, "debounce", "not a duration"),
        ({"quietHours": "at night"}, "quietHours", "22:00-07:00"),
        ({"digest": "often"}, "digest", "not a time"),
        ({"steps": '[{"click": ""}]'}, "steps", "Step 1"),
        ({"loginUrl": URL}, "loginSteps", "click its fields"),
        ({"loginUrl": URL, "loginSteps": '[{"click": "a"}]', "loggedIn": "["}, "loggedIn", "not a CSS"),
        ({"loginUrl": URL, "loginSteps": '[{"fill": "a"}]', "loggedIn": "a"}, "loginSteps", "Step 1"),
        ({"more": "when: {belw: 5}"}, "more", "did you mean below"),
        ({"more": "userId: nobody"}, "more", "no user has the id"),
    ],
)
async def test_an_error_shows_at_its_control(web, values, at, message):
    values = form_in(await web.client.get("/add", params={"url": URL})) | values
    refused = await web.client.post("/add", data=values)
    assert refused.status_code == 422
    assert message in text_in(refused.text, f"#{at}-error")
    assert "Every hour" in text_in(refused.text, "[data-notices=schedule]")


@sqlite_only
async def test_an_exclusion_says_when_it_takes_several_rows(web, site):
    site.serve("/", "<ul>" + "<li data-sponsored>Coins" * 2 + "<li>Cook<li>Baker<li>Smith</ul>")
    values = {"pageURL": site.url()}
    token = (await ask(web.client, values, load=True))["token"]
    answer = await ask(web.client, values, token=token, action="click", role="exclude", element=4)
    assert (answer["values"], answer["cautions"]) == ({"remove": "li[data-sponsored]"}, [])
    assert "all 2 rows" in answer["hint"]


@sqlite_only
async def test_an_admin_cannot_give_a_task_to_nobody(web):
    root = await web.as_admin()
    created = await root.post("/api/v1/tasks", json={"_id": 1, "pageURL": URL})
    assert created.status_code == 201
    for refused in (
        await root.post("/api/v1/tasks", json={"pageURL": URL, "userId": "nobody"}),
        await root.patch("/api/v1/tasks/1", json={"userId": "nobody"}),
        await root.post("/tasks/1/edit", data={"more": "userId: nobody"}),
    ):
        assert "no user has the id" in refused.text


PRODUCT = {"@type": "Product", "name": "Kettle"} | {
    "offers": {"@type": "Offer", "price": "39", "priceCurrency": "EUR", "availability": "InStock"}
}


@sqlite_only
@pytest.mark.parametrize(
    ("markup", "proposal"),
    [
        (f"<h1>Kettle</h1><script type=application/ld+json>{json.dumps(PRODUCT)}</script>", "39.00 EUR"),
        ("<h1>Terms</h1>" + f"<p>{'These are the terms. ' * 80}</p>", "is a document"),
        ("<p>Docs " + " ".join(f"<a href=/docs/{name}>{name}</a>" for name in "abcdef"), "6 pages"),
    ],
)
async def test_the_editor_proposes_what_the_page_is(web, site, markup, proposal):
    site.serve("/docs/", markup)
    assert proposal in (await ask(web.client, {"pageURL": site.url("/docs/")}, load=True))["html"]
