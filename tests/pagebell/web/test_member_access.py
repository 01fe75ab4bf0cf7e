"""What ends with a password or an account, members' quotas, and the networks that they may reach."""

import json
from collections import Counter
from contextlib import asynccontextmanager
from ipaddress import ip_address, ip_network

import pytest
from msgspec.structs import replace

from pagebell.operations.accounts.tokens import create_token, token_id
from pagebell.operations.accounts.users import account_at, remove_account
from pagebell.operations.alerts.channels import put_channel
from pagebell.operations.alerts.samples import recipients_of, send_samples
from pagebell.operations.checks import requests
from pagebell.operations.checks.requests import check_now, request_check
from pagebell.operations.preview.preview import preview
from pagebell.operations.tasks.editing import add_task
from pagebell.operations.tasks.patching import patch_task
from pagebell.operations.tasks.views import view_task
from pagebell_core.addresses.policy import AddressPolicy, RefusedAddressError
from pagebell_core.clock import DAY, HOUR, MINUTE, system_clock
from pagebell_core.errors import ForbiddenError
from pagebell_core.ids import id_of, id_text
from pagebell_core.quotas import mail_quota, next_hour
from tests.notifier.dispatching import check_all, notifiers
from tests.support.mail import MailServer
from tests.support.web import open_live, open_web

ANN, NEW = "ann@example.com", "a new long password"
PAGE = {"pageURL": "https://example.com/", "engine": "http", "every": "1m"}


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture
def opened(store, tmp_path, mail):
    @asynccontextmanager
    async def with_users(**settings):
        async with open_web(store, home=tmp_path, smtp=mail.url, **settings) as web:
            web.clock.now = next_hour(web.clock())
            yield web, await web.as_admin(), await web.as_member()

    return with_users


async def opens(web, secret):
    answer = await web.visitor().get("/api/v1/tasks", headers={"Authorization": f"Bearer {secret}"})
    return answer.status_code == 200


async def test_a_new_password_revokes_the_tokens(opened):
    async with opened() as (web, root, ann):
        _, secret = await create_token(ann.context, ann.user, "backup")
        assert await opens(web, secret)
        await root.post("/users/password", data={"email": ANN, "password": NEW})
        assert not await opens(web, secret)


async def test_an_admin_sees_and_revokes_tokens_and_a_member_only_their_own(opened):
    async with opened() as (web, root, ann):
        first, second = [await create_token(ann.context, ann.user, name) for name in ("backup", "reader")]
        bob = await web.as_member("bob@example.com")
        assert "backup" in (await root.get("/users")).text
        listed = (await root.get("/api/v1/users")).json()["items"]
        assert [token["name"] for token in listed[0]["tokens"]] == ["backup", "reader"]
        assert [each["email"] for each in (await bob.get("/api/v1/users")).json()["items"]] == [
            bob.user.email
        ]
        assert (await bob.delete(f"/api/v1/users/{ANN}/tokens/reader")).status_code == 404
        await root.post("/users/tokens/revoke", data={"email": ANN, "token": token_id(first[0])})
        assert (await opens(web, first[1]), await opens(web, second[1])) == (False, True)
        assert (await root.delete(f"/api/v1/users/{ANN}/tokens/reader")).status_code == 204
        assert not await opens(web, second[1])


async def test_a_removed_user_gets_no_waiting_held_or_later_alert(opened, mail):
    async with opened() as (web, root, ann), notifiers(web.bench) as fleet:
        await put_channel(ann.context, "home", ["mailto:home@example.com"], {})
        options = [{}, {"notify": ["channel:home"]}, {"digest": "daily"}]
        tasks = [await add_task(ann.context, PAGE | each) for each in options]
        for text in ("one", "two"):
            await check_all(web.bench, f"<p>{text}")
        assert await web.store.outbox.count("waiting") == 2
        assert (await web.bench.state(tasks[2].key)).held
        late = (await web.bench.alerts(tasks[0].key))[0]
        await root.post("/users/remove", data={"email": ANN})
        assert await web.store.outbox.count("discarded") == 2
        # A saver that had read the owner before the removal commits afterwards.
        await web.store.outbox.add([replace(late, id="late")])
        for task in tasks:
            await web.bench.edit(task.key, paused=False)
        web.clock.advance(2 * DAY)
        await check_all(web.bench, "<p>three")
        await fleet.work(2 * MINUTE, MINUTE)
        assert (mail.messages, await web.store.outbox.count("waiting")) == ([], 0)
        assert "owner was removed" in (await view_task(root.context, tasks[0])).warnings[0]

        bob = await web.as_member("bob@example.com")
        await web.bench.edit(tasks[0].key, userId=id_of(bob.user_key))
        await check_all(web.bench, "<p>four")
        await fleet.settle()
        assert [message["To"] for message in mail.messages] == [bob.user.email]


async def test_a_removal_names_the_targets_of_others_that_still_mail_the_address(opened):
    async with opened() as (_, root, _ann):
        for address in (ANN, f"jo{ANN}"):
            await add_task(root.context, PAGE | {"notify": [f"mailto:{address}"]})
        answer = await root.post("/users/remove", data={"email": ANN}, follow_redirects=True)
        assert "a target of 1 task of other owners" in answer.text


@pytest.mark.parametrize("restore", [False, True])
async def test_a_reused_address_gets_the_tasks_only_on_request(opened, restore):
    async with opened() as (web, root, ann):
        await add_task(ann.context, PAGE)
        await remove_account(root.context, ANN)
        assert "Restore" in (await root.get("/users")).text
        await root.post("/users", data={"email": ANN.upper(), "password": NEW, "restore": restore})
        assert ((await account_at(web.context, ANN)).key == ann.user_key) == restore
        assert "Restore" not in (await root.get("/users")).text


async def test_the_quota_of_tasks_counts_a_sites_pages(opened):
    async with opened(member_tasks=5) as (_, root, ann):
        task = await add_task(ann.context, PAGE)
        refused = await ann.post("/api/v1/tasks", json=PAGE | {"site": True})
        assert (refused.status_code, "4 or less" in refused.text) == (403, True)
        site = await add_task(ann.context, PAGE | {"site": {"limit": 4}})
        for attempt in (
            add_task(ann.context, PAGE),
            add_task(root.context, PAGE | {"userId": id_text(ann.user_key)}),
            patch_task(ann.context, site, {"site": {"limit": 5}}),
        ):
            with pytest.raises(ForbiddenError, match="quota of tasks is 5"):
                await attempt
        await patch_task(ann.context, task, {"every": "2m"})
        await add_task(root.context, PAGE | {"site": True})
        assert "5 of 5" in (await ann.get("/account")).text


async def test_an_import_stops_at_the_quota_and_says_so(opened):
    async with opened(member_tasks=2) as (web, _, ann):
        tasks = [{"pageURL": f"https://example.com/{number}"} for number in range(3)]
        answer = await ann.post("/import", data={"step": "import", "text": json.dumps(tasks)})
        assert "quota of tasks is 2" in answer.text
        assert await web.store.listings.count_tasks(ann.user_key, None, 10) == 2


async def test_checks_beyond_the_quota_wait_for_the_next_hour(opened):
    async with opened() as (web, root, ann):
        await root.post("/settings/quotas", data={"member_checks": "2"})
        tasks = [await add_task(ann.context, PAGE) for _ in range(3)]
        own = await add_task(root.context, PAGE)
        for _ in range(3):
            await check_all(web.bench, "<p>one")
        counts = [len(await web.bench.rows(task.key)) for task in tasks]
        assert (sorted(counts), len(await web.bench.rows(own.key))) == ([0, 1, 1], 3)
        assert "quota of checks is 2" in (await ann.get("/tasks")).text
        assert "quota of checks" in (await view_task(root.context, tasks[0])).warnings[0]
        assert "quota" in (await request_check(ann.context, tasks[:1])).problems[tasks[0].key]
        with pytest.raises(ForbiddenError, match="quota of checks"):
            await preview(ann.context, PAGE | {"userId": id_of(ann.user_key)})
        web.clock.now = next_hour(web.clock())
        await check_all(web.bench, "<p>one")
        assert await web.bench.rows(tasks[counts.index(0)].key)


async def test_a_sites_round_waits_at_the_quota_and_loses_no_page(store, site):
    site.serve("/", "".join(f'<a href="/{number}">Page {number}</a>' for number in range(4)))
    for number in range(4):
        site.serve(f"/{number}", f"<p>Chapter {number}")
    async with open_live(store, (), member_networks="127.0.0.1", member_checks=3) as live:
        ann, ahead = await live.as_member(), next_hour(system_clock()) - system_clock()
        context = replace(ann.context, clock=lambda: system_clock() + ahead)
        fields = {"pageURL": site.url("/"), "engine": "http", "every": "1d", "site": {"limit": 10}}
        task = await add_task(context, fields, first_check_by_caller=True)
        assert "quota of checks" in (await check_now(context, [task], lambda _: None)).problems[task.key]
        # The site's own check and two visits use the quota. The first page may or may not be one of the two.
        assert sum(len(site.requests(path)) for path in ("/", "/0", "/1", "/2", "/3")) == 3
        ahead += HOUR
        await check_now(context, [task], lambda _: None)
        assert all(site.requests(f"/{number}") for number in range(4))
        assert (await store.history.latest(task.key, 10))[0].verdict == "baseline"


async def test_a_round_at_the_quota_is_read_less_often_the_more_pages_it_has(store, site, monkeypatch):
    site.serve("/", "".join(f'<a href="/{number}">Page {number}</a>' for number in range(4)))
    async with open_live(store, (), member_networks="127.0.0.1", member_checks=2) as live:
        ann, ahead = await live.as_member(), next_hour(system_clock()) - system_clock()
        context = replace(ann.context, clock=lambda: system_clock() + ahead)
        fields = {"pageURL": site.url("/"), "engine": "http", "every": "1d", "site": {"limit": 10}}
        task = await add_task(context, fields, first_check_by_caller=True)
        await check_now(context, [task], lambda _: None)
        states, skipped = (await store.states.load([task.key])).values(), Counter()
        monkeypatch.setattr(requests, "PAGES_A_POLL", 1)
        answers = [await requests._stopped_by_quota(context, states, skipped) for _ in range(13)]
        assert [poll for poll, stopped in enumerate(answers) if stopped] == [0, 6, 12]


async def test_a_command_checks_what_the_quota_allows_and_names_the_rest(opened, site):
    site.serve("/", "<p>Canteen menu")
    async with opened(member_networks="127.0.0.1", member_checks=2) as (_, root, ann):
        tasks = [await add_task(ann.context, PAGE | {"pageURL": site.url("/")}) for _ in range(3)]
        report = await check_now(root.context, tasks, lambda _: None)
        assert (len(report.rows), ["quota of checks" in each for each in report.problems.values()]) == (
            2,
            [True],
        )


async def test_mails_beyond_the_quota_wait_and_none_is_lost(opened, mail):
    async with opened(member_mails=2) as (web, _, ann), notifiers(web.bench, 2) as fleet:
        task = await add_task(ann.context, PAGE)
        for number in range(8):
            await check_all(web.bench, f"<p>text {number}")
            await fleet.settle()
        waiting = await web.store.outbox.of_task(task.key, unsent=True)
        assert (len(mail.messages), len(waiting)) == (2, 5)
        assert "quota of mails" in waiting[0].last_error
        [test] = await send_samples(ann.context, await recipients_of(ann.context, task))
        assert "quota of mails" in test.error
        web.clock.advance(HOUR)
        await fleet.work(MINUTE, MINUTE)
        assert (len(mail.messages), await web.store.outbox.count("sent")) == (3, 7)


async def test_a_notifier_that_loses_the_claim_counts_no_mail(opened, mail, monkeypatch):
    async with opened() as (web, _, ann), notifiers(web.bench, 2) as fleet:
        await add_task(ann.context, PAGE)
        for text in ("one", "two"):
            await check_all(web.bench, f"<p>{text}")
        winner, loser = fleet.dispatchers
        carry_out = loser._carry_out

        async def come_second(plans, now):
            await winner.claim(10)
            return await carry_out(plans, now)

        monkeypatch.setattr(loser, "_carry_out", come_second)
        await loser.claim(10)
        await fleet.settle()
        used = await mail_quota(web.store, web.context.settings).used([ann.user_key], web.clock())
        assert (len(mail.messages), used) == (1, {ann.user_key: 1})


async def test_a_mail_that_is_not_sent_uses_no_quota(store, tmp_path):
    async with open_web(store, home=tmp_path) as web, notifiers(web.bench) as fleet:
        ann = await web.as_member()
        task = await add_task(ann.context, PAGE)
        for text in ("one", "two"):
            await check_all(web.bench, f"<p>{text}")
        await fleet.settle()
        assert (await store.outbox.of_task(task.key))[0].tried
        quota = mail_quota(store, web.context.settings)
        assert await quota.used([ann.user_key], web.clock()) == {ann.user_key: 0}


@pytest.mark.parametrize("listed", [True, False])
async def test_a_member_previews_checks_and_alerts_only_in_the_listed_networks(store, site, listed):
    site.serve("/hook", "")
    async with open_live(store, (), member_networks="127.0.0.1" if listed else "127.0.0.2") as live:
        ann = await live.as_member()
        fields = {"pageURL": site.url("/"), "engine": "http", "notify": [site.url("/hook")]}
        site.serve("/", "<p>Canteen menu")
        for path in ("/api/v1/preview", "/api/v1/tasks"):
            assert (await ann.post(path, json=fields)).is_success == listed
        task = await add_task(live.context, fields | {"userId": id_of(ann.user_key)})
        for text in ("one", "two"):
            site.serve("/", f"<p>{text}")
            report = await check_now(live.context, [task], lambda _: None)
        assert report.rows[task.key].verdict == ("changed" if listed else "failed")
        [test] = await send_samples(live.context, await recipients_of(live.context, task))
        assert (test.ok, len(site.requests("/hook"))) == (listed, 2 * listed)


@pytest.mark.browser
async def test_a_members_browser_reaches_the_listed_networks(opened, site, browser_path):
    site.serve("/", "<body><script>document.body.textContent = 'Canteen' + ' menu'</script>")
    async with opened(member_networks="127.0.0.1", browser=str(browser_path)) as (_, _root, ann):
        fields = {"pageURL": site.url("/"), "engine": "browser", "userId": id_of(ann.user_key)}
        assert (await preview(ann.context, fields)).text.strip() == "Canteen menu"


def test_the_members_networks_open_nothing_else():
    inside, outside = ip_address("10.20.0.5"), ip_address("10.21.0.5")
    policy = AddressPolicy(member_networks=(ip_network("10.20.0.0/16"),))
    assert policy.route("wiki", [outside, inside], "no", intranet=True).addresses == (inside,)
    assert not policy.is_within(outside, "intranet")
    assert policy.route("wiki", [outside, inside], None).addresses == (outside, inside)


async def test_a_public_page_a_proxy_and_the_setting_public_keep_members_out_of_their_networks():
    networks = (ip_network("127.0.0.1"),)
    guard = AddressPolicy(member_networks=networks).guard(trusted=False)
    with pytest.raises(RefusedAddressError):
        await guard.admit_proxy("127.0.0.1")
    guard.resume(allowed_private=False)
    with pytest.raises(RefusedAddressError, match="started at a public"):
        await guard.admit("127.0.0.1")
    with pytest.raises(RefusedAddressError, match="PAGEBELL_ADDRESSES"):
        await AddressPolicy(member_networks=networks, public_only=True).guard(False).admit("127.0.0.1")
