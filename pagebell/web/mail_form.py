"""Translate between the mail server's form, which has a field for each part, and its settings."""

import re
from collections.abc import Mapping
from typing import Literal, Self
from urllib.parse import quote, unquote, urlsplit

from pydantic import BaseModel

from notifier.providers.smtp.oauth import uses_oauth
from pagebell.operations.settings.views import SECRETS, SettingView, masked_value
from pagebell.web.mail_presets import preset_for
from pagebell_core.errors import InvalidInputError
from pagebell_core.masking import MASK
from pagebell_core.settings import Settings

_HOST = re.compile(r"(?P<host>[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[[0-9a-fA-F:]+\])(?::(?P<port>\d+))?")
_TENANT_URL = "https://login.microsoftonline.com/{}/oauth2/v2.0/token"
_OAUTH = ("smtp_client_id", "smtp_client_secret", "smtp_refresh_token", "smtp_token_url")
_PLAIN = ("smtp_client_id", "smtp_token_url", "smtp_name", "mail_from")


class MailForm(BaseModel):
    preset: str = ""
    """The host of the chosen provider."""
    host: str = ""
    port: str = ""
    security: Literal["starttls", "tls", "none"] = "starttls"
    login: Literal["password", "oauth"] = "password"
    user: str = ""
    password: str = ""
    smtp_client_id: str = ""
    smtp_client_secret: str = ""
    smtp_refresh_token: str = ""
    smtp_token_url: str = ""
    smtp_name: str = ""
    mail_from: str = ""
    to: str = ""
    test: str = ""
    """The id of the test, if that button was pressed."""

    @classmethod
    def of(cls, settings: Settings, views: Mapping[str, SettingView]) -> Self:
        url = urlsplit(masked_value("smtp", settings.smtp or ""))
        host = url.hostname or ""
        return cls.model_validate(
            {name: views[name].value or "" for name in _PLAIN}
            | {
                "preset": host if preset_for(host) else "",
                "host": f"[{host}]" if ":" in host else host,
                "port": str(url.port or ""),
                "security": "tls" if url.scheme == "smtps" else "none" if "=off" in url.query else "starttls",
                "login": "oauth" if uses_oauth(settings) else "password",
                "user": unquote(url.username or ""),
            }
        )

    def changes(self, settings: Settings) -> dict[str, str]:
        """Return the settings to store. A secret that was left empty is left out, and so stays."""
        own = {"smtp_name": self.smtp_name, "mail_from": self.mail_from}
        if settings.fixed_by("smtp"):
            return own
        if not self.host.strip() and (preset := preset_for(self.preset)):  # Without scripts.
            filled = {"host": preset.host, "port": str(preset.port), "security": preset.security}
            return self.model_copy(update=filled).changes(settings)
        own["smtp"] = self._url(settings)
        if self.login != "oauth":
            return own | dict.fromkeys(_OAUTH, "")
        if not self.smtp_client_id.strip():
            raise InvalidInputError("enter the client ID of the registered application", "smtp_client_id")
        own |= {name: value for name in _OAUTH if (value := getattr(self, name)) or name not in SECRETS}
        is_microsoft = re.search(r"\.(office365|outlook)\.com$", self.host.strip().lower())
        if is_microsoft and re.fullmatch(r"[\w.-]+", tenant := self.smtp_token_url.strip()):
            own["smtp_token_url"] = _TENANT_URL.format(tenant)
        return own

    def control_for(self, setting: str | None) -> str | None:
        """Name the field at which an error of this setting shows."""
        if setting != "smtp":
            return setting
        return "user" if self.login == "oauth" or self.password else "password" if self.user else "host"

    def _url(self, settings: Settings) -> str:
        if not (found := _HOST.fullmatch(self.host.strip())):
            raise InvalidInputError("enter the server's name alone, such as smtp.example.com", "host")
        port = found["port"] or self.port.strip()
        if port and not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 65536):
            raise InvalidInputError("a port is a number from 1 to 65535, such as 587", "port")
        if port == "465" and self.security != "tls":
            raise InvalidInputError("a server on port 465 needs TLS", "security")
        scheme = "smtps" if self.security == "tls" else "smtp"
        query = "?starttls=off" if self.security == "none" else ""
        return f"{scheme}://{self._login(settings)}{found['host']}{f':{port}' if port else ''}{query}"

    def _login(self, settings: Settings) -> str:
        user = quote(self.user.strip(), safe="*", errors="replace")
        if not user:
            if self.password or self.login == "oauth":
                raise InvalidInputError("enter the user name, which is often your mail address", "user")
            return ""
        if self.security == "none":
            raise InvalidInputError("a login is never sent unencrypted; choose STARTTLS or TLS", "security")
        if self.login == "oauth":
            return f"{user}@"
        if not (self.password or urlsplit(settings.smtp or "").password):
            raise InvalidInputError("enter the password, or leave the user name empty too", "password")
        if user == MASK and self.password:
            raise InvalidInputError("enter the user name again, together with the password", "user")
        return f"{user}:{quote(self.password, safe='', errors='replace') or MASK}@"
