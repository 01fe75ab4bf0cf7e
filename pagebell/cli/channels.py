"""The commands under `pagebell channels`."""

from typing import Annotated

from msgspec.structs import replace
from typer import Argument, Option

from pagebell.cli.flags import Json, apply_flags
from pagebell.cli.output import note, print_fields, print_json, print_json_array, relative_time, say
from pagebell.cli.runtime import store_command
from pagebell.formatting import counted, dump_json
from pagebell.operations.accounts.users import actor_of, find_account
from pagebell.operations.alerts.channel_views import view_channels
from pagebell.operations.alerts.channels import list_channels, put_channel, remove_channel
from pagebell.operations.context import Context
from pagebell.operations.target_views import TargetView
from pagebell_core.clock import format_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.documents import Fields

Name = Annotated[str, Argument(metavar="NAME", help="The channel's name.")]
User = Annotated[str | None, Option(metavar="EMAIL", help="Act as this member, on their own channels.")]


@store_command
async def set_channel(
    context: Context,
    name: Name,
    urls: Annotated[
        list[str] | None, Argument(metavar="URL", help="All its addresses. Default: those that it has.")
    ] = None,
    secret: Annotated[str | None, Option(metavar="KEY", help="Signs webhooks: whsec_ and base64.")] = None,
    header: Annotated[
        list[str] | None,
        Option("--header", metavar="HEADER", help="For webhooks, as 'Name: value'. Repeatable."),
    ] = None,
    template: Annotated[str | None, Option(metavar="JINJA", help="Your own wording of the body.")] = None,
    subject: Annotated[str | None, Option(metavar="JINJA", help="Your own wording of the subject.")] = None,
    when: Annotated[
        list[str] | None, Option(metavar="CONDITION", help="Its rule, in place of each task's. Repeatable.")
    ] = None,
    digest: Annotated[
        str | None, Option(metavar="TIME", help="Hold alerts for one message at this time.")
    ] = None,
    quiet_hours: Annotated[str | None, Option(metavar="HOURS", help="Hold alerts during these.")] = None,
    debounce: Annotated[
        str | None, Option(metavar="DURATION", help="After an alert, merge changes this long.")
    ] = None,
    unset: Annotated[
        list[str] | None, Option(metavar="OPTION", help="Remove this option. Repeatable.")
    ] = None,
    user: User = None,
    json: Json = False,
) -> None:
    """Make a channel, or change one and keep its other options. A task uses it with --notify channel:NAME."""
    context = await _acting(context, user)
    given = {
        "secret": secret,
        "headers": header and _headers(header),
        "template": await _template(context, name, {"subject": subject, "body": template}),
        "when": when and apply_flags({}, {"when": when})["when"],
        "digest": digest,
        "quietHours": quiet_hours,
        "debounce": debounce,
    }
    options: Fields = dict.fromkeys(_OPTION_OF_FLAG.get(each, each) for each in unset or ())
    options |= {option: value for option, value in given.items() if value is not None}
    saved = await put_channel(context, name, urls or None, options)
    [view] = await view_channels(context, [saved.channel])
    for each in saved.notes:
        note(f"Warning: {each}")
    if json:
        print_json(view.public())
        return
    say(f"Saved channel:{view.name}, with {counted(len(view.recipients), 'recipient')}", "bold")
    if saved.mended:
        say(f"Sending {counted(saved.mended, 'unsent alert')} again")


_OPTION_OF_FLAG = {"header": "headers", "quiet-hours": "quietHours"}


async def _template(context: Context, name: str, parts: dict[str, str | None]) -> Fields | None:
    """Join the given parts of a template with the one that the channel has. An empty part is removed."""
    if not (given := {part: text or None for part, text in parts.items() if text is not None}):
        return None
    stored = [each.options.template for each in await list_channels(context) if each.name == name]
    return (dict(stored[0]) if stored and stored[0] else {}) | given


def _headers(lines: list[str]) -> dict[str, str]:
    if not all(":" in line for line in lines):
        raise InvalidInputError("--header: write it like 'Name: value'")
    return {name.strip(): value for name, _, value in (line.partition(":") for line in lines)}


@store_command
async def show_channels(context: Context, user: User = None, json: Json = False) -> None:
    """List the channels, and how the last delivery to each recipient went."""
    context = await _acting(context, user)
    views = await view_channels(context, await list_channels(context))
    if json:
        print_json_array(view.public() for view in views)
        return
    for view in views:
        say(f"channel:{view.name}", "bold")
        print_fields([("  To", [_recipient_line(each, context.clock()) for each in view.recipients])])
        print_fields((f"  {name} ", _option_text(value)) for name, value in view.options.items())
    if not views:
        note("No channels yet. Make one with: pagebell channels set NAME URL")


def _option_text(value: object) -> str:
    if isinstance(value, int):
        return format_duration(value)
    return value if isinstance(value, str) else dump_json(value)


def _recipient_line(recipient: TargetView, now: int) -> str:
    status = recipient.status
    if status.error:
        return f"{recipient.label}: {recipient.state}: {status.error}"
    delivery = f"delivered {relative_time(status.sent_at, now)}" if status.sent_at else "no recent delivery"
    return f"{recipient.label}: {delivery}"


@store_command
async def delete_channel(
    context: Context,
    name: Name,
    force: Annotated[
        bool, Option("--force", help="Even if tasks use it. Their alerts wait until it is made again.")
    ] = False,
    user: User = None,
    json: Json = False,
) -> None:
    """Delete a channel that no task uses."""
    await remove_channel(await _acting(context, user), name, force)
    print_json({"name": name}) if json else say(f"Removed {name}", "bold")


async def _acting(context: Context, email: str | None) -> Context:
    return context if email is None else replace(context, actor=actor_of(await find_account(context, email)))


COMMANDS = {"set": set_channel, "list": show_channels, "remove": delete_channel}
