"""`pagebell tokens`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pagebell.cli.flags import Json
from pagebell.cli.output import local_time, note, print_json, print_json_array, say
from pagebell.cli.runtime import with_context
from pagebell.cli.user_commands import Email, find_user

if TYPE_CHECKING:
    from pagebell_core.records.user import Token


def add_token(
    email: Email,
    name: Annotated[str, Option(metavar="USE", help="What the token is for.")] = "command line",
    read_only: Annotated[
        bool, Option("--read-only", help="It can change nothing: for a feed reader.")
    ] = False,
    json: Json = False,
) -> int:
    """Make an API token, and print it this once."""
    from pagebell.operations.accounts.tokens import create_token

    user = find_user(email)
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
    from pagebell.operations.accounts.tokens import list_tokens, token_id

    user = find_user(email)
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
        note(f"No tokens yet. Make one with: pagebell tokens add {user.email}")
    return 0


def remove_token(
    email: Email,
    token: Annotated[str, Argument(metavar="TOKEN", help="Its id or its name.")],
    json: Json = False,
) -> int:
    """Revoke an API token."""
    from pagebell.operations.accounts.tokens import revoke_token

    user = find_user(email)
    revoked = with_context(lambda context: revoke_token(context, user, token))
    print_json(_token_fields(revoked)) if json else say(f"Revoked {revoked.name}", "bold")
    return 0


def _token_fields(token: "Token") -> dict[str, object]:
    from pagebell.operations.accounts.tokens import token_id
    from pagebell_core.clock import to_iso

    return {
        "id": token_id(token),
        "name": token.name,
        "readOnly": token.read_only,
        "createdTime": to_iso(token.created_at),
        "usedTime": to_iso(token.used_at) if token.used_at else None,
    }


COMMANDS = {"add": add_token, "list": show_tokens, "revoke": remove_token}
