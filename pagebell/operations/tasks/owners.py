"""Find the account that a filter or an edit names as the owner of tasks."""

from pagebell.operations.context import Context
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.user import User

_MAX_ADDRESS_LENGTH = 320


async def find_owner(context: Context, email: str) -> User:
    """Find an account by its mail address. A member may name only their own."""
    if (email := email.strip()) != context.actor.email:
        context.actor.require_admin("name another owner")
    is_plausible = email.isprintable() and len(email) <= _MAX_ADDRESS_LENGTH
    if not is_plausible or (user := await context.store.users.by_email(email)) is None:
        raise InvalidInputError(f"there is no account for {email[:80]!r}", "owner")
    return user
