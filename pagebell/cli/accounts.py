"""The commands under `pagebell users` and `pagebell tokens`."""

import getpass
import sys
from typing import Annotated

from msgspec import to_builtins
from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import local_time, note, print_json, print_json_array, print_table, say
from pagebell.cli.runtime import store_command, with_context
from pagebell.formatting import counted
from pagebell.operations.accounts.removal import remaining_mentions
from pagebell.operations.accounts.tokens import (
    create_token,
    list_tokens,
    revoke_token,
    token_fields,
    token_id,
)
from pagebell.operations.accounts.usage import usage_of
from pagebell.operations.accounts.users import (
    add_account,
    find_account,
    find_former,
    former_users,
    list_accounts,
    remove_account,
    require_free,
    set_password,
    set_role,
)
from pagebell.operations.context import Context
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.records.user import Token, User

Email = Annotated[str, Argument(metavar="EMAIL", help="The account's mail address.")]


def add_user(
    email: Email,
    role: Annotated[
        str | None,
        Option("--role", metavar="ROLE", help="admin or member. Default: admin for the first account only."),
    ] = None,
    restore: Annotated[
        bool, Option("--restore", help="Give back the tasks and channels of this address's removed account.")
    ] = False,
    json: Json = False,
) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    with_context(lambda context: require_free(context, email))
    if restore:
        with_context(lambda context: find_former(context, email))
    password = _ask_password()
    was_removed = email.strip().lower() in with_context(former_users)
    user = with_context(lambda context: add_account(context, email, password, role, restore))
    if restore:
        note("The account has its tasks back. They stay paused until they are resumed.")
    elif was_removed:
        note("A removed account had this address. Its tasks stay paused, and are not given to this one.")
    _report(user, f"Added {user.email} as {_a_role(user)}", json)


@store_command
async def list_users(context: Context, json: Json = False) -> None:
    """List the accounts."""
    users = [_user_fields(user) for user in await list_accounts(context)]
    if json:
        print_json_array(users)
    elif users:
        print_table(("ID", "Email", "Role"), [list(user.values()) for user in users])
    else:
        note("No accounts yet. Make one with: pagebell users add EMAIL")


@store_command
async def show_usage(context: Context, json: Json = False) -> None:
    """Show what each member has used of the quotas."""
    members = [user for user in await list_accounts(context) if not user.is_admin]
    usage = {user.email: await usage_of(context, user) for user in members}
    if json:
        print_json_array({"email": email, **to_builtins(each)} for email, each in usage.items())
    elif usage:
        rows = [[email, *map(str, each.values())] for email, each in usage.items()]
        print_table(("Email", "Tasks", "Checks this hour", "Mails this hour"), rows)
    else:
        note("There are no members, and admins have no quota.")


def change_password(email: Email, json: Json = False) -> None:
    """Set a new password, asked for or read from standard input. It ends every session and API token."""
    with_context(lambda context: find_account(context, email))
    password = _ask_password()
    user = with_context(lambda context: set_password(context, email, password))
    _report(user, f"Changed the password of {user.email}, and ended their sessions and API tokens", json)


@store_command
async def change_role(
    context: Context,
    email: Email,
    role: Annotated[str, Argument(metavar="ROLE", help="admin or member.")],
    json: Json = False,
) -> None:
    """Make an account an admin or a member."""
    user = await set_role(context, email, role)
    _report(user, f"{user.email} is {_a_role(user)} now", json)


@store_command
async def remove_user(context: Context, email: Email, json: Json = False) -> None:
    """Remove an account, revoke its tokens, pause its tasks and discard their unsent alerts."""
    user, paused = await find_account(context, email), await remove_account(context, email)
    if mentions := await remaining_mentions(context, user):
        note(mentions)
    if not await context.store.users.any_account():
        note("That was the last account. The dashboard is open on loopback, and closed anywhere else.")
    _report(user, f"Removed {user.email}, and paused {counted(paused, 'task')}", json)


def _ask_password() -> str:
    """Read a password. It is never a flag, which other users and the shell's history would see."""
    try:
        if not sys.stdin.isatty():
            return sys.stdin.buffer.readline(10_000).decode("utf-8-sig").rstrip("\r\n")
        password = getpass.getpass("Password: ")
        if password != getpass.getpass("Repeat it: "):
            raise InvalidInputError("the two passwords differ")
    except (EOFError, UnicodeError):
        raise InvalidInputError("no password was read; give it as one line of UTF-8") from None
    return password


def _a_role(user: User) -> str:
    return "an admin" if user.is_admin else "a member"


def _report(user: User, sentence: str, json: bool) -> None:
    print_json(_user_fields(user)) if json else say(sentence, "bold")


def _user_fields(user: User) -> dict[str, str]:
    return {"_id": id_text(user.key), "email": user.email, "role": user.role or "member"}


USER_COMMANDS = {
    "add": add_user,
    "list": list_users,
    "usage": show_usage,
    "password": change_password,
    "role": change_role,
    "remove": remove_user,
}


@store_command
async def add_token(
    context: Context,
    email: Email,
    name: Annotated[str, Option(metavar="USE", help="What the token is for.")] = "command line",
    read_only: Annotated[
        bool, Option("--read-only", help="It can change nothing: for a feed reader.")
    ] = False,
    json: Json = False,
) -> None:
    """Make an API token, and print it this once."""
    user = await find_account(context, email)
    token, secret = await create_token(context, user, name, read_only)
    if json:
        print_json(token_fields(token) | {"token": secret})
    else:
        print(secret)
        note("Copy it now: it is not shown again.")


@store_command
async def show_tokens(context: Context, email: Email, json: Json = False) -> None:
    """List an account's API tokens."""
    user = await find_account(context, email)
    tokens = await list_tokens(context, user)
    if json:
        print_json_array(map(token_fields, tokens))
    elif tokens:
        print_table(("ID", "Name", "May", "Made", "Used"), map(_token_row, tokens))
    else:
        note(f"No tokens yet. Make one with: pagebell tokens add {user.email}")


@store_command
async def remove_token(
    context: Context,
    email: Email,
    token: Annotated[str, Argument(metavar="TOKEN", help="Its id or its name.")],
    json: Json = False,
) -> None:
    """Revoke an API token."""
    user = await find_account(context, email)
    revoked = await revoke_token(context, user, token)
    print_json(token_fields(revoked)) if json else say(f"Revoked {revoked.name}", "bold")


def _token_row(token: Token) -> list[str]:
    rights = "read" if token.read_only else "read, write"
    used = local_time(token.used_at) if token.used_at else "never"
    return [token_id(token), token.name, rights, local_time(token.created_at), used]


TOKEN_COMMANDS = {"add": add_token, "list": show_tokens, "revoke": remove_token}
