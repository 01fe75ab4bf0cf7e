"""What only a real broker can do, or do wrong."""

import asyncio
from contextlib import asynccontextmanager

import aio_pika
import pytest
from aio_pika.exceptions import ChannelNotFoundEntity

from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.rabbit import RabbitBus
from pagebell_core.bus.topics import DEAD, HEARTBEATS, RESULTS, check_topic
from pagebell_core.clock import system_clock
from pagebell_core.errors import UnavailableError
from pagebell_core.records.dead_letter import Rejection
from scripts.local_services import RabbitMQ
from tests.pagebell_core.bus.receiving import depth_reaches, drain, receive
from tests.pagebell_core.bus.relay import Relay
from tests.support.waiting import eventually

pytestmark = pytest.mark.services


@asynccontextmanager
async def connected(*arguments):
    bus = RabbitBus(*arguments)
    try:
        yield bus
    finally:
        await bus.close()


@pytest.fixture
async def rabbit(broker_url, prefix):
    async with connected(broker_url, prefix) as bus:
        yield bus


@pytest.fixture
async def relay(broker_url):
    way = Relay(broker_url)
    yield way
    await way.cut()


@pytest.fixture
async def relayed(relay, prefix):
    async with connected(relay.url, prefix) as bus:
        yield bus


def soon(body):
    return BusMessage(RESULTS, body, ready_at=system_clock() + 3000)


async def delete_queue(url, name):
    async with await aio_pika.connect(url) as connection:
        await (await connection.channel()).queue_delete(name)


async def has_exchange(url, name):
    async with await aio_pika.connect(url) as connection:
        try:
            return bool(await (await connection.channel()).get_exchange(name))
        except ChannelNotFoundEntity:
            return False


async def test_a_message_that_keeps_killing_its_consumer_dies_alone(rabbit):
    await rabbit.publish([BusMessage(RESULTS, body) for body in (b"deadly", b"a", b"b", b"c")])
    done, crashes = [], 0

    async def consume():
        nonlocal crashes
        async with rabbit.subscribe({RESULTS: 9}) as inbox:
            # At first the neighbours are prefetched too, and go down with it.
            await eventually(lambda: crashes >= 2 or len(inbox.waiting()) == 4)
            while len(done) < 3 or not await rabbit.depth(DEAD):
                for delivery in await inbox.take(1, 0.1):
                    if delivery.body == b"deadly" or crashes < 2:
                        crashes += 1
                        return False
                    done.append(delivery.body)
                    await delivery.ack()
        return True

    async with asyncio.timeout(60):
        await eventually(consume, 60)
    async with rabbit.subscribe({DEAD: 1}) as dead:
        rejection = Rejection.unpack(*await drain(dead, 1))
    assert sorted(done) == [b"a", b"b", b"c"]
    assert (rejection.queue, rejection.body, rejection.deliveries) == ("results", b"deadly", crashes)
    assert "died" in rejection.reason
    assert await rabbit.depth(DEAD) == 0


async def test_a_dead_letter_outlasts_any_number_of_restarts(rabbit):
    await rabbit.publish([BusMessage(RESULTS, b"bad")])
    async with rabbit.subscribe({RESULTS: 1}) as inbox:
        await (await receive(inbox, 1))[0].reject("unreadable")
    for _ in range(25):
        async with rabbit.subscribe({DEAD: 1}) as dead:
            [delivery] = await receive(dead, 1)
        assert Rejection.unpack(delivery.body).body == b"bad"


@pytest.mark.parametrize("delay", [0, 60_000])
async def test_a_publish_to_a_deleted_queue_is_not_confirmed(rabbit, broker_url, prefix, delay):
    batch = [BusMessage(RESULTS, b"x", ready_at=system_clock() + delay)]
    await rabbit.publish(batch)
    await delete_queue(broker_url, f"{prefix}.results")
    with pytest.raises(UnavailableError):
        await rabbit.publish(batch)
    await rabbit.publish([BusMessage(RESULTS, b"again")])
    assert await rabbit.depth(RESULTS) == 1


async def test_delayed_messages_reach_a_queue_that_its_subscriber_made_anew(rabbit, broker_url, prefix):
    async with rabbit.subscribe({RESULTS: 1}) as inbox, connected(broker_url, prefix) as other:
        await rabbit.publish([soon(b"before")])
        assert await drain(inbox, 1) == [b"before"]
        await delete_queue(broker_url, f"{prefix}.results")
        await other.publish([BusMessage(RESULTS, b"direct")])
        assert await drain(inbox, 1) == [b"direct"]
        await rabbit.publish([soon(b"after")])
        assert await drain(inbox, 1) == [b"after"]


async def test_a_broker_that_is_absent_at_first_is_waited_for(relay, relayed):
    async with relayed.subscribe({RESULTS: 1}) as inbox:
        with pytest.raises(UnavailableError, match="PAGEBELL_BROKER") as raised:
            await relayed.publish([BusMessage(RESULTS, b"lost")])
        assert ":guest@" not in str(raised.value)
        await relay.open()
        await relayed.publish([BusMessage(RESULTS, b"kept")])
        assert await drain(inbox, 1) == [b"kept"]


async def test_a_lost_connection_brings_the_message_in_hand_again(relay, relayed):
    await relay.open()
    await relayed.publish([BusMessage(RESULTS, b"held")])
    async with relayed.subscribe({RESULTS: 1}) as inbox:
        [delivery] = await receive(inbox, 1)
        await relay.cut()
        await delivery.ack()
        with pytest.raises(UnavailableError):
            await relayed.depth(RESULTS)
        await relay.open()
        assert await drain(inbox, 1) == [b"held"]
        await relayed.publish([BusMessage(RESULTS, b"next")])
        assert await drain(inbox, 1) == [b"next"]


async def test_a_broker_that_dies_during_the_handshake_is_an_outage(monkeypatch):
    connect = asyncio.open_connection

    async def connect_and_see_the_end(*arguments, **options):
        reader, writer = await connect(*arguments, **options)
        await reader.read()
        return reader, writer

    monkeypatch.setattr(asyncio, "open_connection", connect_and_see_the_end)
    async with await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0) as server:
        url = f"amqp://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        async with connected(url, "unused") as bus:
            with pytest.raises(UnavailableError, match="closed the connection during the handshake"):
                await bus.depth(RESULTS)


async def test_a_wrong_password_is_named_but_not_shown(broker_url):
    async with connected(f"amqp://nobody:hunter2@{broker_url.rpartition('@')[2]}", "unused") as bus:
        with pytest.raises(UnavailableError, match="ACCESS_REFUSED") as raised:
            await bus.has_epoch(1)
    assert "hunter2" not in str(raised.value)


async def test_auto_uses_the_plugin_where_there_is_one(plugin_broker):
    url, prefix = plugin_broker
    async with connected(url, prefix) as bus:
        await bus.publish([soon(b"x")])
        await depth_reaches(bus, RESULTS, 1)
    assert await has_exchange(url, f"{prefix}.delayed")
    assert not await has_exchange(url, f"{prefix}.delay.done")


async def test_asking_for_a_missing_plugin_says_what_to_do(broker_url, prefix):
    async with connected(broker_url, prefix, "plugin") as bus:
        with pytest.raises(UnavailableError, match="PAGEBELL_DELAY=ttl"):
            await bus.publish([BusMessage(RESULTS, b"x", ready_at=system_clock() + 60_000)])


@pytest.mark.slow
async def test_a_crash_keeps_messages_and_epochs_and_a_wipe_shows(tmp_path):
    with RabbitMQ(tmp_path) as broker:
        async with connected(broker.url, "pagebell") as bus:
            await bus.set_epoch(1)
            await bus.publish([BusMessage(RESULTS, b"direct"), soon(b"delayed")])
            broker.kill()
            await asyncio.to_thread(broker.start)
            async with bus.subscribe({RESULTS: 9}) as inbox:
                assert await drain(inbox, 2) == [b"direct", b"delayed"]
                assert await bus.has_epoch(1)
                broker.wipe()
                await asyncio.to_thread(broker.start)
                assert not await bus.has_epoch(1)
                await bus.publish([soon(b"anew")])
                assert await drain(inbox, 1) == [b"anew"]


async def test_processes_that_create_a_queue_at_the_same_moment_can_all_publish_to_it(broker_url, prefix):
    buses = [RabbitBus(broker_url, prefix) for _ in range(8)]
    try:
        for topic in (HEARTBEATS, RESULTS, check_topic(False)):
            await asyncio.gather(*(bus.publish([BusMessage(topic, b"first")]) for bus in buses))
        await depth_reaches(buses[0], RESULTS, len(buses))
    finally:
        for bus in buses:
            await bus.close()
