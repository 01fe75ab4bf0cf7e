"""The routes for the settings that are kept in the store."""

import json
from collections.abc import Sequence
from typing import Literal

from fastapi import APIRouter
from msgspec import to_builtins

from pagebell.operations.context import Context
from pagebell.operations.settings.editing import change_settings, setting_named
from pagebell.operations.settings.mail_test import send_test_mail
from pagebell.operations.settings.views import view_settings
from pagebell.web.access import Administering
from pagebell.web.api.common import ApiInput, ApiModel, Body, InputText, parsed, request_body
from pagebell_core.errors import InvalidInputError
from pagebell_core.settings import STORABLE

router = APIRouter(tags=["Settings"])


class Setting(ApiModel):
    value: str | int | bool | list[str] | None
    """The value that counts, with credentials masked."""
    source: Literal["environment", "store", "default"]
    fixed_by: str | None
    """The environment variable that wins over a stored value."""


class SettingList(ApiModel):
    settings: dict[str, Setting]
    """By the name of the variable, in lower case and without `PAGEBELL_`."""
    warnings: list[str]
    """In the answer to a write, what else it has changed."""


class MailTestRequest(ApiInput):
    to: InputText
    """The address that gets the test mail."""


class MailTestResult(ApiModel):
    to: str
    accepted: bool
    answer: str
    """The mail server's own words, or why it could not be reached."""


_VALUE = {"type": ["string", "number", "boolean", "array", "null"], "items": {"type": "string"}}
_CHANGES = request_body(
    {"type": "object", "properties": dict.fromkeys(STORABLE, _VALUE), "additionalProperties": False},
    {"notify": ["mailto:you@example.com"], "timezone": "Europe/Berlin"},
)


@router.get("/settings")
async def get_settings(context: Administering) -> SettingList:
    """The settings that can be changed without a restart. For admins."""
    return _shown(context)


@router.patch(
    "/settings", openapi_extra=_CHANGES, responses={409: {"description": "The environment has the setting."}}
)
async def patch_settings(context: Administering, body: Body) -> SettingList:
    """Stores the given settings, written as in the environment. Null removes one. For admins."""
    changes = {setting_named(name): _as_text(name, value) for name, value in body.items()}
    return _shown(context, await change_settings(context, changes))


@router.post(
    "/settings/mail/test",
    openapi_extra=request_body(MailTestRequest.described(to={"format": "email"}), {"to": "you@example.com"}),
)
async def test_mail_server(context: Administering, body: Body) -> MailTestResult:
    """Sends a sample alert through the mail server, and gives its answer. For admins."""
    test = await send_test_mail(context, parsed(MailTestRequest, body).to)
    return MailTestResult(to=test.to, accepted=test.accepted, answer=test.answer or "")


def _as_text(name: str, value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return json.dumps(value)
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "\n".join(value)
    raise InvalidInputError(f"{name}: write it as a text, as in the environment", name)


def _shown(context: Context, warnings: Sequence[str] = ()) -> SettingList:
    return SettingList.model_validate({"settings": to_builtins(view_settings(context)), "warnings": warnings})
