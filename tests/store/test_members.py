"""The contract of `Members` and `Users`."""

import sqlite3
from contextlib import closing

from pagebell_core.store.sqlite import open_sqlite
from tests.support.records import heartbeat


async def test_the_latest_beat_of_a_member_stands_until_it_is_forgotten(store):
    latest = heartbeat("one", at=3, holding=("check",), reached={"checks.any.medium": 5})
    await store.members.put([heartbeat("one", at=1, browser=True), heartbeat("two")])
    await store.members.put([heartbeat("one", at=2), latest])
    assert sorted(await store.members.all(), key=lambda beat: beat.id) == [latest, heartbeat("two")]
    await store.members.forget(["two", "absent"])
    assert await store.members.all() == [latest]


async def test_sqlite_gives_the_addresses_of_users_who_have_one(tmp_path):
    store = await open_sqlite(tmp_path / "store")
    with closing(sqlite3.connect(tmp_path / "store")) as connection, connection:
        connection.execute("INSERT INTO user (key, email) VALUES ('i:1', 'a@example.com'), ('i:2', NULL)")
    emails = await store.users.emails(["i:1", "i:2", "s:1"])
    await store.close()
    assert emails == {"i:1": "a@example.com"}


async def test_mongo_gives_the_addresses_of_users_who_have_one(mongo_store, foreign):
    foreign.user.insert_many([{"_id": 1, "email": "a@example.com"}, {"_id": 2}, {"_id": 3, "email": [5]}])
    assert await mongo_store.users.emails(["i:1", "i:2", "i:3", "s:1"]) == {"i:1": "a@example.com"}
