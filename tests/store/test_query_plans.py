"""The queries that run all the time read an index, however much is stored."""

import re

from pagebell_core.models.alert import OutboxEntry
from pagebell_core.store.ports import Blob
from pagebell_core.store.sqlite import open_sqlite
from tests.support.records import NOW, alert, document, pending, row, state

MANY = 300


async def fill(store):
    keys = [f"i:{i}" for i in range(MANY)]
    alerts = [alert(i, key) for i, key in enumerate(keys)]
    await store.tasks.insert([document(i, nextExecuteTime=NOW + 1 + i) for i in range(MANY)])
    await store.states.save([state(key, next_time=NOW + i) for i, key in enumerate(keys)])
    await store.states.save([state(f"s:{i}", pending=pending(NOW + i, lane="a")) for i in range(MANY)])
    await store.history.add([row(i) for i in range(MANY)])
    await store.blobs.put([Blob(key, "hash", b"") for key in keys], NOW)
    await store.outbox.add(alerts)
    await store.outbox.save([OutboxEntry(alert=sent, status="sent") for sent in alerts[3:]])


def hot_queries(store):
    return {
        "tasks.load": lambda: store.tasks.load(["i:1"]),
        "tasks.named": lambda: store.tasks.named("Jobs", 5),
        "tasks.starting_with": lambda: store.tasks.starting_with("ab", 5),
        "tasks.touched": lambda: store.tasks.touched(NOW, "east", 5),
        "states.load": lambda: store.states.load(["i:1"]),
        "states.due": lambda: store.states.due(NOW, NOW + MANY, "east", 5),
        "states.lanes": store.states.lanes,
        "states.in_lane": lambda: store.states.in_lane("a", NOW + MANY, 5),
        "history.after": lambda: store.history.after("i:1", 100, 5),
        "history.latest": lambda: store.history.latest("i:1", 5),
        "blobs.get": lambda: store.blobs.get("i:1", "hash"),
        "blobs.delete_except": lambda: store.blobs.delete_except("i:1", ["hash"], NOW),
        "outbox.due": lambda: store.outbox.due(NOW, 5, ["target"]),
        "outbox.heads": lambda: store.outbox.heads([alert().thread]),
        "outbox.of_task": lambda: store.outbox.of_task("i:1", limit=5),
    }


async def test_sqlite_neither_scans_a_table_nor_sorts(tmp_path):
    store = await open_sqlite(tmp_path / "store")
    database, statements, wasteful = store.tasks.database, [], {}
    await fill(store)
    await database.read(lambda connection: connection.set_trace_callback(statements.append))
    for name, query in hot_queries(store).items():
        statements.clear()
        await query()
        [statement] = [text for text in statements if re.match(r"\s*(SELECT|DELETE)", text)]
        for *_, step in await database.rows(f"EXPLAIN QUERY PLAN {statement}"):
            if re.search(r"^SCAN (task|state|history|blob|outbox)\b|TEMP B-TREE", step):
                wasteful[name] = step
    await store.close()
    assert wasteful == {}


async def test_mongo_examines_little_more_than_it_returns(mongo_store, foreign):
    await fill(mongo_store)
    foreign.command("profile", 2)
    profile, seen, wasteful = foreign["system.profile"], 0, {}
    for name, query in hot_queries(mongo_store).items():
        await query()
        operations = list(profile.find({"appName": "pagebell", "planSummary": {"$exists": True}}))[seen:]
        seen += len(operations)
        assert operations, name
        for operation in operations:
            if max(operation["keysExamined"], operation["docsExamined"]) > 15:
                wasteful[name] = operation["planSummary"]
    assert wasteful == {}
