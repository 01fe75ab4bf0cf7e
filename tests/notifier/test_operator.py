"""What the operator hears."""

from msgspec.structs import replace

from notifier.operator_alerts import QUIET, OperatorAlerts
from pagebell_core.clock import HOUR, MINUTE
from pagebell_core.ids import key_of
from pagebell_core.records.alert import OPERATOR
from pagebell_core.records.dead_letter import DeadLetter, Rejection
from pagebell_core.records.heartbeat import ROLES, Heartbeat
from tests.support.bench import HOOK, Bench


async def told(bench, notifiers, wait, alive=ROLES):
    bench.clock.advance(wait)
    beats = [replace(Heartbeat.of_this_process(role, 1), at=bench.clock()) for role in alive]
    await bench.store.heartbeats.put(beats)
    for operator_alerts in notifiers:
        await operator_alerts.poll()
    return [alert.event.reason for alert in await bench.alerts(OPERATOR.key)]


async def test_a_silent_role_is_reported_once_and_so_is_its_return(store):
    bench = Bench(store, operator=HOOK)
    notifiers = [OperatorAlerts(store, bench.settings, bench.clock) for _ in range(2)]
    without_saver = ("scheduler", "worker", "notifier")
    assert await told(bench, notifiers, 0, without_saver) == []
    for _ in range(2):
        assert await told(bench, notifiers, HOUR, without_saver) == ["no saver is running"]
    assert await told(bench, notifiers, MINUTE) == ["no saver is running", "every role is running again"]


async def test_dead_letters_are_reported_in_batches_and_a_dead_report_is_no_news(store):
    async def die(*names):
        rejection = Rejection(queue="results", body=b"", reason="junk")
        letters = [DeadLetter(id=n, kind="result", rejection=rejection, at=bench.clock() + 1) for n in names]
        await store.dead_letters.save(letters)

    bench = Bench(store, operator=HOOK)
    notifiers = [OperatorAlerts(store, bench.settings, bench.clock)]
    await die(key_of(1))
    assert len(await told(bench, notifiers, MINUTE)) == 1
    await die("b", "c")
    assert len(await told(bench, notifiers, MINUTE)) == 1
    assert (await told(bench, notifiers, QUIET))[1].startswith("2 new dead letters")
    entries = await store.outbox.of_task(OPERATOR.key)
    await store.outbox.save([replace(entry, status="dead", due_at=bench.clock() + 1) for entry in entries])
    assert len(await told(bench, notifiers, QUIET)) == 2
