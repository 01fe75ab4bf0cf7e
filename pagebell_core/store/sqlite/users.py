"""Store users and their tokens in SQLite."""

from collections.abc import AsyncGenerator, Collection, Sequence
from sqlite3 import IntegrityError

from pagebell_core.records.user import EmailTakenError, Token, TokenKind, User
from pagebell_core.store.ports import Users
from pagebell_core.store.sqlite.database import ANY_OF, Database, listed

_SAVE = """INSERT INTO user (key, email, role, password_hash, login) VALUES (?, nullif(?, ''), ?, ?, ?)
           ON CONFLICT (key) DO UPDATE SET email = excluded.email, role = excluded.role,
           password_hash = excluded.password_hash, login = excluded.login"""
_OF_USER = "user_key = ? AND kind = coalesce(?, kind)"


class SqliteUsers(Users):
    def __init__(self, database: Database) -> None:
        self.database = database

    async def load(self, keys: Collection[str]) -> dict[str, User]:
        return {user.key: user for user in await self._users(f"key {ANY_OF}", listed(keys))}

    async def by_email(self, email: str) -> User | None:
        return next(iter(await self._users("login = ?", email.lower())), None)

    async def with_email(self, email: str) -> list[User]:
        return await self._users("fold(email) = fold(?)", email)

    async def any_account(self) -> bool:
        return bool(await self.database.rows("SELECT 1 FROM user WHERE login IS NOT NULL LIMIT 1"))

    async def save(self, user: User) -> None:
        login = user.email.lower() if user.is_account else None
        try:
            await self.database.execute(_SAVE, user.key, user.email, user.role, user.password_hash, login)
        except IntegrityError:
            raise EmailTakenError(user.email) from None

    async def delete(self, key: str) -> None:
        await self.database.execute("DELETE FROM user WHERE key = ?", key)

    async def stream(self, batch: int) -> AsyncGenerator[list[User], None]:
        after = ""
        while users := await self._users("key > ? ORDER BY key LIMIT ?", after, batch):
            after = users[-1].key
            yield users

    async def _users(self, condition: str, *parameters: object) -> list[User]:
        query = f"SELECT key, email, role, password_hash FROM user WHERE {condition}"
        return [
            User(key=key, email=email or "", role=role, password_hash=password_hash)
            for key, email, role, password_hash in await self.database.rows(query, *parameters)
        ]


class SqliteTokens:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def add(self, tokens: Sequence[Token]) -> None:
        await self.database.execute_each(
            "INSERT OR IGNORE INTO token (hash, user_key, kind, expires_at, body) VALUES (?, ?, ?, ?, ?)",
            [(each.hash, each.user_key, each.kind, each.expires_at, each.to_json()) for each in tokens],
        )

    async def get(self, token_hash: str) -> Token | None:
        return next(iter(await self._tokens("hash = ?", token_hash)), None)

    async def touch(self, token_hash: str, used_at: int, expires_at: int | None) -> None:
        statement = """UPDATE token SET body = json_set(body, '$.usedAt', :used, '$.expiresAt', :expires),
                       expires_at = :expires WHERE hash = :hash"""
        values: dict[str, object] = {"used": used_at, "expires": expires_at, "hash": token_hash}
        await self.database.execute_each(statement, [values], durable=False)

    async def of_user(self, user_key: str, kind: TokenKind | None = None) -> list[Token]:
        return sorted(await self._tokens(_OF_USER, user_key, kind), key=lambda token: token.created_at)

    async def delete(self, hashes: Collection[str]) -> None:
        await self.database.execute(f"DELETE FROM token WHERE hash {ANY_OF}", listed(hashes))

    async def delete_of_user(self, user_key: str, kind: TokenKind | None = None) -> None:
        await self.database.execute(f"DELETE FROM token WHERE {_OF_USER}", user_key, kind)

    async def delete_expired(self, now: int) -> None:
        await self.database.execute("DELETE FROM token WHERE expires_at <= ?", now)

    async def stream(self, batch: int) -> AsyncGenerator[list[Token], None]:
        after = ""
        while tokens := await self._tokens("hash > ? ORDER BY hash LIMIT ?", after, batch):
            after = tokens[-1].hash
            yield tokens

    async def _tokens(self, condition: str, *parameters: object) -> list[Token]:
        bodies = await self.database.column(f"SELECT body FROM token WHERE {condition}", *parameters)
        return [Token.from_json(body) for body in bodies]
