"""The queries that run all the time read an index, however much is stored."""

import re
from functools import partial

from bson import Int64

from pagebell_core.records.alert import OutboxEntry
from pagebell_core.records.listing_keys import ListingKeys
from pagebell_core.records.site import Site
from pagebell_core.records.user import User
from pagebell_core.store.ports import Blob, ScheduleAnnotation
from pagebell_core.store.sqlite import open_sqlite
from tests.support.records import NOW, URL, alert, document, pending, row, state

MANY = 300


def listed_as(i):
    """The oldest few tasks have the rare values, so that only an index finds them quickly."""
    rare = i < 3
    return {
        "userId": int(rare),
        "tags": ["rare" if rare else "common"],
        "paused": rare,
        "pageURL": f"{URL}{i}",
    }


async def fill(store):
    keys = [f"i:{i}" for i in range(MANY)]
    alerts = [alert(i, key) for i, key in enumerate(keys)]
    documents = [document(i, nextExecuteTime=NOW + 1 + i, **listed_as(i)) for i in range(MANY)]
    await store.tasks.insert(documents)
    await store.states.save(
        [
            state(key, next_time=NOW + i, listing_keys=ListingKeys.of(documents[i]))
            for i, key in enumerate(keys)
        ]
    )
    await store.history.add([row(-1, key, verdict="changed") for key in keys])
    await store.states.save([state(f"s:{i}", pending=pending(NOW + i, queue="a")) for i in range(MANY)])
    await store.history.add([row(i) for i in range(MANY)])
    await store.blobs.put([Blob(key, "hash", b"") for key in keys], NOW)
    await store.sites.save([Site(id=f"site{i}") for i in range(MANY)])
    for key in keys[:30]:
        await store.users.save(User(key=key, email=f"{key[2:]}@example.com"))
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
        "states.published_queues": store.states.published_queues,
        "states.waiting_in": lambda: store.states.waiting_in("a", NOW + MANY, 5),
        "history.after": lambda: store.history.after("i:1", 100, 5),
        "history.latest": lambda: store.history.latest("i:1", 5),
        "blobs.get": lambda: store.blobs.get("i:1", "hash"),
        "blobs.delete_except": lambda: store.blobs.delete_except("i:1", ["hash"], NOW),
        "outbox.due": lambda: store.outbox.due(NOW, 5, ["target"]),
        "outbox.heads": lambda: store.outbox.heads([alert().thread]),
        "outbox.of_task": lambda: store.outbox.of_task("i:1", limit=5),
        "tasks.watching": lambda: store.tasks.watching(f"{URL}200", None, "i:0"),
        "history.before": lambda: store.history.before("i:1", 200, 5),
        "history.before, by verdict": lambda: store.history.before("i:1", 200, 5, "changed"),
        "history.finishes": lambda: store.history.finishes(0, 5),
        "listings.change_rows": lambda: store.listings.change_rows([row(-1, verdict="changed").place]),
        "listings.alerts of a task": lambda: store.listings.alerts(None, "i:1", "sent", None, 5),
        **role_queries(store),
        **listing_queries(store.listings),
    }


def role_queries(store):
    """What else the scheduler, the saver and the notifier do for each batch, or again and again."""
    stale, sent = state("i:1", version=1), OutboxEntry(alert=alert(), version=1)
    moved = [ScheduleAnnotation(document(i, nextExecuteTime=Int64(NOW)), NOW + 1, None) for i in (1, 2)]
    return {
        "tasks.followers": lambda: store.tasks.followers(["i:1"]),
        "tasks.annotate": lambda: store.tasks.annotate(moved),
        "tasks.annotate, an error": lambda: store.tasks.annotate(
            [ScheduleAnnotation(document(1), NOW, "wrong")]
        ),
        "states.save": lambda: store.states.save([stale]),
        "states.count_ready": lambda: store.states.count_ready(NOW + 3),
        "states.delete": lambda: store.states.delete("i:0"),
        "history.blob_references": lambda: store.history.blob_references("i:2"),
        "history.delete": lambda: store.history.delete("i:1", [299]),
        "history.delete_finished": lambda: store.history.delete_finished("unchanged", 130, 3),
        "history.count_verdicts": lambda: store.history.count_verdicts(MANY + 120),
        "blobs.put": lambda: store.blobs.put([Blob("i:1", "hash", b"")], NOW),
        "blobs.load": lambda: store.blobs.load([("i:1", "hash")], 100),
        "outbox.load": lambda: store.outbox.load([alert().id]),
        "outbox.save": lambda: store.outbox.save([sent]),
        "outbox.waiting": lambda: store.outbox.waiting("target", 5),
        "outbox.count": lambda: store.outbox.count("waiting"),
        "outbox.of_task, unsent": lambda: store.outbox.of_task("i:1", unsent=True),
        "outbox.delete_finished": lambda: store.outbox.delete_finished(0),
        "listings.reassign": lambda: store.listings.reassign({"i:4": "i:0"}),
        "users.emails": lambda: store.users.emails(["i:1"]),
        "users.restricted": lambda: store.users.restricted(["i:1"]),
        "sites.load": lambda: store.sites.load(["site1"]),
        "sites.save": lambda: store.sites.save([Site(id="site1", version=1)]),
    }


def listing_queries(listings):
    queries = []
    for owner in (None, "i:0", "i:1"):
        queries += [partial(listings.tags, owner, 5), partial(listings.changes, owner, None, 5)]
        queries += [partial(listings.alerts, owner, None, status, None, 5) for status in ("sent", "waiting")]
        for tag in (None, "rare", "common"):
            queries += [
                partial(listings.tasks, owner, tag, None, 5),
                partial(listings.count_tasks, owner, tag, 5),
            ]
            for status in ("new", "paused", "failing"):
                queries.append(partial(listings.with_status, owner, tag, status, None, 5))
                queries.append(partial(listings.count_with_status, owner, tag, status, 5))
    return {f"{query.func.__name__}{query.args}": query for query in queries}


async def test_sqlite_neither_scans_a_table_nor_sorts(tmp_path):
    store = await open_sqlite(tmp_path / "store")
    database, statements, wasteful = store.tasks.database, [], {}
    await fill(store)
    for on_connection in (database.read, database.write):
        await on_connection(lambda connection: connection.set_trace_callback(statements.append))
    for name, query in hot_queries(store).items():
        statements.clear()
        await query()
        made = [text for text in statements if re.match(r"\s*(SELECT|INSERT|UPDATE|DELETE|WITH)", text)]
        assert made, name
        for statement in made:
            for *_, step in await database.rows(f"EXPLAIN QUERY PLAN {statement}"):
                if re.search(r"^SCAN (task|state|history|blob|outbox|listing|user|site)\b|TEMP B-TREE", step):
                    wasteful[name] = step
    await store.close()
    assert wasteful == {}


async def test_sqlite_works_no_harder_for_a_listing_than_its_page_needs(tmp_path):
    """A plan can name an index and still read all of it, so this counts the steps of SQLite's machine."""
    store = await open_sqlite(tmp_path / "store")
    steps, wasteful = [], {}
    await fill(store)
    await store.tasks.database.read(lambda db: db.set_progress_handler(lambda: steps.append(1), 1))
    for name, query in listing_queries(store.listings).items():
        steps.clear()
        await query()
        if not 0 < len(steps) < MANY:
            wasteful[name] = len(steps)
    await store.close()
    assert wasteful == {}


async def test_mongo_reaches_a_late_page_at_once(mongo_store, foreign):
    await fill(mongo_store)
    listings = mongo_store.listings
    queries = [
        partial(listings.tasks, "i:0", "common"),
        partial(listings.with_status, None, None, "new"),
        partial(listings.changes, "i:0"),
    ]
    late = [(await query(None, 200))[-1].position for query in queries]
    foreign.command("profile", 2)
    for query, position in zip(queries, late, strict=True):
        assert len(await query(position, 5)) == 5
    examined = [each["keysExamined"] for each in foreign["system.profile"].find({"nreturned": {"$gte": 5}})]
    assert len(examined) == 3
    assert max(examined) < 10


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
