"""Login sessions and API tokens. The store holds only the hashes of their secrets."""

import secrets

from pagebell.operations.context import Context
from pagebell_content.hashing import sha256
from pagebell_core.clock import DAY, MINUTE, to_iso
from pagebell_core.errors import InvalidInputError, NotFoundError
from pagebell_core.records.user import Token, TokenKind, User

API_PREFIX = "pb_"
MAX_TOKENS = 50
"""The most tokens of each kind that one user may have."""
MAX_NAME = 80
SESSION_IDLE = 30 * DAY
SESSION_LIFE = 90 * DAY


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def token_id(token: Token) -> str:
    return token.hash[:12]


def token_fields(token: Token) -> dict[str, object]:
    """Return a token as JSON output shows it."""
    return {
        "id": token_id(token),
        "name": token.name,
        "readOnly": token.read_only,
        "createdTime": to_iso(token.created_at),
        "usedTime": to_iso(token.used_at) if token.used_at else None,
    }


def _hash(secret: str) -> str:
    """Hash a secret. It has 256 random bits, so a slow hash would add nothing."""
    return sha256(secret.encode(errors="replace"))


async def holder_of(context: Context, secret: str, kind: TokenKind) -> tuple[User, Token] | None:
    """Return a secret's user and token. The user is read each time, so a new role holds at once."""
    store, now = context.store, context.clock()
    token = await store.tokens.get(_hash(secret))
    if token is None or token.kind != kind or (token.expires_at is not None and token.expires_at <= now):
        return None
    user = (await store.users.load([token.user_key])).get(token.user_key)
    if user is None or not user.is_account:
        return None
    if now - (token.used_at or 0) >= MINUTE:
        renewed = min(now + SESSION_IDLE, token.created_at + SESSION_LIFE)
        await store.tokens.touch(token.hash, now, renewed if kind == "session" else token.expires_at)
    return user, token


async def start_session(context: Context, user: User) -> str:
    """Return a new session's secret. Pass the user as it was read when the password was checked."""
    store, now, secret = context.store, context.clock(), new_secret()
    session = Token(
        hash=_hash(secret),
        user_key=user.key,
        kind="session",
        created_at=now,
        used_at=now,
        expires_at=now + SESSION_IDLE,
    )
    await store.tokens.delete_expired(now)
    others = await store.tokens.of_user(user.key, "session")
    await store.tokens.add([session])
    await store.tokens.delete([old.hash for old in others[: 1 - MAX_TOKENS]])
    # A password that was changed while we checked the old one has ended every session but this.
    current = (await store.users.load([user.key])).get(user.key)
    if current is None or current.password_hash != user.password_hash:
        await end_session(context, secret)
    return secret


async def end_session(context: Context, secret: str) -> None:
    await context.store.tokens.delete([_hash(secret)])


async def create_token(context: Context, user: User, name: str, read_only: bool = False) -> tuple[Token, str]:
    """Return a new API token and its secret, which cannot be read again."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InvalidInputError(
            f"a token needs a name of up to {MAX_NAME} characters that says its use", "name"
        )
    if len(await list_tokens(context, user)) >= MAX_TOKENS:
        raise InvalidInputError(f"an account holds at most {MAX_TOKENS} tokens; revoke one first")
    secret = API_PREFIX + new_secret()
    token = Token(
        hash=_hash(secret),
        user_key=user.key,
        kind="api",
        name=name,
        read_only=read_only,
        created_at=context.clock(),
    )
    await context.store.tokens.add([token])
    return token, secret


async def list_tokens(context: Context, user: User) -> list[Token]:
    if user.key != context.actor.user_key:
        context.actor.require_admin("manage another user's tokens")
    return await context.store.tokens.of_user(user.key, "api")


async def revoke_token(context: Context, user: User, reference: str) -> Token:
    """Delete the token with this id or, failing that, with this name."""
    tokens = await list_tokens(context, user)
    found = [each for each in tokens if token_id(each) == reference]
    found = found or [each for each in tokens if each.name == reference]
    if not found:
        raise NotFoundError(f"{user.email} has no token {reference!r}")
    if len(found) > 1:
        raise InvalidInputError(f"{reference!r} is ambiguous; use one of {', '.join(map(token_id, found))}")
    await context.store.tokens.delete([found[0].hash])
    return found[0]
