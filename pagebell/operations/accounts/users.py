"""Add, change and remove accounts."""

import re
from typing import cast

from msgspec.structs import replace

from pagebell.operations.accounts.passwords import hash_password
from pagebell.operations.accounts.removal import stop_tasks
from pagebell.operations.context import Actor, Context
from pagebell_core.errors import ForbiddenError, InvalidInputError, NotFoundError
from pagebell_core.ids import Oid, key_of
from pagebell_core.records.user import OPERATOR_READER, EmailTakenError, Role, User

MAX_EMAIL = 254

_EMAIL = re.compile(r'[^\s@<>(),;:"\\]+@[^\s@<>(),;:"\\]+')


def actor_of(user: User) -> Actor:
    return Actor(user.key, user.email, user.is_admin)


async def list_accounts(context: Context) -> list[User]:
    context.actor.require_admin("see the accounts")
    found = [user async for users in context.store.users.stream(500) for user in users if user.is_account]
    return sorted(found, key=lambda user: user.email.lower())


async def account_at(context: Context, email: str) -> User | None:
    """Look up an account without checking rights, as a login must, which has no actor yet."""
    return await context.store.users.by_email(email.strip()) if _is_email(email.strip()) else None


async def find_account(context: Context, email: str) -> User:
    if email != context.actor.email:
        context.actor.require_admin("manage other accounts")
    if (user := await account_at(context, email)) is None:
        raise NotFoundError(f"there is no account for {email!r}", "email")
    return user


async def require_free(context: Context, email: str) -> str:
    """Return the trimmed address. Raises InvalidInputError if it is malformed or taken."""
    context.actor.require_admin("add an account")
    if not _is_email(email := email.strip()):
        raise InvalidInputError(
            f"{email[:80]!r} is not a mail address; write it like ann@example.com", "email"
        )
    if await context.store.users.by_email(email):
        raise EmailTakenError(email)
    return email


async def former_users(context: Context) -> dict[str, User]:
    """Return, by lower-case address, the last removed user of each address that has no account."""
    context.actor.require_admin("see the accounts")
    users = [user async for batch in context.store.users.stream(500) for user in batch if user.email]
    taken = {user.email.lower() for user in users if user.is_account}
    former = sorted(filter(_is_former, users), key=lambda user: user.key)
    return {user.email.lower(): user for user in former if user.email.lower() not in taken}


def _is_former(user: User) -> bool:
    """A member without a password may have been removed too, so nobody becomes that user unasked."""
    return not user.is_account and user.role in ("removed", "member")


async def find_former(context: Context, email: str) -> User:
    if (user := (await former_users(context)).get(email.strip().lower())) is None:
        raise NotFoundError(f"no removed account had the address {email.strip()[:80]!r}", "email")
    return user


async def add_account(
    context: Context, email: str, password: str, role: str | None = None, restore: bool = False
) -> User:
    """Create an account. Without a role, the first is an admin and any other a member.

    A user whom another program wrote with this address gets the account. A removed user gets it, and so their
    tasks and channels, only with `restore`.
    """
    store, email = context.store, await require_free(context, email)
    first = not await store.users.any_account()
    chosen = _role(role or ("admin" if first else "member"))
    password_hash = await hash_password(password)
    known = [await find_former(context, email)] if restore else []
    known += [
        user for user in await store.users.with_email(email) if not (user.is_account or _is_former(user))
    ]
    key = known[0].key if known else key_of(Oid.new())
    user = User(key=key, email=email, role=chosen, password_hash=password_hash)
    await store.users.save(user)
    if first and (marks := (await store.read_marks.load([OPERATOR_READER])).get(OPERATOR_READER)):
        await store.read_marks.save([replace(marks, id=user.key, version=0)])
    return user


async def set_password(context: Context, email: str, password: str) -> User:
    """Change the password, end the account's sessions and revoke its API tokens."""
    await find_account(context, email)
    password_hash = await hash_password(password)
    # Read again, or a removal or a new role during the slow hash would be undone.
    user = replace(await find_account(context, email), password_hash=password_hash)
    await context.store.users.save(user)
    await context.store.tokens.delete_of_user(user.key)
    return user


async def set_role(context: Context, email: str, role: str) -> User:
    user = replace(await _another_account(context, email, "change the role of"), role=_role(role))
    await context.store.users.save(user)
    return user


async def remove_account(context: Context, email: str) -> int:
    """Remove an account, pause its tasks, discard their alerts, and return how many were paused.

    The user stays in the store without a login, because a task of an unknown owner would be trusted.
    """
    store, user = context.store, await _another_account(context, email, "remove")
    await store.users.save(replace(user, role="removed", password_hash=None))
    await store.tokens.delete_of_user(user.key)
    await store.read_marks.delete([user.key])
    return await stop_tasks(context, user)


async def _another_account(context: Context, email: str, action: str) -> User:
    """Find an account other than the admin's own, so that the dashboard always keeps one admin."""
    context.actor.require_admin(f"{action} an account")
    user = await find_account(context, email)
    if user.key == context.actor.user_key:
        raise ForbiddenError(f"you cannot {action} your own account; ask another admin")
    return user


def _is_email(text: str) -> bool:
    return len(text) <= MAX_EMAIL and text.isprintable() and bool(_EMAIL.fullmatch(text))


def _role(text: str) -> Role:
    if text.lower() not in ("admin", "member"):
        raise InvalidInputError(f"{text[:80]!r} is not a role; use admin or member", "role")
    return cast(Role, text.lower())
