"""The commands under `pagebell tokens`."""

from typing import Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import local_time, note, print_json, print_json_array, say
from pagebell.cli.runtime import store_command
from pagebell.cli.tables import print_table
from pagebell.cli.users import Email
from pagebell.operations.accounts.tokens import create_token, list_tokens, revoke_token, token_id
from pagebell.operations.accounts.users import find_account
from pagebell.operations.context import Context
from pagebell_core.clock import to_iso
from pagebell_core.records.user import Token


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
        print_json(_token_fields(token) | {"token": secret})
    else:
        print(secret)
        note("Copy it now: it is not shown again.")


@store_command
async def show_tokens(context: Context, email: Email, json: Json = False) -> None:
    """List an account's API tokens."""
    user = await find_account(context, email)
    tokens = await list_tokens(context, user)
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
    print_json(_token_fields(revoked)) if json else say(f"Revoked {revoked.name}", "bold")


def _token_fields(token: Token) -> dict[str, object]:
    return {
        "id": token_id(token),
        "name": token.name,
        "readOnly": token.read_only,
        "createdTime": to_iso(token.created_at),
        "usedTime": to_iso(token.used_at) if token.used_at else None,
    }


COMMANDS = {"add": add_token, "list": show_tokens, "revoke": remove_token}
