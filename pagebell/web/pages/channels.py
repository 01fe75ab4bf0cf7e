"""The pages that list, edit and test named channels."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from pagebell.formatting import counted
from pagebell.operations.alerts.channel_views import ChannelView, view_channels
from pagebell.operations.alerts.channels import (
    OPTION_NAMES,
    list_channels,
    load_channel,
    put_channel,
    remove_channel,
)
from pagebell.operations.alerts.samples import SampleResult, channel_recipients, send_samples
from pagebell.operations.context import Context
from pagebell.web.access import Acting
from pagebell.web.editing.form import as_yaml, from_yaml
from pagebell.web.failures import status_of
from pagebell.web.render import page, redirect
from pagebell_core.errors import ConflictError, InvalidInputError
from pagebell_core.task.documents import Fields
from pagebell_core.task.target_lines import split_targets

router = APIRouter(prefix="/channels")


class ChannelForm(BaseModel):
    name: str = ""
    urls: str = ""
    secret: str = ""
    digest: str = ""
    more: str = ""
    """The other options, in YAML."""

    @classmethod
    def of(cls, view: ChannelView) -> "ChannelForm":
        more = dict(view.options)
        secret, digest = more.pop("secret", ""), more.pop("digest", "")
        return cls(
            name=view.name, urls="\n".join(view.urls), secret=secret, digest=digest, more=as_yaml(more)
        )

    def options(self) -> Fields:
        own = {
            name: text.strip() for name, text in (("secret", self.secret), ("digest", self.digest)) if text
        }
        return dict.fromkeys(OPTION_NAMES) | from_yaml(self.more) | own


Posted = Annotated[ChannelForm, Form()]


@router.get("")
async def show_channels(request: Request, context: Acting) -> Response:
    return await _list_page(request, context)


@router.post("")
async def add(request: Request, context: Acting, form: Posted) -> Response:
    try:
        if any(
            each.name == form.name.strip().removeprefix("channel:") for each in await list_channels(context)
        ):
            raise ConflictError(f"the channel {form.name.strip()!r} is there already; edit that one")
        return await _save(request, context, form.name, form)
    except InvalidInputError as error:
        return await _list_page(request, context, status_of(error), form=form, problem=str(error))


@router.get("/{channel}")
async def show_channel(request: Request, context: Acting, channel: str) -> Response:
    return await _edit_page(request, context, channel)


@router.post("/{channel}")
async def edit(request: Request, context: Acting, channel: str, form: Posted) -> Response:
    await load_channel(context, channel)
    try:
        return await _save(request, context, channel, form)
    except InvalidInputError as error:
        return await _edit_page(request, context, channel, status_of(error), form=form, problem=str(error))


@router.post("/{channel}/test")
async def send_test(request: Request, context: Acting, channel: str) -> Response:
    found = await load_channel(context, channel)
    recipients = channel_recipients(context, found)
    results = zip(recipients, await send_samples(context, recipients), strict=True)
    tests: dict[tuple[str, str], SampleResult] = {
        (found.name, each.target.key): result for each, result in results
    }
    return await _list_page(request, context, tests=tests)


@router.post("/{channel}/remove")
async def remove(
    request: Request, context: Acting, channel: str, force: Annotated[bool, Form()] = False
) -> Response:
    try:
        await remove_channel(context, channel, force)
    except ConflictError as error:
        return await _edit_page(request, context, channel, 409, problem=str(error), in_use=True)
    return redirect(request, "/channels", "The channel is removed.")


async def _save(request: Request, context: Context, name: str, form: ChannelForm) -> Response:
    saved = await put_channel(context, name, split_targets(form.urls), form.options())
    mended = f" Sending {counted(saved.mended, 'unsent alert')} again." if saved.mended else ""
    return redirect(
        request, "/channels", f"Saved `channel:{saved.channel.name}`.{mended} {' '.join(saved.notes)}".strip()
    )


async def _list_page(request: Request, context: Context, status: int = 200, **values: object) -> Response:
    views = await view_channels(context, await list_channels(context))
    defaults: dict[str, object] = {"form": ChannelForm(), "problem": None, "tests": {}}
    return page(request, "channels.html", status, channels=views, **defaults | values)


async def _edit_page(
    request: Request, context: Context, name: str, status: int = 200, **values: object
) -> Response:
    [view] = await view_channels(context, [await load_channel(context, name)])
    defaults = {"form": ChannelForm.of(view), "problem": None, "in_use": False}
    return page(request, "channel.html", status, channel=view, **defaults | values)
