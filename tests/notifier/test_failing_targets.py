"""A target's trouble pauses that target, keeps its alerts, and reaches its owner."""

import pytest
from msgspec.structs import replace

from notifier.dispatcher import MAX_PER_TARGET
from notifier.planning import RECHECK
from notifier.service import send_alerts
from pagebell_core.alerting.target_statuses import failing_targets, record_accepted
from pagebell_core.clock import HOUR, MINUTE, SECOND
from pagebell_core.records.user import User
from tests.notifier.alerts import make_alert
from tests.notifier.dispatching import check_all, made_up_texts, notifiers, subjects
from tests.support.bench import Bench, working
from tests.support.site import Response
from tests.support.waiting import eventually

READER = "mailto:reader@example.com"


@pytest.fixture
def bench(store, mail):
    return Bench(store, smtp=mail.url, max_attempts=5)


async def watch(bench, *targets, count=1, first=1, **fields):
    for number in range(first, first + count):
        await bench.add(_id=number, notify=list(targets), cronSyntax="* * * * *", **fields)


async def change(bench, *pages):
    for page in pages:
        await check_all(bench, page)


@pytest.mark.parametrize("count", [1, 3])
async def test_a_refusing_target_is_probed_and_then_gets_every_alert_in_order(bench, site, count):
    site.serve("/", "token revoked", status=401)
    await watch(bench, site.url(), count=20)
    await change(bench, "a", "b")
    async with notifiers(bench, count) as fleet:
        await fleet.settle()
        assert (first_tries := len(site.requests())) <= count * MAX_PER_TARGET
        await change(bench, "c")
        await fleet.work(40 * MINUTE, MINUTE)
        assert 3 <= len(site.requests()) - first_tries <= 7
        [status] = await failing_targets(bench.store)
        assert status.paused and "token revoked" in status.error and status.resume_at > bench.clock()
        entries = await bench.store.outbox.find("waiting", 99)
        assert [(entry.attempts, entry.last_error) for entry in entries] == [(0, status.error)] * 40
        refused = len(site.requests())
        site.serve("/", "ok")
        bench.clock.now = status.resume_at
        await fleet.work(RECHECK, RECHECK)  # Another notifier may have put off the alert behind the probe.
    bodies = sorted((each.json() for each in site.requests()[refused:]), key=lambda body: body["task"]["id"])
    assert [body["current"]["textContent"] for body in bodies] == ["b", "c"] * 20
    assert await failing_targets(bench.store) == []


async def test_an_alert_that_another_notifier_puts_off_as_the_pause_ends_is_woken(bench, site, monkeypatch):
    site.serve("/", "token revoked", status=401)
    await watch(bench, site.url())
    await change(bench, "a", "b")
    async with notifiers(bench) as fleet:
        await fleet.settle()
        outbox, waiting = bench.store.outbox, bench.store.outbox.waiting
        [entry] = await outbox.find("waiting", 99)

        async def read_before_a_write(*arguments):
            entries = await waiting(*arguments)
            assert await outbox.save([replace(entry, due_at=bench.clock() + HOUR)])
            return entries

        with monkeypatch.context() as patch:
            patch.setattr(outbox, "waiting", read_before_a_write)
            await record_accepted(bench.store, entry.alert.target, None, bench.clock())
        site.serve("/", "ok")
        await fleet.settle()
    assert [each.status for each in await outbox.of_task(entry.alert.task.key)] == ["sent"]


async def test_the_backlog_after_a_spent_quota_is_one_mail_and_the_owner_hears_twice(bench, mail, site):
    site.serve("/hook", "ok")
    mail.refused_recipients["reader@example.com"] = "550 5.4.5 Daily user sending quota exceeded"
    await watch(bench, READER, count=6)
    await watch(bench, site.url("/hook"), first=7)
    async with notifiers(bench, 2) as fleet:
        for page in "abcd":
            await change(bench, page)
            await fleet.work(20 * SECOND)
        mail.refused_recipients.clear()
        await fleet.work(30 * MINUTE, MINUTE)
    assert subjects(mail) == ["Pagebell: 18 changes"]
    notices = [body for each in site.requests("/hook") if (body := each.json())["type"] != "page.changed"]
    assert [body["type"] for body in notices] == ["target.failing", "target.recovered"]
    assert "reader@example.com is paused" in notices[0]["reason"] and "quota exceeded" in notices[0]["reason"]


async def test_a_target_that_only_keeps_failing_shows_and_is_reported_but_one_slip_is_not(bench, mail, site):
    site.serve("/", "", status=503)
    await watch(bench, site.url(), READER)
    await change(bench, "a", "b")
    async with notifiers(bench) as fleet:
        await fleet.work(20 * SECOND)
        [status] = await failing_targets(bench.store)
        assert "503" in status.error and not status.paused and len(mail.messages) == 1
        await fleet.work(3 * MINUTE, 10 * SECOND)
    assert len(mail.messages) == 2 and "503" in mail.messages[1].get_body("plain").get_content()


async def test_a_wait_that_the_receiver_asks_for_holds_all_its_alerts(bench, site):
    site.serve("/", "", status=429, headers={"Retry-After": "120"})
    async with notifiers(bench, texts=made_up_texts()) as fleet:
        for task in range(3):
            await bench.store.outbox.add([make_alert(site.url(), task=task)])
            await fleet.work(30 * SECOND)
        assert len(site.requests()) == 1
        site.serve("/", "ok")
        await fleet.work(30 * SECOND)
    assert await bench.store.outbox.count("sent") == 3


async def test_one_login_or_owner_pauses_no_other_at_the_same_address(bench, site):
    site.handle("/", lambda request: Response(status=200 if request.headers.get("x-key") == "good" else 401))
    good, bad = ({"url": site.url(), "headers": {"X-Key": key}} for key in ("good", "bad"))
    async with notifiers(bench, texts=made_up_texts()) as fleet:
        for task, target in enumerate((bad, good)):
            await bench.store.outbox.add([make_alert(target, task=task)])
            await fleet.settle()
    assert [entry.alert.task.key for entry in await bench.store.outbox.find("sent", 9)] == ["i:1"]
    assert await failing_targets(bench.store, "i:7") == []


async def test_a_member_hears_only_of_their_own_targets(store, mail):
    bench = Bench(store, smtp=mail.url, operator="mailto:operator@example.com")
    for key, name in (("i:7", "ann"), ("i:8", "bob")):
        await store.users.save(User(key=key, email=f"{name}@example.com", role="member"))
    mail.refused_recipients["reader@example.com"] = "552 5.2.2 Mailbox full"
    await watch(bench, READER, userId=7)
    await watch(bench, "mailto:bob@example.com", first=2, userId=8)
    await change(bench, "a", lambda key: "b" if key == "i:1" else "a")
    async with notifiers(bench) as fleet:
        await fleet.work(MINUTE)
    assert [message["X-RcptTo"] for message in mail.messages] == ["ann@example.com"]
    assert [len(await failing_targets(store, scope)) for scope in ("i:7", "i:8", None)] == [1, 0, 1]


@pytest.mark.parametrize("corrected", ["address", "secret"])
async def test_a_corrected_target_is_tried_at_once_and_stops_showing(bench, site, corrected):
    site.handle("/", lambda request: Response(status=200 if request.headers.get("x-key") else 401))
    site.serve("/new", "ok")
    await watch(bench, site.url())
    await change(bench, "a", "b", "c")
    async with notifiers(bench) as fleet:
        await fleet.work(10 * MINUTE, MINUTE)
        targets = {"address": site.url("/new"), "secret": {"url": site.url(), "headers": {"X-Key": "1"}}}
        await bench.edit(notify=[targets[corrected]])
        await fleet.settle()
        assert await bench.store.outbox.count("sent") == 2
        await fleet.work(5 * SECOND)
    assert await failing_targets(bench.store) == []


async def test_a_secret_that_is_set_later_is_tried_at_once(bench, site, monkeypatch):
    await watch(bench, {"url": site.url(), "headers": {"X-Key": "${PAGEBELL_SECRET_KEY}"}})
    await change(bench, "a", "b")
    async with notifiers(bench) as fleet:
        await fleet.work(10 * MINUTE, MINUTE)
        monkeypatch.setenv("PAGEBELL_SECRET_KEY", "sesame")
        await fleet.work(5 * SECOND)
    assert [request.headers["x-key"] for request in site.requests()] == ["sesame"]


async def test_a_pause_outlives_its_notifier_and_the_next_one_probes_at_once(bench, site):
    site.serve("/", "", status=410)
    await watch(bench, site.url(), count=3)
    await change(bench, "a", "b")
    async with notifiers(bench) as fleet:
        await fleet.settle()
    [before] = await failing_targets(bench.store)
    bench.clock.advance(SECOND)

    async def probed():
        return [each for each in await failing_targets(bench.store) if each.tried_at > before.tried_at]

    async with working(lambda role_loop: send_alerts(bench.store, bench.settings, bench.clock, role_loop)):
        [after] = await eventually(probed)
    assert (after.since, after.probes, len(site.requests())) == (before.since, 1, 4)


async def test_an_alert_refused_for_its_content_blocks_neither_the_target_nor_its_task(bench, site):
    site.handle("/", lambda request: Response(status=403 if b"DROP TABLE" in request.body else 200))
    await watch(bench, site.url(), count=2)
    async with notifiers(bench) as fleet:
        await change(bench, "a", lambda key: "DROP TABLE" if key == "i:1" else "a")
        await fleet.settle()
        await change(bench, "b", "c")
        await fleet.work(10 * MINUTE, MINUTE)
        assert [entry.status for entry in await bench.store.outbox.of_task("i:2")] == ["sent", "sent"]
        await fleet.work(3 * HOUR, 10 * MINUTE)
    assert [entry.status for entry in await bench.store.outbox.of_task("i:1")] == ["dead", "dead", "sent"]
    assert await failing_targets(bench.store) == []


async def test_a_long_pause_costs_no_alert_even_if_the_target_also_goes_down(bench, site):
    await watch(bench, site.url())
    await change(bench, *"abcdefg")
    alerts = await bench.alerts()
    async with notifiers(bench) as fleet:
        for status in (401, 503, 200):
            refused = len(site.requests())
            site.serve("/", "", status=status)
            await fleet.work(5 * HOUR, 20 * MINUTE)
    assert len(alerts) == 6
    assert [request.json()["id"] for request in site.requests()[refused:]] == [each.id for each in alerts]


async def test_trouble_with_the_mail_server_is_told_through_something_else(bench, mail, site):
    mail.refuse(*["550 5.4.5 Daily user sending quota exceeded"] * 99)
    await watch(bench, READER)
    await watch(bench, site.url(), *(f"mailto:{name}@example.com" for name in "abc"), first=2)
    await change(bench, "a", lambda key: "b" if key == "i:1" else "a")
    async with notifiers(bench) as fleet:
        await fleet.work(10 * SECOND)
    assert [request.json()["type"] for request in site.requests()] == ["target.failing"]
    assert [status.label for status in await failing_targets(bench.store)] == [READER]


async def test_a_notice_that_is_refused_too_goes_elsewhere_and_keeps_no_removed_target_failing(bench, site):
    for path, status in (("/first", 401), ("/second", 401), ("/third", 200)):
        site.serve(path, "", status=status)
    await watch(bench, site.url("/first"), site.url("/second"))
    await watch(bench, site.url("/third"), first=2)
    await change(bench, "a", lambda key: "b" if key == "i:1" else "a")
    site.handle("/second", lambda request: Response(status=401 if b"target." in request.body else 200))
    async with notifiers(bench) as fleet:
        await fleet.work(25 * SECOND)
        assert [request.json()["type"] for request in site.requests("/third")] == ["target.failing"]
        await bench.edit(notify=[site.url("/third")])
        await fleet.work(3 * MINUTE)
    assert "was corrected or removed" in site.requests("/third")[-1].json()["reason"]
    assert (await failing_targets(bench.store), await bench.store.outbox.count("waiting")) == ([], 0)
