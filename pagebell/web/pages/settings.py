"""The pages on which an admin sets the mail server, the default targets, the model and the time zone."""

import secrets
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from fastapi import APIRouter, Form, Request, Response

from pagebell.operations.alerts.channels import list_channels
from pagebell.operations.alerts.samples import find_recipients
from pagebell.operations.context import Context
from pagebell.operations.settings.editing import change_settings
from pagebell.operations.settings.mail_test import (
    is_under_way,
    last_mail_test,
    require_test_recipient,
    send_test_mail,
)
from pagebell.operations.settings.model_test import try_model
from pagebell.operations.settings.views import SECRETS, view_settings
from pagebell.web.access import Administering
from pagebell.web.failures import status_of
from pagebell.web.mail_form import MailForm
from pagebell.web.mail_presets import PRESETS
from pagebell.web.render import page, redirect, sentence
from pagebell_core.errors import InvalidInputError
from pagebell_core.settings import SECTIONS
from pagebell_core.task.target import EMAIL, mail_addresses

router = APIRouter(prefix="/settings")


@router.get("")
async def show_settings(request: Request, context: Administering) -> Response:
    mail = MailForm.of(context.settings, view_settings(context))
    return await _page(request, context, "index", mail=mail, channels=await list_channels(context))


@router.get("/mail")
async def show_mail(request: Request, context: Administering) -> Response:
    form, test = MailForm.of(context.settings, view_settings(context)), await last_mail_test(context)
    form.to = test.to if test else next(iter(await _default_mailboxes(context)), context.actor.email or "")
    return await _mail_page(request, context, form)


@router.post("/mail")
async def save_mail(request: Request, context: Administering, form: Annotated[MailForm, Form()]) -> Response:
    try:
        changes = form.changes(context.settings)
        if form.test:
            require_test_recipient(form.to)
        notes = await _store(context, changes)
        if form.test and not (await send_test_mail(context, form.to, form.test[:64])).accepted:
            return redirect(request, "/settings/mail", _saved(notes))
    except InvalidInputError as error:
        if context.settings.fixed_by("smtp"):  # A browser does not send the fields that are disabled.
            typed = form.model_dump(include=form.model_fields_set)
            form = MailForm.of(context.settings, view_settings(context)).model_copy(update=typed)
        return await _mail_page(request, context, form, error)
    return redirect(request, "/settings", _saved(notes))


@router.post("/mail/remove")
async def remove_mail(request: Request, context: Administering) -> Response:
    await change_settings(context, dict.fromkeys(SECTIONS["mail"]))
    return redirect(request, "/settings", "The stored mail server is removed.")


@router.get("/targets")
async def show_targets(request: Request, context: Administering) -> Response:
    return await _page(request, context, "targets", channels=await list_channels(context))


@router.post("/targets")
async def save_targets(request: Request, context: Administering) -> Response:
    posted = await _posted(request, "targets")
    try:
        notes = await _store(context, posted)
    except InvalidInputError as error:
        return await _page(request, context, "targets", error, posted, channels=await list_channels(context))
    if not context.settings.smtp and await _default_mailboxes(context):
        return redirect(request, "/settings/mail", f"{_saved(notes)} Mail needs a server to go through.")
    return redirect(request, "/settings", _saved(notes))


@router.get("/model")
async def show_model(request: Request, context: Administering) -> Response:
    return await _page(request, context, "model")


@router.post("/model")
async def save_model(request: Request, context: Administering) -> Response:
    posted = await _posted(request, "model")
    changes = dict(posted)
    if not (posted["model_key"] or "forget_key" in await request.form()):
        del changes["model_key"]
    try:
        if posted["model_url"].strip() and not (
            posted["model"].strip() or context.settings.fixed_by("model")
        ):
            raise InvalidInputError("enter the name of one of this server's models", "model")
        notes = await _store(context, changes)
    except InvalidInputError as error:
        return await _page(request, context, "model", error, posted)
    if "test" not in await request.form():
        return redirect(request, "/settings", _saved(notes))
    works, outcome = await try_model(context)
    return redirect(request, "/settings" if works else "/settings/model", f"{_saved(notes)} {outcome}")


@router.get("/timezone")
async def show_timezone(request: Request, context: Administering) -> Response:
    return await _page(request, context, "timezone", zones=_zones())


@router.post("/timezone")
async def save_timezone(request: Request, context: Administering) -> Response:
    try:
        notes = await _store(context, await _posted(request, "timezone"))
    except InvalidInputError as error:
        return await _page(request, context, "timezone", error, zones=_zones())
    return redirect(request, "/settings", _saved(notes))


@router.get("/quotas")
async def show_quotas(request: Request, context: Administering) -> Response:
    return await _page(request, context, "quotas", networks=context.settings.member_networks)


@router.post("/quotas")
async def save_quotas(request: Request, context: Administering) -> Response:
    typed = await _posted(request, "quotas")
    try:
        notes = await _store(context, typed)
    except InvalidInputError as error:
        return await _page(
            request, context, "quotas", error, typed, networks=context.settings.member_networks
        )
    return redirect(request, "/settings", _saved(notes))


@cache
def _zones() -> list[str]:
    regions = (
        "Africa",
        "America",
        "Antarctica",
        "Asia",
        "Atlantic",
        "Australia",
        "Europe",
        "Indian",
        "Pacific",
    )
    return ["UTC", *sorted(name for name in available_timezones() if name.partition("/")[0] in regions)]


async def _posted(request: Request, section: str) -> dict[str, str]:
    form = await request.form()
    return {name: str(form.get(name, "")) for name in SECTIONS[section]}


async def _store(context: Context, changes: Mapping[str, str]) -> Sequence[str]:
    """Store a form. The empty value of a disabled field does not remove what the environment overrides."""
    fixed_by = context.settings.fixed_by
    return await change_settings(
        context, {n: value for n, value in changes.items() if value or not fixed_by(n)}
    )


def _saved(notes: Sequence[str]) -> str:
    return " ".join(["Saved.", *(sentence(note).striptags() for note in notes)])


async def _default_mailboxes(context: Context) -> list[str]:
    try:
        targets = [each.target for each in await find_recipients(context, [], [])]
    except InvalidInputError:  # There is no default target, or its channel is gone.
        return []
    return [
        mail_addresses(each.url)[0] for each in targets if each.provider == EMAIL and not each.is_indirect
    ]


async def _mail_page(
    request: Request, context: Context, form: MailForm, error: InvalidInputError | None = None
) -> Response:
    if error:
        error.field = form.control_for(error.field)
    values = {"presets": PRESETS, "test_id": secrets.token_hex(8)}
    return await _page(request, context, "mail", error, form.model_dump(), **values)


async def _page(
    request: Request,
    context: Context,
    name: str,
    error: InvalidInputError | None = None,
    typed: Mapping[str, str] | None = None,
    **more: object,
) -> Response:
    """Render a page. No secret gets into its values, not even one that was typed a moment ago."""
    views, test = view_settings(context), await last_mail_test(context)
    values = {key: "" if each.source == "default" else each.value or "" for key, each in views.items()}
    values |= {key: text for key, text in (typed or {}).items() if not (key in views and views[key].fixed_by)}
    hidden = ("password", *SECRETS)
    stored = {key for key in SECRETS if views[key].value}
    stored |= {"password"} if urlsplit(context.settings.smtp or "").password else set()
    errors = {error.field: str(error).split(": ", 1)[-1] if _is_named(error) else str(error)} if error else {}
    return page(
        request,
        f"settings/{name}.html",
        status_of(error) if error else 200,
        settings=views,
        values=values | dict.fromkeys(hidden, ""),
        stored=stored,
        dropped={key for key in hidden if error and typed and typed.get(key)},
        errors=errors,
        test=test,
        is_testing=test is not None and is_under_way(test, context.clock()),
        **more,
    )


def _is_named(error: InvalidInputError) -> bool:
    """Tell whether the message starts with a setting's name, which its place at the field makes needless."""
    return any(str(error).startswith(f"{name}: ") for names in SECTIONS.values() for name in names)
