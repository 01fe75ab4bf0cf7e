"""The contract of `Users` and `Tokens`."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from bson import ObjectId
from msgspec.structs import replace

from pagebell_core.records.user import EmailTakenError, Token, User
from pagebell_core.store.sqlite import open_sqlite

ANN = User(key="i:1", email="Änn@Example.com", role="admin", password_hash="hash")


def token(name, **fields):
    return Token(hash=name, **{"user_key": "i:1", "kind": "api", "created_at": 1, **fields})


async def test_an_account_is_found_by_key_and_by_address_in_any_case(store):
    assert not await store.users.any_account()
    await store.users.save(ANN)
    assert await store.users.any_account()
    assert await store.users.load(["i:1", "s:1"]) == {"i:1": ANN}
    assert await store.users.by_email("äNN@example.COM") == ANN
    assert await store.users.by_email("ann@example.com") is None
    await store.users.delete(ANN.key)
    assert await store.users.load(["i:1"]) == {}


async def test_a_user_without_a_password_is_no_account_and_may_share_an_address(store):
    plain = replace(ANN, password_hash=None)
    await store.users.save(ANN)
    await store.users.save(plain)
    await store.users.save(other := replace(plain, key="s:1"))
    assert not await store.users.any_account()
    assert await store.users.by_email(ANN.email) is None
    assert await store.users.with_email(ANN.email.upper()) == [plain, other]
    assert [batch async for batch in store.users.stream(1)] == [[plain], [other]]


async def test_of_rivals_for_one_address_one_gets_it(rivals):
    users = [replace(ANN, key=f"i:{i}", email=ANN.email.upper() if i % 2 else ANN.email) for i in range(4)]
    saves = [store.users.save(user) for store, user in zip(rivals, users, strict=True)]
    outcomes = await asyncio.gather(*saves, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes if outcome] == [EmailTakenError] * 3


async def test_an_account_cannot_take_the_address_of_another(store):
    await store.users.save(ANN)
    await store.users.save(bob := replace(ANN, key="i:2", email="bob@example.com"))
    with pytest.raises(EmailTakenError, match="there already"):
        await store.users.save(replace(bob, email=ANN.email))
    assert await store.users.load(["i:2"]) == {"i:2": bob}


async def test_members_and_accounts_without_a_role_are_restricted(store):
    kinds = [("admin", "hash"), ("member", "hash"), ("member", None), (None, "hash"), (None, None)]
    for i, (role, password) in enumerate(kinds):
        await store.users.save(User(key=f"i:{i}", email=f"{i}@a.test", role=role, password_hash=password))
    assert await store.users.restricted([f"i:{i}" for i in range(5)]) == {"i:1", "i:2", "i:3"}


async def test_what_another_program_keeps_with_a_user_survives(mongo_store, foreign):
    theirs = {"_id": ObjectId(), "email": "a@example.com", "passwordHash": "theirs", "plan": {"seats": 3}}
    foreign.user.insert_many([theirs, {"_id": 1.5, "email": [5], "role": ["editor"]}])
    [[user, odd]] = [batch async for batch in mongo_store.users.stream(5)]
    assert (user.is_account, odd.email, odd.role) == (False, "", None)
    await mongo_store.users.save(replace(user, role="member", password_hash="ours"))
    assert foreign.user.find_one({"_id": theirs["_id"]}).items() >= theirs.items()
    foreign.user.update_one({"_id": theirs["_id"]}, {"$set": {"email": "new@example.com"}})
    assert (await mongo_store.users.by_email("NEW@example.com")).key == user.key


async def test_tokens_are_listed_and_deleted_by_user_and_kind(store):
    api, session, other = token("b", created_at=2), token("a", kind="session"), token("c", user_key="s:1")
    await store.tokens.add([api, session, other, replace(api, name="again")])
    assert [batch async for batch in store.tokens.stream(2)] == [[session, api], [other]]
    assert await store.tokens.of_user("i:1") == [session, api]
    assert await store.tokens.of_user("i:1", "api") == [api]
    await store.tokens.delete_of_user("i:1", "session")
    assert await store.tokens.of_user("i:1") == [api]
    await store.tokens.delete_of_user("i:1")
    assert [await store.tokens.get(name) for name in "abc"] == [None, None, other]


async def test_use_prolongs_a_token_but_revives_none(store):
    await store.tokens.add([token("kept"), token("revoked"), *(token(n, expires_at=5) for n in "ab")])
    await store.tokens.delete(["revoked"])
    await store.tokens.touch("revoked", 4, None)
    await store.tokens.touch("kept", 4, None)
    await store.tokens.touch("a", 4, 9)
    await store.tokens.delete_expired(5)
    left = {each.hash: (each.used_at, each.expires_at) for each in await store.tokens.of_user("i:1")}
    assert left == {"kept": (4, None), "a": (4, 9)}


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
