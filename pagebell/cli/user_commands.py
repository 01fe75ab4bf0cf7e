"""`pagebell users`."""

import getpass
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import counted, local_time, note, print_json, print_json_array, say
from pagebell.cli.runtime import with_context
from pagebell_core.errors import InvalidInputError

if TYPE_CHECKING:
    from pagebell.operations.context import Context
    from pagebell_core.models.user import Token, User

Email = Annotated[str, Argument(metavar="EMAIL", help="The account's mail address.")]


def add_user(
    email: Email,
    role: Annotated[
        str | None,
        Option(help="admin or member. Without it, the first account is an admin and any other a member."),
    ] = None,
    json: Json = False,
) -> int:
    """Make an account. The password is asked for, or read from standard input."""
    from pagebell.operations.users.accounts import add_account, require_free

    with_context(lambda context: require_free(context, email))
    password = _ask_password()
    user = with_context(lambda context: add_account(context, email, password, role))
    return _report(user, f"Added {user.email} as {_a_role(user)}", json)


def list_users(json: Json = False) -> int:
    """List the accounts."""
    from pagebell.cli.tables import print_table
    from pagebell.operations.users.accounts import list_accounts

    users = [_user_fields(user) for user in with_context(list_accounts)]
    if json:
        print_json_array(users)
    elif users:
        print_table(("ID", "Email", "Role"), [list(user.values()) for user in users])
    else:
        note("No accounts yet. Make one with: pagebell users add EMAIL")
    return 0


def change_password(email: Email, json: Json = False) -> int:
    """Set a new password, asked for or read from standard input, and log the account out everywhere."""
    from pagebell.operations.users.accounts import set_password

    _find(email)
    password = _ask_password()
    user = with_context(lambda context: set_password(context, email, password))
    return _report(user, f"Changed the password of {user.email}", json)


def change_role(
    email: Email, role: Annotated[str, Argument(metavar="ROLE", help="admin or member.")], json: Json = False
) -> int:
    """Make an account an admin or a member."""
    from pagebell.operations.users.accounts import set_role

    user = with_context(lambda context: set_role(context, email, role))
    return _report(user, f"{user.email} is {_a_role(user)} now", json)


def remove_user(email: Email, json: Json = False) -> int:
    """Remove an account, revoke its tokens and pause its tasks."""
    from pagebell.operations.users.accounts import remove_account

    async def remove(context: "Context") -> int:
        paused = await remove_account(context, email)
        if not await context.store.users.any_account():
            note("That was the last account. The dashboard is open on loopback, and closed anywhere else.")
        return paused

    user, paused = _find(email), with_context(remove)
    return _report(user, f"Removed {user.email}, and paused {counted(paused, 'task')}", json)


def add_token(
    email: Email,
    name: Annotated[str, Option(help="What the token is for.")] = "command line",
    read_only: Annotated[
        bool, Option("--read-only", help="It can change nothing: for a feed reader.")
    ] = False,
    json: Json = False,
) -> int:
    """Make an API token, and print it this once."""
    from pagebell.operations.users.tokens import create_token

    user = _find(email)
    token, secret = with_context(lambda context: create_token(context, user, name, read_only))
    if json:
        print_json(_token_fields(token) | {"token": secret})
    else:
        print(secret)
        note("Copy it now: it is not shown again.")
    return 0


def show_tokens(email: Email, json: Json = False) -> int:
    """List an account's API tokens."""
    from pagebell.cli.tables import print_table
    from pagebell.operations.users.tokens import list_tokens, token_id

    user = _find(email)
    tokens = with_context(lambda context: list_tokens(context, user))
    if json:
        print_json_array(map(_token_fields, tokens))
    elif tokens:
        rows = [
            (
                token_id(each),
                each.name,
                "read" if each.read_only else "read, write",
                local_time(each.created_at),
                local_time(each.used_at) if each.used_at else "never",
            )
            for each in tokens
        ]
        print_table(("ID", "Name", "May", "Made", "Used"), rows)
    else:
        note(f"No tokens yet. Make one with: pagebell users token {user.email}")
    return 0


def remove_token(
    email: Email,
    token: Annotated[str, Argument(metavar="TOKEN", help="Its id or its name.")],
    json: Json = False,
) -> int:
    """Revoke an API token."""
    from pagebell.operations.users.tokens import revoke_token

    user = _find(email)
    revoked = with_context(lambda context: revoke_token(context, user, token))
    print_json(_token_fields(revoked)) if json else say(f"Revoked {revoked.name}", "bold")
    return 0


def _ask_password() -> str:
    """Never a flag, which other users and the shell's history would see."""
    try:
        if not sys.stdin.isatty():
            return sys.stdin.buffer.readline(10_000).decode("utf-8-sig").rstrip("\r\n")
        password = getpass.getpass("Password: ")
        if password != getpass.getpass("Repeat it: "):
            raise InvalidInputError("the two passwords differ")
    except (EOFError, UnicodeError):
        raise InvalidInputError("no password was read; give it as one line of UTF-8") from None
    return password


def _find(email: str) -> "User":
    from pagebell.operations.users.accounts import find_account

    return with_context(lambda context: find_account(context, email))


def _a_role(user: "User") -> str:
    return "an admin" if user.is_admin else "a member"


def _report(user: "User", sentence: str, json: bool) -> int:
    print_json(_user_fields(user)) if json else say(sentence, "bold")
    return 0


def _user_fields(user: "User") -> dict[str, str]:
    from pagebell_core.ids import id_text

    return {"_id": id_text(user.key), "email": user.email, "role": user.role or "member"}


def _token_fields(token: "Token") -> dict[str, object]:
    from pagebell.operations.users.tokens import token_id

    return {
        "id": token_id(token),
        "name": token.name,
        "readOnly": token.read_only,
        "createdTime": token.created_at,
        "usedTime": token.used_at,
    }


COMMANDS = {
    "add": add_user,
    "list": list_users,
    "password": change_password,
    "role": change_role,
    "remove": remove_user,
    "token": add_token,
    "tokens": show_tokens,
    "revoke": remove_token,
}
