"""Rejected messages reach the store, and end the check that they belong to."""

import msgpack
from msgspec.structs import replace

from pagebell.operations.alerts.dead_letters import DeadLetterFilter, find_letters, retry_letter
from pagebell_core.bus.memory import MemoryBus
from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.topics import DEAD, RESULTS
from result_saver.service import run_saver
from tests.support.bench import KEY, working
from tests.support.waiting import eventually


async def test_a_poison_result_fails_its_check_and_retry_checks_again(bench):
    await bench.add()
    [check] = await bench.poll()
    result = bench.result(check, "a")
    unsound = replace(result, outcome=replace(result.outcome, text=b"junk")).pack()
    bus = MemoryBus()
    await bus.publish([BusMessage(RESULTS, body) for body in (unsound, unsound, b"\xc1", msgpack.packb([1]))])
    await bus.publish([BusMessage(DEAD, b"stray")])

    async def collected():
        return await bench.rows() and await bench.store.dead_letters.count() == 4

    async with working(lambda role_loop: run_saver(bench.store, bus, bench.settings, bench.clock, role_loop)):
        await eventually(collected)
    [letter] = await find_letters(bench.context, DeadLetterFilter(task_key=KEY))
    [row] = await bench.rows()
    assert (letter.kind, row.error_kind, letter.id in row.reason) == ("result", "dead_letter", True)
    await retry_letter(bench.context, bus, letter)
    assert (await bench.check("a")).verdict == "baseline"
    assert sorted(each.kind for each in await find_letters(bench.context, DeadLetterFilter())) == [
        "message",
        "result",
        "result",
    ]
