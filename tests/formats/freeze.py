"""Usage: python -m tests.formats.freeze tests/formats/N

Writes today's formats to a new folder, which every later version is then tested against.
"""

import asyncio
import json
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from aio_pika import Channel
from msgspec.structs import replace

from pagebell.adapters import open_bus
from pagebell_core.bus.port import BusMessage
from pagebell_core.bus.topics import DEAD, HEARTBEATS, MAX_BUNDLE, RESULTS, check_topic
from pagebell_core.clock import MINUTE, system_clock
from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.settings import Settings
from pagebell_core.store.mongo import open_mongo
from pagebell_core.store.sqlite import open_sqlite
from scripts.local_services import MongoDB, RabbitMQ, running
from tests.formats import dumps
from tests.formats.scenario import EDITIONS, MAILED, REJECTION, fill, result_of
from tests.pagebell.files.moving import archive_of
from tests.support.bench import HOOK, Bench
from tests.support.waiting import eventually

HEARTBEAT = Heartbeat(
    id="h", role="worker", host="one", pid=7, lease=30_000, name="east", browser=True, slots=4, holding=("c",)
)


async def freeze(folder, mongo_url, broker_url, prefix):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pagebell.sqlite")
        messages = await _filled(await open_sqlite(path), folder / "sqlite")
        dumps.dump_sqlite(path, folder / "sqlite.db.gz")
    await _filled(await open_mongo(mongo_url), folder / "mongodb")
    dumps.dump_mongo(mongo_url, folder / "mongodb.json.gz")
    broker = await _published(messages, broker_url, prefix)
    (folder / "rabbitmq.json").write_text(json.dumps(broker, indent=1).replace(prefix, "PREFIX") + "\n")


async def _filled(store, stem):
    """Writes the store's archive and what a user of it knows. Returns the messages that are under way."""
    bench = Bench(store, operator=HOOK)
    secret, checks = await fill(bench)
    stem.with_suffix(".pagebell").write_bytes(await archive_of(bench))
    stem.with_suffix(".known.json").write_text(json.dumps({"token": secret, "now": bench.clock.now}) + "\n")
    await store.close()
    results = [result_of(bench, checks[name], EDITIONS[-1] + 1) for name in (MAILED, "failing")]
    return [
        *(BusMessage(check_topic(False), each.pack(), bundle=MAX_BUNDLE) for each in checks.values()),
        BusMessage(check_topic(True, "east"), checks["members"].pack(), "high"),
        *(BusMessage(RESULTS, result.pack()) for result in results),
        BusMessage(HEARTBEATS, HEARTBEAT.pack()),
    ]


async def _published(messages, url, prefix):
    with _declarations() as declared:
        async with open_bus(Settings(broker=url, prefix=prefix, delay="ttl")) as bus:
            await bus.publish([BusMessage(check_topic(False), b"", "low", system_clock() + 20 * MINUTE)])
            dead = await _rejected(bus)
            await bus.publish(messages)
    messages = [*messages, dead]
    queues = dict.fromkeys(f"{prefix}.{each.topic.queue(each.priority)}" for each in messages)
    return declared | {
        "messages": await dumps.dump_queues(url, queues),
        "topicsByBody": {dumps.as_text(each.body): each.topic.name for each in messages},
    }


async def _rejected(bus):
    """Leaves a message on the dead queue. Returns it as a subscriber gets it."""
    await bus.publish([BusMessage(RESULTS, REJECTION.body)])
    async with bus.subscribe({RESULTS: 1}) as inbox:
        [delivery] = await eventually(inbox.waiting)
        await delivery.reject(REJECTION.reason)
    return BusMessage(DEAD, replace(REJECTION, deliveries=1).pack())


@contextmanager
def _declarations():
    """A broker refuses to declare a queue again with other arguments, so they are part of the format."""
    declared = {"exchanges": {}, "queues": {}}
    declare_exchange, declare_queue = Channel.declare_exchange, Channel.declare_queue

    def exchange(channel, name, type="direct", **options):  # noqa: A002
        if not options.get("passive"):
            declared["exchanges"][name] = {"type": type, **options}
        return declare_exchange(channel, name, type, **options)

    def queue(channel, name, **options):
        if not options.get("passive"):
            declared["queues"][name] = options
        return declare_queue(channel, name, **options)

    with patch.multiple(Channel, declare_exchange=exchange, declare_queue=queue):
        yield declared


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        mongo, rabbit = MongoDB(Path(data, "mongodb")), RabbitMQ(Path(data, "rabbitmq"))
        with running(mongo, rabbit):
            asyncio.run(freeze(Path(sys.argv[1]), f"{mongo.url}/frozen", rabbit.url, "frozen-prefix"))
