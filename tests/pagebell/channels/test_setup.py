"""Channels and addresses that arrive by a setting, an import or the operator acting for a member."""

import io

from msgspec.structs import replace

from notifier.operator_alerts import OperatorAlerts
from pagebell.operations.alerts.dead_letters import DeadLetterFilter, find_letters
from pagebell.operations.target_views import clear_removed_targets
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.alerting.target_statuses import failing_targets
from pagebell_core.clock import DAY
from pagebell_core.ids import id_of
from tests.browser_worker.fetching import PUBLIC, stand_in_policy
from tests.notifier.stand_ins import BOT, json_answer, reroute_apprise
from tests.pagebell.channels.sending import change, received, send, set_channel
from tests.pagebell.importers.test_importing import run, stored
from tests.support.bench import KEY, Bench
from tests.support.site import Site


async def test_the_operators_channel_hears_shows_when_it_fails_and_can_be_mended(store, site):
    bench = Bench(store, operator="channel:ops")
    await set_channel(bench, site.url("/bad?operator"), site.url("/a"))
    await bench.add(notify=[site.url("/bad")])
    await change(bench, "one", "two")
    await send(bench)
    await OperatorAlerts(store, bench.settings, bench.clock).poll()
    await send(bench)
    await clear_removed_targets(bench.context)
    failing = {status.label for status in await failing_targets(store)}
    assert failing == {site.url("/bad"), f"channel:ops ({site.url('/bad?operator')})"}
    await set_channel(bench, site.url("/b"), site.url("/a"))
    await send(bench)
    for path in ("/a", "/b"):
        assert [each.json()["type"] for each in site.requests(path)].count("operator.dead_letters") == 1


async def test_a_mailbox_that_does_not_exist_shows_and_its_dead_alerts_follow_the_channel(store, mail):
    bench = Bench(store, smtp=mail.url)
    mail.refused_recipients["opps@example.com"] = "550 5.1.1 No such user"
    await set_channel(bench, "mailto:opps@example.com")
    await bench.add(notify=["channel:ops"])
    await change(bench, "one", "two")
    await send(bench)
    await clear_removed_targets(bench.context)
    assert ["No such user" in status.error for status in await failing_targets(store)] == [True]
    assert (await set_channel(bench, "mailto:ops@example.com")).mended == 1
    await send(bench)
    assert [message["X-RcptTo"] for message in mail.messages] == ["ops@example.com"]
    assert await find_letters(bench.context, DeadLetterFilter()) == await failing_targets(store) == []


async def test_a_member_sees_the_failure_of_an_alert_that_was_stored_without_its_owner(web, monkeypatch):
    monkeypatch.setattr(AddressPolicy, "of", lambda _: stand_in_policy({"hook.example": [PUBLIC]}))
    bench, member = web.bench, await web.as_member()
    with Site(PUBLIC) as site:
        site.serve("/", "revoked", status=410)
        await bench.add(notify=[f"http://hook.example:{site.port}/"], userId=id_of(member.user_key))
        await change(bench, "one", "two")
        [entry] = await bench.store.outbox.of_task(KEY)
        released = replace(entry.alert, task=replace(entry.alert.task, owner=None))
        await bench.store.outbox.readdress([replace(entry, alert=released, last_error="no answer")])
        await send(bench)
        assert len(await failing_targets(bench.store, member.user_key)) == 1
        site.serve("/", "ok")
        bench.clock.advance(DAY)
        await send(bench)
        assert received(site, "/") == ["two", "two"]
        assert "webhook" not in [status.provider for status in await failing_targets(bench.store)]


async def test_an_import_asks_telegram_once_and_adds_nothing_a_second_time(bench, site, monkeypatch):
    reroute_apprise(monkeypatch, site)
    updates = [{"message": {"chat": {"id": 42, "type": "private", "first_name": "Ann"}}}]
    site.handle(f"/bot{BOT}/getUpdates", lambda _: json_answer(200, {"ok": True, "result": updates}))
    tasks = [{"pageURL": f"https://shop.example/{name}", "notify": [f"tgram://{BOT}"]} for name in "ab"]
    await run(bench, tasks)
    updates.clear()
    assert len((await run(bench, tasks)).present) == 2
    assert [fields["notify"] for fields in await stored(bench)] == [[f"tgram://{BOT}/42"]] * 2
    assert len(site.requests()) == 1


def test_the_operator_acts_on_a_members_channels_by_naming_the_member(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a long password\n" * 2)))
    for email in ("admin@example.com", "member@example.com"):
        cli("users", "add", email)
    member = ("--user", "member@example.com")
    cli("channels", "set", "ops", "mailto:ops@example.com")
    cli("channels", "set", "ops", "mailto:member@example.com", *member)
    assert "secret" in cli("channels", "set", "ops", "${PAGEBELL_SECRET_HOOK}", *member, expect=1).err
    assert [each["urls"] for each in cli.json("channels", "list", *member)] == [["mailto:member@example.com"]]
    cli("channels", "remove", "ops", *member)
    assert cli.json("channels", "list", *member) == []
    assert [each["urls"] for each in cli.json("channels", "list")] == [["mailto:ops@example.com"]]
    cli("channels", "list", "--user", "nobody@example.com", expect=1)
