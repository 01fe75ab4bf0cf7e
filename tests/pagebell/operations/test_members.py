"""What a member may write into a task."""

import pytest
from msgspec.structs import replace

from notifier.provider import Message
from notifier.providers.webhook import WebhookProvider
from pagebell.operations.checks.requests import request_check
from pagebell.operations.context import Actor
from pagebell.operations.ownership import imported_id
from pagebell.operations.tasks.bulk import act_on_tasks
from pagebell.operations.tasks.editing import add_task, edit_task, find_task, find_twin, remove_task
from pagebell.operations.tasks.filter_sets import all_filter_sets, put_filter_set
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.alerting.audience import Audience
from pagebell_core.errors import ForbiddenError, InvalidInputError, NotFoundError
from pagebell_core.ids import Oid, id_text, key_of
from pagebell_core.task.model import parse_task
from pagebell_core.task.target import Target

ANN, BOB = Oid("a" * 24), Oid("b" * 24)
PAGE = {"pageURL": "https://shop.example/"}
SECRET = "${PAGEBELL_SECRET_KEY}"
LOGIN = {"url": "https://shop.example/in", "steps": [{"click": "#go"}], "loggedIn": "#me"}
OPERATORS = [
    ("_id", {"_id": "mine"}),
    ("userId", {"userId": BOB}),
    ("userId", {"userId": str(BOB)}),
    ("pptrId", {"pptrId": "office"}),
    ("workerId", {"workerId": "office"}),
    ("filterSets", {"filterSets": ["adverts"]}),
    ("filterSets", {"filterSets": ["no-such-set"]}),
    ("pageURL", {"pageURL": f"https://shop.example/?key={SECRET}"}),
    ("headers", {"headers": {"Authorization": f"Bearer {SECRET}"}}),
    ("body", {"body": {"login": [SECRET]}}),
    ("cookies", {"cookies": f"id={SECRET}"}),
    ("basicAuth", {"basicAuth": f"ann:{SECRET}"}),
    ("proxy", {"proxy": SECRET}),
    ("steps", {"mode": "geek", "steps": [{"fill": "#q", "value": SECRET}]}),
    ("login", {"mode": "geek", "login": LOGIN | {"steps": [{"fill": "#q", "value": SECRET}]}}),
    ("pageURL", {"pageURL": "http://127.0.0.1:1/"}),
    ("pageURL", {"pageURL": "http://0x7f000001:1/"}),
    ("pageURL", {"pageURL": "http://shop.localhost:1/"}),
    ("proxy", {"proxy": "socks5://[::1]:1"}),
    ("steps", {"mode": "geek", "steps": [{"goto": "http://localhost:1/"}]}),
    ("login.url", {"mode": "geek", "login": LOGIN | {"url": "http://localhost:1/"}}),
    ("notify", {"notify": ["http://127.0.0.1:1/hook"]}),
    ("notify", {"notify": ["tel:+15551234567"]}),
    ("notify", {"notify": ["json://hooks.example/"]}),
    ("extra.alertTarget", {"extra": {"alertProvider": "phone", "alertTarget": "+15551234567"}}),
]


def member(bench, user):
    return replace(bench.context, actor=Actor(key_of(user), is_admin=False))


@pytest.fixture
def ann(bench):
    return member(bench, ANN)


@pytest.fixture
async def bobs(bench):
    return await add_task(member(bench, BOB), PAGE | {"extra": {"alias": "shop"}})


async def test_what_is_the_operators_is_refused_by_its_field_when_adding_and_editing(bench, ann):
    await put_filter_set(bench.context, "adverts", [".advert"], [])
    own = await add_task(ann, PAGE)
    for field, fields in OPERATORS:
        with pytest.raises(ForbiddenError) as adding:
            await add_task(ann, PAGE | fields)
        assert adding.value.field == field, fields
        if field != "_id":
            with pytest.raises(ForbiddenError) as editing:
                await edit_task(ann, own, own.fields | fields)
            assert editing.value.field == field, fields
    assert [each async for batch in bench.store.tasks.stream(10) for each in batch] == [own]


async def test_a_member_may_use_what_is_public_and_their_own(ann):
    leader = await add_task(ann, PAGE)
    fields = {
        "userId": str(ANN),
        "after": id_text(leader.key),
        "proxy": "http://ann:password@proxy.example:3128",
        "notify": ["https://hooks.example/", "mailto:ann@shop.example", "ntfy://topic"],
    }
    assert (await add_task(ann, PAGE | fields)).owner == leader.owner == key_of(ANN)


async def test_what_an_admin_wrote_blocks_no_other_edit_and_the_owner_stays(bench, ann):
    given = await add_task(bench.context, PAGE | {"userId": ANN, "pptrId": "office"})
    edited = await edit_task(ann, given, PAGE | {"pptrId": "office", "every": "5m"})
    assert (edited.fields["every"], edited.fields["userId"]) == ("5m", ANN)


async def test_following_anothers_task_reads_like_following_none(ann, bench, bobs):
    async def refusal():
        with pytest.raises(InvalidInputError) as caught:
            await add_task(ann, PAGE | {"after": id_text(bobs.key)})
        return type(caught.value), str(caught.value), caught.value.field

    while_there = await refusal()
    await remove_task(bench.context, bobs.key)
    assert while_there == await refusal()


async def test_anothers_task_is_not_found_by_any_operation(ann, bench, bobs):
    for attempt in (
        find_task(ann, id_text(bobs.key)),
        find_task(ann, id_text(bobs.key)[:8]),
        find_task(ann, "shop"),
        edit_task(ann, bobs, PAGE),
        remove_task(ann, bobs.key),
        request_check(ann, [bobs]),
    ):
        with pytest.raises(NotFoundError):
            await attempt
    [outcome] = await act_on_tasks(ann, "remove", [id_text(bobs.key)])
    assert isinstance(outcome.error, NotFoundError)
    assert await find_twin(ann, PAGE) is None
    assert await find_twin(bench.context, PAGE) == bobs
    with pytest.raises(ForbiddenError):
        await all_filter_sets(ann)


async def test_a_members_imported_ids_repeat_and_meet_nobody_elses(ann, bench, bobs):
    own = await add_task(ann, PAGE)
    assert await imported_id(ann, "shop") == await imported_id(ann, "shop")
    assert await imported_id(ann, "shop") != await imported_id(member(bench, BOB), "shop")
    assert await imported_id(ann, bobs.fields["_id"]) != bobs.fields["_id"]
    assert await imported_id(ann, own.fields["_id"]) == own.fields["_id"]
    assert await imported_id(bench.context, "shop") == "shop"


def test_a_members_task_without_targets_mails_its_owner_and_not_the_operator():
    audience = Audience(
        [Target(url="mailto:ops@shop.example")], {key_of(ANN): "ann@shop.example"}, {key_of(ANN), key_of(BOB)}
    )

    def targets(**fields):
        return [each.url for each in audience.targets(parse_task({"_id": 1, **PAGE, **fields}, "UTC"))]

    assert targets() == ["mailto:ops@shop.example"]
    assert targets(userId=ANN) == ["mailto:ann@shop.example"]
    assert targets(userId=BOB) == []


async def test_a_members_webhook_is_not_signed_as_the_operator(site):
    site.serve("/", "")
    provider = WebhookProvider("whsec_c2VjcmV0", AddressPolicy(classify=lambda _: "public"))
    for trusted in (True, False):
        message = Message(id="1", thread="t", subject="", text="", html="", payload={}, trusted=trusted)
        await provider.send(Target(url=site.url()), message)
    await provider.aclose()
    assert ["webhook-signature" in request.headers for request in site.requests()] == [True, False]
