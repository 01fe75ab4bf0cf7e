"""The routes for named channels."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from pagebell.operations.alerts.channel_views import view_channels
from pagebell.operations.alerts.channels import OPTION_NAMES, load_channel, put_channel, remove_channel
from pagebell.operations.alerts.channels import list_channels as own_channels
from pagebell.operations.alerts.samples import channel_recipients, send_samples
from pagebell.operations.context import Context
from pagebell.web.access import Acting
from pagebell.web.api.common import ApiInput, ApiModel, Body, Cursor, Limit, Page, parsed, request_body
from pagebell.web.api.models import TargetStatus
from pagebell_core.records import channel as records

router = APIRouter(tags=["Channels"])


class ChannelSettings(ApiInput):
    """The options are those of a target in a task's `notify`, and apply to every address."""

    urls: list[str] | None = None
    """Every address of the channel."""
    secret: str | None = None
    headers: dict[str, Any] | None = None
    template: str | dict[str, Any] | None = None
    when: dict[str, Any] | list[Any] | None = None
    debounce: str | int | None = None
    quiet_hours: str | None = None
    digest: str | None = None


class Channel(ApiModel):
    """As `pagebell channels list --json` prints it, with credentials masked."""

    name: str
    urls: list[str]
    secret: str | None
    headers: dict[str, str] | None
    template: dict[str, str] | None
    when: dict[str, Any] | None
    debounce: int | None
    quiet_hours: str | None
    digest: str | None
    recipients: list[TargetStatus]
    warnings: list[str] = Field(default_factory=list)
    """In the answer to a write, what was filled in, such as the chat of a Telegram bot."""


class TestAlert(ApiModel):
    """As `pagebell test-alert --json` prints it."""

    target: str
    provider: str
    status: Literal["sent", "failed"]
    error: str | None
    template_error: str | None


_SETTINGS = request_body(ChannelSettings.described(), {"urls": ["mailto:ops@example.com"], "digest": "08:00"})


@router.get("/channels")
async def list_channels(context: Acting, cursor: Cursor = None, limit: Limit = 50) -> Page[Channel]:
    """The channels that your tasks can name, by name. Admins share the operator's."""
    rest = sorted(
        (each for each in await own_channels(context) if each.name > (cursor or "")),
        key=lambda each: each.name,
    )
    views = await view_channels(context, rest[:limit])
    items = [Channel.model_validate(view.public()) for view in views]
    return Page(items=items, next_cursor=items[-1].name if rest[limit:] else None)


@router.get("/channels/{channel}")
async def get_channel(context: Acting, channel: str) -> Channel:
    """One channel, with the latest try at each of its recipients."""
    return await _shown(context, await load_channel(context, channel))


@router.put("/channels/{channel}", openapi_extra=_SETTINGS)
async def replace_channel(context: Acting, channel: str, body: Body) -> Channel:
    """Makes or replaces a channel. Its waiting and dead alerts go to its new addresses."""
    urls, options = _read(body)
    saved = await put_channel(context, channel, urls or [], dict.fromkeys(OPTION_NAMES) | options)
    return await _shown(context, saved.channel, saved.notes)


@router.patch("/channels/{channel}", openapi_extra=_SETTINGS)
async def patch_channel(context: Acting, channel: str, body: Body) -> Channel:
    """Replaces the given fields of a channel. Null removes an option."""
    await load_channel(context, channel)
    saved = await put_channel(context, channel, *_read(body))
    return await _shown(context, saved.channel, saved.notes)


@router.delete(
    "/channels/{channel}",
    status_code=204,
    response_class=Response,
    responses={409: {"description": "Tasks use the channel."}},
)
async def delete_channel(
    context: Acting,
    channel: str,
    force: Annotated[bool, Query(description="Even if tasks use it. Their alerts wait for it.")] = False,
) -> None:
    """Deletes a channel that no task uses."""
    await remove_channel(context, channel, force)


@router.post("/channels/{channel}/test")
async def test_channel(context: Acting, channel: str) -> list[TestAlert]:
    """Sends a sample alert to each recipient at once."""
    results = await send_samples(context, channel_recipients(context, await load_channel(context, channel)))
    return [TestAlert.model_validate(each.public()) for each in results]


def _read(body: Body) -> tuple[list[str] | None, dict[str, Any]]:
    """Return the addresses and the options. A channel can be sent back as it was read."""
    written = {name: value for name, value in body.items() if name not in ("name", "recipients", "warnings")}
    options = parsed(ChannelSettings, written).model_dump(by_alias=True, exclude_unset=True)
    return options.pop("urls", None), options


async def _shown(context: Context, channel: records.Channel, warnings: Sequence[str] = ()) -> Channel:
    [view] = await view_channels(context, [channel])
    return Channel.model_validate(view.public() | {"warnings": warnings})
