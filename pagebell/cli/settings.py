"""The commands under `pagebell settings`."""

import getpass
import sys
from collections.abc import Mapping
from typing import Annotated

from msgspec import to_builtins
from typer import Argument

from pagebell.cli.flags import Json
from pagebell.cli.output import note, print_json, say
from pagebell.cli.runtime import store_command, with_context
from pagebell.operations.context import Context
from pagebell.operations.settings.editing import MAX_LENGTH, change_settings, setting_named
from pagebell.operations.settings.views import SettingView, view_settings
from pagebell_core.errors import InvalidInputError


@store_command
async def show_settings(context: Context, json: Json = False) -> None:
    """List the settings that the store can hold, and where each value comes from."""
    _print(view_settings(context), json)


def set_settings(
    pairs: Annotated[
        list[str],
        Argument(
            metavar="NAME=VALUE", help="As in the environment. A bare NAME is read from standard input."
        ),
    ],
    json: Json = False,
) -> None:
    """Store settings, which running services then follow. Give a credential on standard input."""
    changes: dict[str, str | None] = {}
    for written, has_value, value in (pair.partition("=") for pair in pairs):
        name = setting_named(written)
        changes[name] = value if has_value else _ask(name)
    with_context(lambda context: _change(context, changes, json))


@store_command
async def unset_settings(
    context: Context, names: Annotated[list[str], Argument(metavar="NAME")], json: Json = False
) -> None:
    """Remove settings from the store."""
    await _change(context, dict.fromkeys(map(setting_named, names)), json)


def _ask(name: str) -> str:
    try:
        value = getpass.getpass(f"{name}: ") if sys.stdin.isatty() else sys.stdin.readline(MAX_LENGTH + 1)
    except (EOFError, UnicodeError):
        value = ""
    if not value.strip():
        raise InvalidInputError(
            f"no value was read for {name}; write {name}=VALUE, or give one line of input"
        )
    return value


async def _change(context: Context, changes: Mapping[str, str | None], json: bool) -> None:
    for each in await change_settings(context, changes):
        note(f"Warning: {each}")
    _print({name: view for name, view in view_settings(context).items() if json or name in changes}, json)


def _print(views: Mapping[str, SettingView], json: bool) -> None:
    if json:
        print_json(to_builtins(views))
        return
    for name, view in views.items():
        value = " ".join(view.value) if isinstance(view.value, list) else view.value
        text = str(value).lower() if isinstance(value, bool) else "none" if value in (None, "") else value
        source = f"  (the environment has {view.fixed_by})" if view.fixed_by else ""
        say(f"{name:<20}{text}{source}", "dim" if view.source == "default" else None)


COMMANDS = {"list": show_settings, "set": set_settings, "unset": unset_settings}
