"""Show the settings that the store can hold, without their credentials."""

from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from pagebell.operations.context import Context
from pagebell.operations.tasks.credentials import masked
from pagebell_core.clock import format_duration
from pagebell_core.masking import MASK, mask_urls
from pagebell_core.settings import STORABLE, Settings

SECRETS = ("smtp_client_secret", "smtp_refresh_token", "model_key")
ADDRESSES = ("smtp", "smtp_token_url", "model_url")
"""These may have a credential inside."""


class SettingView(Struct, frozen=True, rename="camel"):
    value: str | int | bool | list[str] | None
    """The value that counts, masked."""
    source: Literal["environment", "store", "default"]
    fixed_by: str | None
    """The environment variable that keeps it from being changed."""


def view_settings(context: Context) -> dict[str, SettingView]:
    context.actor.require_admin("see the settings")
    return {name: _view(context.settings, name) for name in STORABLE}


def _view(settings: Settings, name: str) -> SettingView:
    value = getattr(settings, name)
    if name == "notify":
        value = masked({"notify": [target.url for target in value]})["notify"]
    elif name == "model_timeout":
        value = format_duration(value)
    elif isinstance(value, str):
        value = masked_value(name, value)
    if variable := settings.fixed_by(name):
        return SettingView(value, "environment", variable)
    return SettingView(value, "store" if name in settings.model_fields_set else "default", None)


def masked_value(name: str, value: str) -> str:
    if name == "smtp":
        parts = urlsplit(value)
        if not parts.password:
            return value  # A mailbox without a password is no secret.
        if parts.username == parts.password:  # Some services take their token as both.
            value = value.replace(f"//{parts.username}:", f"//{MASK}:", 1)
    return MASK if name in SECRETS else mask_urls(value) if name in ADDRESSES else value
