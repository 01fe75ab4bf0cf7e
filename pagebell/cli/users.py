"""The commands under `pagebell users`."""

import getpass
import sys
from typing import Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import note, print_json, print_json_array, say
from pagebell.cli.runtime import store_command, with_context
from pagebell.cli.tables import print_table
from pagebell.formatting import counted
from pagebell.operations.accounts.users import (
    add_account,
    find_account,
    list_accounts,
    remove_account,
    require_free,
    set_password,
    set_role,
)
from pagebell.operations.context import Context
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text
from pagebell_core.records.user import User

Email = Annotated[str, Argument(metavar="EMAIL", help="The account's mail address.")]


def add_user(
    email: Email,
    role: Annotated[
        str | None,
        Option("--role", metavar="ROLE", help="admin or member. Default: admin for the first account only."),
    ] = None,
    json: Json = False,
) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    with_context(lambda context: require_free(context, email))
    password = _ask_password()
    user = with_context(lambda context: add_account(context, email, password, role))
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


def change_password(email: Email, json: Json = False) -> None:
    """Set a new password, asked for or read from standard input, and log the account out everywhere."""
    with_context(lambda context: find_account(context, email))
    password = _ask_password()
    user = with_context(lambda context: set_password(context, email, password))
    _report(user, f"Changed the password of {user.email}", json)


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
    """Remove an account, revoke its tokens and pause its tasks."""
    user, paused = await find_account(context, email), await remove_account(context, email)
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


COMMANDS = {
    "add": add_user,
    "list": list_users,
    "password": change_password,
    "role": change_role,
    "remove": remove_user,
}
