"""Where an alert goes."""

import base64
import re
from email.utils import parseaddr
from typing import Annotated, Self
from urllib.parse import quote, unquote

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema, model_validator

from pagebell_content.hashing import fingerprint
from pagebell_core.errors import InvalidInputError
from pagebell_core.masking import mask_address
from pagebell_core.task.fields import is_blank
from pagebell_core.task.rule import Rule
from pagebell_core.task.template import Template
from pagebell_core.task.timing import Hours, Pause, TimeOfDay
from pagebell_core.validation import require_web_url

EMAIL = "email"
WEBHOOK = "webhook"
PHONE = "phone"

_PROVIDER_ALIASES = {"mailto": EMAIL, "nodemailer": EMAIL, "http": WEBHOOK, "https": WEBHOOK, "tel": PHONE}
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+._-]*):")
_MAIL_ADDRESS = re.compile(r'[^\s@<>(),;:"\\\[\]]{1,64}@[\w-]{1,63}(\.[\w-]{1,63})*')
_HEADER_VALUES = WithJsonSchema({"type": "object", "additionalProperties": {"type": ["string", "number"]}})


def provider_named(name: str) -> str:
    name = name.strip().lower()
    return _PROVIDER_ALIASES.get(name, name)


def mail_addresses(address: str) -> list[str]:
    """The recipients in `mailto:a@example.com,b@example.com`, with or without the scheme."""
    listed = unquote(address[7:]) if address.lower().startswith("mailto:") else address
    recipients = [part.strip() for part in re.split("[,;]", listed)]
    if not all(_MAIL_ADDRESS.fullmatch(part) and part.isprintable() for part in recipients):
        raise InvalidInputError(
            f"{mask_address(address)!r} is not a mail address; write it like mailto:you@example.com"
        )
    return recipients


def phone_number(address: str) -> str:
    """The number in `tel:+1 (555) 123-4567`, with or without the scheme, in the form E.164."""
    if not re.fullmatch(r"\+[1-9][0-9]{6,14}", number := _dialled(address)):
        raise InvalidInputError(
            f"{mask_address(address)!r} is not a phone number; write it like +15551234567, country code first"
        )
    return number


def _dialled(address: str) -> str:
    return re.sub(r"(?i)^(tel|phone):(//)?|[\s().-]", "", unquote(address))


def require_mailbox(mailbox: str) -> str:
    if not (mailbox.isprintable() and _MAIL_ADDRESS.fullmatch(parseaddr(mailbox)[1])):
        raise InvalidInputError(f"{mailbox!r} is not a sender; write it like Pagebell <bell@example.com>")
    return mailbox


def require_secret(secret: str) -> str:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise InvalidInputError(
            "a secret is whsec_ followed by base64; make one with `openssl rand -base64 32`"
        )
    return secret


def require_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (
            re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name) and value.isascii() and value.isprintable()
        ):
            raise InvalidInputError(f"the header {name!r} cannot be sent; use printable ASCII on one line")
    return {name: value.strip() for name, value in headers.items()}


class Target(BaseModel):
    """An address and the provider that understands it. A plain URL is accepted in place of the object."""

    model_config = ConfigDict(
        frozen=True,
        coerce_numbers_to_str=True,
        validate_by_name=True,
        json_schema_extra={"type": ["object", "string"]},
    )

    url: str = Field(description="The address, such as mailto:you@example.com or https://example.com/hook.")
    provider: Annotated[str, WithJsonSchema({"type": ["string", "null"]})] = Field(
        default="", description="The provider that sends to it. Default: the one for the address's scheme."
    )
    secret: Annotated[str, AfterValidator(require_secret)] | None = Field(
        default=None, description="Signs webhooks: whsec_ followed by base64."
    )
    headers: Annotated[dict[str, str], AfterValidator(require_headers), _HEADER_VALUES] = Field(
        default={}, description="More headers for a webhook."
    )
    template: Template | None = Field(
        default=None, description="Your own wording, in Jinja: the body, or an object with subject and body."
    )
    when: Rule | None = Field(default=None, description="This target's own rule, in place of the task's.")
    debounce: Pause | None = Field(
        default=None, description="This target's own debounce, in place of the task's."
    )
    quiet_hours: Hours | None = Field(
        default=None, alias="quietHours", description="This target's own quiet hours, or off."
    )
    digest: TimeOfDay | None = Field(default=None, description="This target's own time for a digest, or off.")

    @model_validator(mode="before")
    @classmethod
    def _find_provider(cls, value: object) -> object:
        fields = {"url": value} if isinstance(value, str) else value
        if not (isinstance(fields, dict) and isinstance(fields.get("url"), str)):
            return fields
        url, named = fields["url"].strip(), fields.get("provider")
        return {
            **fields,
            "url": url,
            "provider": provider_named(_scheme_of(url) if is_blank(named) else str(named)),
        }

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if self.provider == EMAIL:
            mail_addresses(self.url)
        elif self.provider == WEBHOOK:
            require_web_url(self.url)
        return self

    def split(self) -> list["Target"]:
        """Return one target for each mail recipient, so that a refused one is retried without the others."""
        if self.provider != EMAIL:
            return [self]
        return [
            self.model_copy(update={"url": f"mailto:{quote(name, safe='@+')}"})
            for name in mail_addresses(self.url)
        ]

    @property
    def key(self) -> str:
        """A fingerprint that is equal for two spellings of one destination."""
        if self.provider == PHONE:
            return fingerprint(PHONE, _dialled(self.url))
        return fingerprint(self.provider, mail_addresses(self.url) if self.provider == EMAIL else self.url)

    @property
    def label(self) -> str:
        return mask_address(self.url) or self.provider


def _scheme_of(url: str) -> str:
    if scheme := _SCHEME.match(url):
        return scheme[1]
    if "@" in url:
        return EMAIL
    if url.startswith("+"):
        return PHONE
    raise InvalidInputError(
        f"{url[:80]!r} is not a target; write it like mailto:you@example.com or https://example.com/hook"
    )
