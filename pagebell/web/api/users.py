"""The routes that show accounts with their quotas and tokens, and revoke a token."""

from typing import Literal

from fastapi import APIRouter
from msgspec import to_builtins

from pagebell.operations.accounts.tokens import list_tokens, revoke_token, token_fields
from pagebell.operations.accounts.usage import usage_of
from pagebell.operations.accounts.users import find_account, list_accounts
from pagebell.operations.context import Context
from pagebell.web.access import Acting
from pagebell.web.api.common import ApiModel
from pagebell_core.errors import NotFoundError
from pagebell_core.ids import id_text
from pagebell_core.records.user import User

router = APIRouter(tags=["Accounts"])


class ApiToken(ApiModel):
    id: str
    name: str
    read_only: bool
    created_time: str
    used_time: str | None


class Quota(ApiModel):
    used: int
    limit: int


class Account(ApiModel):
    user_id: str
    email: str
    role: Literal["admin", "member"]
    quotas: dict[str, Quota]
    """A member's `tasks`, and the `checks` and `mails` of this hour. An admin has none."""
    tokens: list[ApiToken]


class AccountList(ApiModel):
    items: list[Account]


@router.get("/users")
async def get_accounts(context: Acting) -> AccountList:
    """The accounts, with their quotas and tokens. A member gets only their own."""
    if context.actor.is_admin:
        users = await list_accounts(context)
    else:
        users = [await find_account(context, context.actor.email or "")]
    return AccountList(items=[await _shown(context, user) for user in users])


@router.delete("/users/{email}/tokens/{reference}", status_code=204)
async def delete_token(context: Acting, email: str, reference: str) -> None:
    """Revokes a token, named by its id or its name. Only an admin may revoke another user's."""
    if not context.actor.is_admin and email != context.actor.email:
        raise NotFoundError("you have no such token")
    await revoke_token(context, await find_account(context, email), reference)


async def _shown(context: Context, user: User) -> Account:
    fields = {
        "userId": id_text(user.key),
        "email": user.email,
        "role": "admin" if user.is_admin else "member",
        "quotas": to_builtins(await usage_of(context, user)),
        "tokens": [token_fields(token) for token in await list_tokens(context, user)],
    }
    return Account.model_validate(fields)
