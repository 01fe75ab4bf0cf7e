"""Rules in plain language through the API and the editor, and what members may do."""

import pytest

from pagebell_core.ids import id_of
from tests.pagebell.model.stand_in import completion, judged
from tests.pagebell.model.test_model_delivery import changes, drain
from tests.support.api import Api
from tests.support.site import Response
from tests.support.web import fields_of, open_web, sqlite_only

RULE = {"about": "Python"}


async def create(web, site, **fields):
    await Api(web.client).create(_id=1, cronSyntax="0 * * * *", notify=[site.url("/hook")], **fields)


async def test_answers_show_in_the_history_the_inbox_and_a_replay(web, site, model):
    api = Api(web.client)
    await create(web, site, when=RULE, modelSummary=True)
    await changes(web.bench, "a", "a|Rust <b>", "a|Rust <b>|Python")
    assert [row["model"]["pending"] for row in await api.all("/changes")] == [True, True]
    await drain(web.bench)

    loud, quiet = await api.all("/changes")
    assert (loud["model"]["summary"], loud["model"]["quiet"], quiet["model"]["quiet"]) == (
        "Now says Python",
        False,
        True,
    )
    assert "No alert, because the model finds the change not about" in (await web.client.get("/")).text
    tried = await api.post("/tasks/1/replay", {"edit": {"when": {"about": "Rust"}}})
    assert [(row["original"]["alerted"], row["alerted"]) for row in tried["items"]] == [
        (False, True),
        (True, False),
    ]
    assert (len(site.requests("/hook")), len(model.requests)) == (1, 4)


@pytest.mark.parametrize(
    ("answer", "settings", "cause"),
    [
        (lambda _: Response("", 503), {}, "its server answered HTTP 503"),
        (lambda _: completion("{"), {}, "its answer cannot be read"),
        (lambda request: judged(request, quote="made up"), {}, "it quotes words that are not in the change"),
        (judged, {"model_budget": 0}, "its daily budget of 0 is used up"),
        (None, {"model_timeout": "1s"}, "it did not answer within 1s"),
    ],
)
async def test_a_person_is_told_that_the_model_failed(store, site, model, answer, settings, cause):
    model.hang_on("Go")
    model.answer = answer or model.answer
    async with open_web(store, **model.settings | settings) as web:
        person = site.url("/other").replace("http", "gotify") + "/token"
        await Api(web.client).create(_id=1, cronSyntax="0 * * * *", notify=[person], when=RULE)
        await changes(web.bench, "a", "Go")
        await drain(web.bench)
        [row] = await Api(web.client).all("/changes")
    [message] = [request.json() for request in site.requests("/other/message")]
    assert row["model"]["error"] == cause
    assert "[not judged]" in message["title"]
    assert cause in message["message"]


async def test_members_are_refused_and_their_stored_rules_are_not_asked(web, model):
    member = await web.as_member()
    api, hook = await Api.of(web, member), "https://example.org/hook"
    for fields in (
        {"when": {"any": [RULE]}},
        {"modelSummary": True},
        {"notify": [{"url": hook, "when": RULE}]},
    ):
        error = await api.refusal("POST", "/tasks", {"pageURL": "https://shop.example/", **fields}, 403)
        assert "does not let members use" in error["message"]
    await api.refusal("PUT", "/channels/ops", {"urls": [hook], "when": RULE}, 403)

    await web.bench.add(when=RULE, userId=id_of(member.user_key), digest="0 0 1 6 *")
    await changes(web.bench, "a", "Python")
    await drain(web.bench)
    [row] = await api.all("/changes")
    assert row["model"]["error"] == "the operator does not let members use it"
    assert model.requests == []


async def test_members_who_may_use_it_leave_half_of_the_budget(store, model):
    async with open_web(store, **model.settings, model_members=True, model_budget=2) as web:
        api = await Api.of(web, await web.as_member())
        task = await api.create(cronSyntax="0 * * * *", when=RULE, digest="0 0 1 6 *")
        for text in ("a", "b", "c"):
            await web.bench.request(f"o:{task['_id']}")
            await web.bench.answer((await web.bench.poll())[0], f"<p>{text}")
            await drain(web.bench)
        errors = [row["model"]["error"] for row in await api.all("/changes")]
    assert errors == ["members and replays have used their half of its daily budget", None]


@sqlite_only
async def test_the_editor_writes_and_removes_both_fields(web, site):
    await create(web, site)
    for posted, stored in (
        ({"about": " Python ", "modelSummary": "on"}, {"when": RULE, "modelSummary": True}),
        ({"about": "", "modelSummary": ""}, {}),
    ):
        form = await web.client.get("/tasks/1/edit")
        assert "Only changes about" in form.text
        assert (await web.client.post("/tasks/1/edit", data=fields_of(form) | posted)).status_code == 303
        fields = (await web.bench.document()).fields
        assert {name: fields[name] for name in ("when", "modelSummary") if name in fields} == stored


@sqlite_only
@pytest.mark.parametrize(
    "rule", [{"about": " "}, {"about": "x" * 501}, [{"about": each} for each in "abcde"]]
)
async def test_a_wording_is_bounded(web, rule):
    error = await Api(web.client).refusal(
        "POST", "/tasks", {"pageURL": "https://shop.example/", "when": rule}
    )
    assert error["message"].startswith("when")
