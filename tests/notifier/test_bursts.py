"""Bursts of changes and outages become a few messages, in the order of each task's alerts."""

import random

import pytest
from msgspec.structs import replace

from notifier.bursts import SINGLES
from notifier.delivery import MAX_REFUSED_PARTS
from pagebell_core.clock import HOUR, MINUTE, SECOND
from tests.notifier.alerts import make_alert
from tests.notifier.dispatching import check_all, made_up_texts, notifiers, subjects
from tests.support.bench import NOT_FOUND, Bench
from tests.support.site import Response

READER = "mailto:reader@example.com"


@pytest.fixture
def bench(store, mail):
    return Bench(store, smtp=mail.url)


def fresh(bench, target, task, position=0, **event):
    alert = make_alert(target, task=task, position=position, alias=f"Page {task}", **event)
    return replace(alert, event=replace(alert.event, at=bench.clock()))


def health(bench, target, task, position, name):
    return fresh(bench, target, task, position, type=f"task.{name}", old=None, new=None, reason=name)


def told(site):
    """The bodies of the alerts that a webhook has had, whether alone or in a digest."""
    bodies = [request.json() for request in site.requests()]
    return [event for body in bodies for event in body.get("events", [body])]


@pytest.mark.parametrize(("pause", "each", "most"), [(SECOND, 28, 3), (5 * SECOND, 1, 6)])
@pytest.mark.parametrize("count", [1, 2])
async def test_a_burst_or_a_trickle_gives_a_handful_of_mails(bench, mail, pause, each, most, count):
    rounds = 18 if each > 1 else 60
    async with notifiers(bench, count, made_up_texts()) as fleet:
        for start in range(0, rounds * each, each):
            await bench.store.outbox.add([fresh(bench, READER, start + n) for n in range(each)])
            await fleet.settle()
            assert mail.messages
            bench.clock.advance(pause)
        await fleet.work(MINUTE)
        assert await bench.store.outbox.count("sent") == rounds * each
        assert len(mail.messages) <= most + count - 1
        mail.messages.clear()
        await bench.store.outbox.add([fresh(bench, READER, 9999)])
        await fleet.settle()
    assert [subject.partition(":")[0] for subject in subjects(mail)] == ["Page 9999"]


async def test_a_few_changes_keep_their_own_mails_and_a_webhook_gets_every_event(bench, mail, site):
    await bench.store.outbox.add([fresh(bench, READER, task) for task in range(SINGLES)])
    await bench.store.outbox.add([fresh(bench, site.url(), task) for task in range(40)])
    async with notifiers(bench, texts=made_up_texts()) as fleet:
        await fleet.settle()
    assert sorted(subject[:6] for subject in subjects(mail)) == ["Page 0", "Page 1", "Page 2"]
    assert [request.json()["type"] for request in site.requests()] == ["page.changed"] * 40


async def test_a_task_that_changes_each_minute_is_never_held_back(bench, mail):
    async with notifiers(bench, texts=made_up_texts()) as fleet:
        for position in range(15):
            await bench.store.outbox.add([fresh(bench, READER, 1, position)])
            await fleet.settle()
            assert len(mail.messages) == position + 1
            bench.clock.advance(MINUTE)


async def test_owners_who_share_a_mailbox_never_share_a_mail(bench, mail):
    for number, owner in enumerate(("i:7", "i:8")):
        alerts = [fresh(bench, READER, 10 * number + task) for task in range(5 + number)]
        await bench.store.outbox.add(
            [replace(each, trusted=False, task=replace(each.task, owner=owner)) for each in alerts]
        )
    async with notifiers(bench, texts=made_up_texts()) as fleet:
        await fleet.settle()
    assert sorted(subjects(mail)) == ["Pagebell: 5 changes", "Pagebell: 6 changes"]


@pytest.mark.parametrize("spam", [[5], [0, 7], [0, 2, 3, 4, 6, 7]])
async def test_refused_texts_do_not_cost_the_others_their_mail(bench, mail, spam):
    accept = mail.handle_DATA

    async def filter_spam(server, session, envelope):
        is_spam = any(b"Page %d" % task in envelope.content for task in spam)
        return "554 5.7.1 Spam" if is_spam else await accept(server, session, envelope)

    mail.stop()
    mail.handle_DATA = filter_spam
    mail.start()
    await bench.store.outbox.add([fresh(bench, READER, task, kind="list") for task in range(8)])
    async with notifiers(bench, texts=made_up_texts()) as fleet:
        await fleet.settle()
    dead = await bench.store.outbox.find("dead", 9)
    assert sorted(entry.alert.task.key for entry in dead) == [f"i:{task}" for task in spam]
    assert await bench.store.outbox.count("sent") == 8 - len(spam)


async def test_a_receiver_that_refuses_every_text_is_not_offered_each_one(bench, mail):
    mail.refuse(*["554 5.7.1 Spam"] * (2 * MAX_REFUSED_PARTS))
    await bench.store.outbox.add([fresh(bench, READER, task) for task in range(60)])
    async with notifiers(bench, texts=made_up_texts()) as fleet:
        await fleet.settle()
    assert (await bench.store.outbox.count("dead"), mail.messages) == (60, [])


async def test_an_outage_gives_one_notice_and_one_that_it_is_over(bench, mail, site):
    async with notifiers(bench, 2) as fleet:
        for position, name in enumerate(("failing", "recovered")):
            for task in range(60):
                targets = (READER, site.url())
                await bench.store.outbox.add([health(bench, each, task, position, name) for each in targets])
                await fleet.work(SECOND, SECOND)
            await fleet.work(30 * SECOND)
    assert subjects(mail) == ["Pagebell: 60 tasks are failing", "Pagebell: 60 tasks work again"]
    assert [request.json()["total"] for request in site.requests()] == [60, 60]


async def test_failing_alerts_that_could_not_be_sent_are_dropped_on_recovery(bench, mail):
    for number in range(12):
        await bench.add(_id=number, notify=READER, cronSyntax="* * * * *")
    mail.stop()
    async with notifiers(bench) as fleet:
        for page in ("a", NOT_FOUND, NOT_FOUND, NOT_FOUND, NOT_FOUND):
            await check_all(bench, page)
            await fleet.settle()
        mail.start()
        await check_all(bench, "a")
        await fleet.work(HOUR, 5 * MINUTE)
    assert subjects(mail) == ["Pagebell: 12 tasks work again"]
    assert await bench.store.outbox.count("discarded") == 12


async def test_a_change_for_a_webhook_is_not_held_by_the_health_alerts_ahead_of_it(bench, site):
    await bench.store.outbox.add([health(bench, site.url(), task, 0, "recovered") for task in range(20)])
    async with notifiers(bench, texts=made_up_texts()) as fleet:
        await fleet.settle()
        assert site.requests() == []
        await bench.store.outbox.add([fresh(bench, site.url(), 3, 1)])
        await fleet.settle()
    assert [request.json()["type"] for request in site.requests()] == ["digest", "page.changed"]


async def test_an_alert_waits_for_the_digest_that_holds_an_earlier_one(bench, site):
    first, second = (fresh(bench, site.url(), 1, position) for position in range(2))
    await bench.store.outbox.add([replace(first, digest_at=bench.clock() + MINUTE), second])
    async with notifiers(bench, texts=made_up_texts()) as fleet:
        await fleet.work(MINUTE)
    assert [event["id"] for event in told(site)] == [first.id, second.id]


@pytest.mark.parametrize("seed", range(3))
async def test_any_mix_of_alerts_and_refusals_arrives_once_and_in_order(bench, site, seed):
    chance, answers, accepted = random.Random(seed), random.Random(-seed), []

    def answer(request):
        status = answers.choice([200, 200, 200, 200, 503, 401])
        body = request.json()
        accepted.extend(body.get("events", [body]) if status == 200 else [])
        return Response(status=status)

    site.handle("/", answer)
    changes = set()
    async with notifiers(bench, 2, made_up_texts()) as fleet:
        for position in range(8):
            for task in chance.sample(range(14), 9):
                name = chance.choice(["failing", "recovered", "changed", "digested"])
                alert = health(bench, site.url(), task, position, name)
                if name in ("changed", "digested"):
                    digest_at = bench.clock() + 5 * SECOND if name == "digested" else None
                    alert = replace(fresh(bench, site.url(), task, position), digest_at=digest_at)
                    changes.add(alert.id)
                await bench.store.outbox.add([alert])
            await fleet.work(chance.choice([0, 10, 40]) * SECOND, 10 * SECOND)
        while await bench.store.outbox.count("waiting"):
            assert bench.clock() - alert.event.at < HOUR
            await fleet.work(30 * SECOND, 30 * SECOND)
    ids = [event["id"] for event in accepted]
    assert len(ids) == len(set(ids)) and changes <= set(ids)
    for task in range(14):
        sequences = [event["sequence"] for event in accepted if event["task"]["id"] == str(task)]
        assert sequences == sorted(sequences)
