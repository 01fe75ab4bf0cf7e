"""Decide who owns a task and who may see it."""

from collections.abc import Collection

from pagebell.operations.context import Actor, Context
from pagebell_content.hashing import sha256
from pagebell_core.errors import InvalidInputError, NotFoundError, blaming
from pagebell_core.ids import Oid, id_of, id_text, key_of, keys_spelled
from pagebell_core.task.documents import Fields, TaskDocument
from pagebell_core.task.fields import is_blank


def may_see(actor: Actor, document: TaskDocument) -> bool:
    return actor.scope is None or actor.scope == document.owner


def require_visible(actor: Actor, document: TaskDocument) -> None:
    if not may_see(actor, document):
        raise NotFoundError(f"no task has the id {id_text(document.key)!r}")


async def load_visible(context: Context, keys: Collection[str]) -> dict[str, TaskDocument]:
    found = await context.store.tasks.load(keys)
    return {key: document for key, document in found.items() if may_see(context.actor, document)}


async def with_owner(context: Context, fields: Fields) -> Fields:
    """Give a task that names no owner to the signed-in user.

    JSON shows every id as text, so a `userId` that spells a user's id becomes that id.
    """
    named, own = fields.get("userId"), context.actor.user_key
    if own and (is_blank(named) or named == id_text(own)):
        return {**fields, "userId": id_of(own)}
    if isinstance(named, str) and context.actor.is_admin and len(keys := keys_spelled(named)) > 1:
        users = await context.store.users.load(keys)
        return {**fields, "userId": id_of(next((key for key in keys if key in users), keys[0]))}
    return fields


async def keeping_owner(context: Context, fields: Fields, stored: TaskDocument) -> Fields:
    """Keep the stored owner in an edit's fields. Only an admin can remove a task's owner."""
    named = fields.get("userId")
    if stored.owner and named in (stored.fields["userId"], id_text(stored.owner)):
        return {**fields, "userId": stored.fields["userId"]}
    if is_blank(named) and context.actor.is_admin:
        return fields
    fields = await with_owner(context, fields)
    if named != stored.fields.get("userId"):
        await require_known_owner(context, fields)
    return fields


async def require_known_owner(context: Context, fields: Fields, without_accounts: bool = False) -> None:
    """Refuse a `userId` that no user has. Without accounts a program may use ids of its own, by default."""
    named, users = fields.get("userId"), context.store.users
    if is_blank(named) or not context.actor.is_admin or not (without_accounts or await users.any_account()):
        return
    with blaming("userId"):
        key = key_of(named)
    if not await users.load([key]):
        problem = f"no user has the id {id_text(key)[:80]!r}; `pagebell users list --json` shows the ids"
        raise InvalidInputError(f"userId: {problem}", "userId")


async def imported_id(context: Context, written: object) -> object:
    """Return the id under which a file's task is stored. Raises InvalidInputError.

    A member's id is a hash of the written id and the member, so it is the same on each import and collides
    with nobody else's.
    """
    if context.actor.is_admin:
        return written
    with blaming("_id"):
        text = id_text(key_of(written))
    for key in await load_visible(context, keys_spelled(text)):
        return id_of(key)
    return Oid(sha256(repr((context.actor.user_key, text)).encode())[:24])
