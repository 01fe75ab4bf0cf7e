"""Validate a target: where an alert goes, and the template that words it."""

import base64
import re
from email.utils import parseaddr
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Self
from urllib.parse import quote, unquote

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema, model_validator

from pagebell_content.hashing import fingerprint
from pagebell_core.errors import InvalidInputError
from pagebell_core.masking import SECRET_REFERENCE, mask_address
from pagebell_core.task.chat_addresses import recipient_hint, split_recipients
from pagebell_core.task.fields import is_blank
from pagebell_core.task.rule import Rule
from pagebell_core.task.schedule import DigestTimes, Hours, Pause
from pagebell_core.validation import require_web_url

if TYPE_CHECKING:
    from jinja2.nodes import Node

MAX_SOURCE = 16_000


@lru_cache(maxsize=1024)
def require_template(source: str) -> str:
    """Only parse the template. Compiling it would work out constants such as `9 ** 9 ** 9`."""
    from jinja2 import Environment, TemplateSyntaxError, nodes

    if not source.strip() or len(source) > MAX_SOURCE:
        raise InvalidInputError(f"a template has 1 to {MAX_SOURCE:,} characters")
    try:
        for node in Environment().parse(source).find_all(nodes.Node):
            if problem := _problem(node):
                raise InvalidInputError(f"line {node.lineno}: {problem}")
    except TemplateSyntaxError as error:
        cause = (error.message or "").split(". ")[0].rstrip(".")
        raise InvalidInputError(f"line {error.lineno} is not valid Jinja: {cause}") from None
    except RecursionError:
        raise InvalidInputError("the template is nested too deeply; simplify it") from None
    return source


def _problem(node: "Node") -> str | None:
    from jinja2 import filters, nodes, tests

    match node:
        case nodes.Include() | nodes.Extends() | nodes.Import() | nodes.FromImport():
            return "a template cannot load other templates"
        case nodes.Filter(name="safe") | nodes.EvalContextModifier():
            return "page text is always escaped; remove `safe` and `autoescape`"
        case nodes.Filter(name=name) if name not in filters.FILTERS:
            return f"there is no filter named {name!r}"
        case nodes.Test(name=name) if name not in tests.TESTS:
            return f"there is no test named {name!r}"
        case nodes.Getattr(attr=name) if name.startswith("__"):
            return f"the attribute {name!r} is off limits"
    return None


Source = Annotated[str, AfterValidator(require_template)]


class Template(BaseModel):
    """A target's own subject and body. A plain string in place of the object is the body."""

    model_config = ConfigDict(frozen=True, extra="forbid", json_schema_extra={"type": ["object", "string"]})

    subject: Source | None = Field(default=None, description="A Jinja template for the subject.")
    body: Source | None = Field(default=None, description="A Jinja template for the body.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        if isinstance(value, str):
            return {"body": value or None}
        if not isinstance(value, dict) or value.keys() - {"subject", "body"}:
            raise InvalidInputError('a template is a text, or {"subject": …, "body": …}')
        return value


EMAIL = "email"
WEBHOOK = "webhook"
PHONE = "phone"
CHANNEL = "channel"
FROM_SECRET = "secret"
"""Stands for the provider of an address whose scheme is inside a secret."""

_PROVIDER_ALIASES = {"mailto": EMAIL, "nodemailer": EMAIL, "http": WEBHOOK, "https": WEBHOOK, "tel": PHONE}
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+._-]*):")
_MAIL_ADDRESS = re.compile(r'[^\s@<>(),;:"\\\[\]]{1,64}@[\w-]{1,63}(\.[\w-]{1,63})*')
_HEADER_VALUES = WithJsonSchema({"type": "object", "additionalProperties": {"type": ["string", "number"]}})


def provider_named(name: str) -> str:
    name = name.strip().lower()
    return _PROVIDER_ALIASES.get(name, name)


def mail_addresses(address: str) -> list[str]:
    """The recipients in `mailto:a@example.com,b@example.com`, with or without the scheme."""
    listed = address
    if found := re.fullmatch(r"(?is)mailto:(?://)?(.*?)/?(?:\?(.*))?", address):
        # A mail link may carry a subject or a body, which say nothing about the recipients.
        fields = [field.partition("=") for field in (found[2] or "").split("&")]
        more = [value for name, _, value in fields if name.lower() in ("to", "cc", "bcc")]
        listed = unquote(",".join(filter(None, [found[1], *more])))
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


def require_channel_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        shown = mask_address(name)[:80]
        raise InvalidInputError(f"{shown!r} cannot name a channel; use up to 64 letters, digits, - and _")
    return name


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


def _secret_or_reference(secret: str) -> str:
    return secret if SECRET_REFERENCE.search(secret) else require_secret(secret)


def require_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        is_token = re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name)
        if not (is_token and value.isascii() and value.isprintable()):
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

    url: str = Field(
        repr=False,
        description="The address, such as mailto:you@example.com, https://example.com/hook or channel:NAME.",
    )
    provider: Annotated[str, WithJsonSchema({"type": ["string", "null"]})] = Field(
        default="", description="The provider that sends to it. Default: the one for the address's scheme."
    )
    secret: Annotated[str, AfterValidator(_secret_or_reference)] | None = Field(
        default=None, repr=False, description="Signs webhooks: whsec_ followed by base64."
    )
    headers: Annotated[dict[str, str], AfterValidator(require_headers), _HEADER_VALUES] = Field(
        default={}, repr=False, description="More headers for a webhook."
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
    digest: DigestTimes | None = Field(
        default=None, description="This target's own times for a digest, or off."
    )

    @model_validator(mode="before")
    @classmethod
    def _find_provider(cls, value: object) -> object:
        fields = {"url": value} if isinstance(value, str) else value
        if not (isinstance(fields, dict) and isinstance(fields.get("url"), str)):
            return fields
        url, named = fields["url"].strip(), fields.get("provider")
        provider = provider_named(_scheme_of(url) if is_blank(named) else str(named))
        return {**fields, "url": url, "provider": provider}

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if self.provider == CHANNEL:
            require_channel_name(self.channel_name)
        elif self.is_indirect:
            return self
        elif self.provider == EMAIL:
            mail_addresses(self.url)
        elif self.provider == WEBHOOK:
            require_web_url(self.url)
        return self

    @property
    def channel_name(self) -> str:
        """The name in `channel:NAME`, or "" for any other target."""
        return re.sub(r"(?i)^channel:(//)?", "", self.url) if self.provider == CHANNEL else ""

    @property
    def is_indirect(self) -> bool:
        """Whether the address is known only when an alert is sent, being a channel's or holding a secret."""
        return self.provider == CHANNEL or SECRET_REFERENCE.search(self.url) is not None

    def split(self) -> list["Target"]:
        """Return one target for each recipient, so that a refused one is retried without the others."""
        if self.provider != EMAIL:
            urls = split_recipients(self.url)
            return [self] if len(urls) == 1 else [self.model_copy(update={"url": url}) for url in urls]
        if self.is_indirect:
            names = [name.strip() for name in re.split("[,;]", re.sub("(?i)^mailto:(//)?", "", self.url))]
        else:
            names = [quote(name, safe="@+") for name in mail_addresses(self.url)]
        urls = [f"mailto:{name}" for name in names]
        return [self.model_copy(update={"url": url}) for url in urls]

    @property
    def key(self) -> str:
        """A fingerprint that is equal for two spellings of one destination."""
        if self.is_indirect:
            return fingerprint(self.provider, self.channel_name or self.url)
        if self.provider == PHONE:
            return fingerprint(PHONE, _dialled(self.url))
        return fingerprint(self.provider, mail_addresses(self.url) if self.provider == EMAIL else self.url)

    @property
    def label(self) -> str:
        """The masked address, with enough of a chat's recipient to tell it from the others."""
        shown = mask_address(self.url) or self.provider
        if self.provider == EMAIL and not self.is_indirect and "?" not in self.url:
            return unquote(shown)
        return f"{shown}/{hint}" if (hint := recipient_hint(self.url)) else shown


def _scheme_of(url: str) -> str:
    if re.match(r"(?i)mailto://([^/?@]*:[^/?]*@|.*[?&](smtp|user|pass)=)", url):
        return "mailtos"  # Apprise's form, which names a server and a login.
    if scheme := _SCHEME.match(url):
        return scheme[1]
    if SECRET_REFERENCE.match(url):
        return FROM_SECRET
    if "@" in url:
        return EMAIL
    if url.startswith("+"):
        return PHONE
    raise InvalidInputError(
        f"{url[:80]!r} is not a target; write it like mailto:you@example.com or https://example.com/hook"
    )
