"""Store users in the collection `user`, which other programs write to as well, and store their tokens."""

from collections.abc import AsyncGenerator, Collection, Sequence
from typing import get_args

from pymongo import InsertOne
from pymongo.collation import Collation
from pymongo.errors import DuplicateKeyError

from pagebell_core.records.user import EmailTakenError, Role, Token, TokenKind, User
from pagebell_core.store.mongo.database import (
    Table,
    first,
    guarded,
    in_batches,
    to_id,
    to_key,
    without_journal,
    write_ignoring_duplicates,
)
from pagebell_core.store.mongo.foreign import ForeignReader
from pagebell_core.store.ports import Users
from pagebell_core.task.documents import UNDECODABLE, Fields

PASSWORD = "pagebellPasswordHash"
"""With this name, another program's own password field neither makes an account nor is overwritten."""
IS_ACCOUNT = {PASSWORD: {"$exists": True}}
ANY_CASE = Collation("en", strength=2)
_USER_FIELDS = {"email": 1, "role": 1, PASSWORD: 1}


class MongoUsers(Users):
    def __init__(self, table: Table) -> None:
        self.table = table
        self._reader = ForeignReader(table)

    async def load(self, keys: Collection[str]) -> dict[str, User]:
        return {user.key: user for user in await self._users({"_id": {"$in": [to_id(key) for key in keys]}})}

    async def by_email(self, email: str) -> User | None:
        found = await self._users({"email": email, **IS_ACCOUNT}, ANY_CASE)
        return next((user for user in found if user.is_account), None)

    async def with_email(self, email: str) -> list[User]:
        return await self._users({"email": email}, ANY_CASE)

    @guarded
    async def any_account(self) -> bool:
        return await self.table.count_documents(IS_ACCOUNT, limit=1, hint="account") > 0

    @guarded
    async def save(self, user: User) -> None:
        values = {"email": user.email, "role": user.role, PASSWORD: user.password_hash}
        change = {
            "$set": {name: value for name, value in values.items() if value},
            "$unset": {} if user.is_account else {PASSWORD: ""},
        }
        try:
            await self.table.update_one({"_id": to_id(user.key)}, change, upsert=True)
        except DuplicateKeyError:
            raise EmailTakenError(user.email) from None

    @guarded
    async def delete(self, key: str) -> None:
        await self.table.delete_one({"_id": to_id(key)})

    def stream(self, batch: int) -> AsyncGenerator[list[User], None]:
        return self._reader.stream(_USER_FIELDS, batch, _user)

    @guarded
    async def _users(self, query: Fields, collation: Collation | None = None) -> list[User]:
        return [_user(fields) for fields in await self._reader.find(query, _USER_FIELDS, collation=collation)]


def _user(fields: Fields) -> User:
    if UNDECODABLE in fields:  # Without a role, the user's tasks would count as the operator's own.
        return User(key=to_key(fields["_id"]), email="", role="member")
    email, role, password_hash = (fields.get(name) for name in _USER_FIELDS)
    return User(
        key=to_key(fields["_id"]),
        email=email if isinstance(email, str) else "",
        role=role if role in get_args(Role) else None,
        password_hash=password_hash if isinstance(password_hash, str) else None,
    )


class MongoTokens:
    def __init__(self, table: Table) -> None:
        self.table = table

    @guarded
    async def add(self, tokens: Sequence[Token]) -> None:
        writes = [InsertOne({"_id": token.hash, **token.to_fields()}) for token in tokens]
        await write_ignoring_duplicates(self.table, writes)

    @guarded
    async def get(self, token_hash: str) -> Token | None:
        found = await self.table.find_one({"_id": token_hash})
        return Token.from_fields(found) if found else None

    @guarded
    async def touch(self, token_hash: str, used_at: int, expires_at: int | None) -> None:
        change = {"$set": {"usedAt": used_at, "expiresAt": expires_at}}
        await without_journal(self.table).update_one({"_id": token_hash}, change)

    @guarded
    async def of_user(self, user_key: str, kind: TokenKind | None = None) -> list[Token]:
        found = await first(self.table, _of_user(user_key, kind), ("createdAt", 1), None)
        return [Token.from_fields(fields) for fields in found]

    @guarded
    async def delete(self, hashes: Collection[str]) -> None:
        await self.table.delete_many({"_id": {"$in": list(hashes)}})

    @guarded
    async def delete_of_user(self, user_key: str, kind: TokenKind | None = None) -> None:
        await self.table.delete_many(_of_user(user_key, kind))

    @guarded
    async def delete_expired(self, now: int) -> None:
        await self.table.delete_many({"expiresAt": {"$lte": now}})

    def stream(self, batch: int) -> AsyncGenerator[list[Token], None]:
        return in_batches(self.table.find(sort=[("_id", 1)]), batch, Token.from_fields)


def _of_user(user_key: str, kind: TokenKind | None) -> Fields:
    return {"userKey": user_key, **({"kind": kind} if kind else {})}
