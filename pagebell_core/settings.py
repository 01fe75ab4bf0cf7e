"""Read and validate the settings: from the environment, else a `.env` file, else the store."""

import io
import logging
import os
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import idna
from dotenv.parser import parse_stream
from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    PrivateAttr,
    ValidationError,
)

from pagebell_core.clock import DAY, HOUR, MINUTE, SECOND, format_duration, parse_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.task.fields import split_words
from pagebell_core.task.target import Target, phone_number, require_mailbox, require_secret
from pagebell_core.text_files import read_text_file
from pagebell_core.validation import explain, require_zone


def duration_within(least: int, most: int) -> BeforeValidator:
    def read(value: object) -> int:
        duration = value if isinstance(value, int) else parse_duration(str(value))
        if not least <= duration <= most:
            bounds = f"{format_duration(least)} to {format_duration(most)}"
            raise InvalidInputError(f"{value!r} is out of range; use a duration from {bounds}")
        return duration

    return BeforeValidator(read)


def service_url(example: str, *schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        try:
            parts = urlsplit(url)
            # A MongoDB URL may list several hosts, which only its driver can take apart.
            several = parts.scheme == "mongodb" and "," in parts.netloc
            valid = parts.scheme in schemes and (several or (parts.hostname and parts.port != 0))
            # A bare / ? or # in a password ends the host early, and the rest of it lands behind.
            valid = valid and ("@" in parts.netloc or "@" not in url)
        except ValueError:
            valid = False
        if not valid:
            # The URL is not repeated: in a malformed one, nobody can tell which part is the password.
            hint = ", and percent-encode any / ? # in the password" if "@" in url else ""
            raise InvalidInputError(f"the URL is not accepted; write it like {example}{hint}")
        return url

    return AfterValidator(check)


def matching(pattern: str, fix: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise InvalidInputError(f"{value!r} is not accepted; {fix}")
        return value

    return AfterValidator(check)


def _header_token(key: str) -> str:
    if not re.fullmatch("[!-~]+", key):
        raise InvalidInputError("the key is not accepted; it may hold only printable ASCII, without spaces")
    return key


def _public_url(url: str) -> str:
    """Normalise the URL as browsers write it in `Origin`, and drop a slash at its end."""
    parts = urlsplit(url)
    has_plain_path = re.fullmatch(r"(/[\w~-][\w.~-]*)*/?", parts.path, re.A)
    if parts.query or parts.fragment or "@" in url or not has_plain_path:
        raise InvalidInputError("the URL is not accepted; write it like https://example.com/pagebell")
    if not (host := parts.hostname or "").isascii():
        host = idna.encode(host, uts46=True).decode()
    port = "" if parts.port in (None, 443 if parts.scheme == "https" else 80) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}{parts.path.rstrip('/')}"


def split_targets(value: object) -> object:
    # A comma separates targets only before a scheme: `mailto:a@example.com,b@example.com` is one target.
    separator = r"\s*,\s*(?=[a-z][\w+.-]*:|\$\{)|[\s,]*\s"
    return re.split(separator, value.strip(" ,")) if isinstance(value, str) else value


def split_pairs(value: object) -> object:
    if not isinstance(value, str):
        return value
    pairs = [pair.lower().split("=") for pair in re.sub(r"\s*=\s*", "=", value).replace(",", " ").split()]
    if any(len(pair) != 2 for pair in pairs):
        raise InvalidInputError(f"{value!r} is not accepted; write it like example.com=0.5,example.org=10")
    return dict(pairs)


def lowered(value: object) -> str:
    return str(value).lower()


Folder = Annotated[Path, AfterValidator(Path.expanduser)]
Prefix = Annotated[str, matching(r"(?!amq\b)[\w-][\w.-]{0,63}", "use letters, digits, - and _")]
Listen = Annotated[str, matching(r"(\[[0-9a-fA-F:]+\]|[\w.-]*):[0-9]{1,5}", "write it like 127.0.0.1:8470")]
Networks = Annotated[tuple[IPvAnyNetwork, ...], BeforeValidator(split_words)]
Targets = Annotated[tuple[Target, ...], BeforeValidator(split_targets)]
Rate = Annotated[float, Field(ge=0, le=1_000_000)]
Age = Annotated[int, duration_within(SECOND, 36_500 * DAY)]
StoreUrl = Annotated[str, service_url("mongodb://host/database", "mongodb", "mongodb+srv")]
BrokerUrl = Annotated[str, service_url("amqp://user:password@host/", "amqp", "amqps")]
PublicUrl = Annotated[
    str, service_url("https://example.com/pagebell", "https", "http"), AfterValidator(_public_url)
]
WebUrl = Annotated[str, service_url("https://host/path", "https", "http")]
HostName = Annotated[str, matching(r"[A-Za-z0-9.-]{1,253}|\[[\w:.]+\]", "write it like bell.example.com")]
SmtpUrl = Annotated[str, service_url("smtp://user:password@host:587", "smtp", "smtps")]


PREFIX = "PAGEBELL_"

_MAIL_LOGIN = ("smtp", "smtp_token_url", "smtp_client_id", "smtp_client_secret", "smtp_refresh_token")
_MODEL_LOGIN = ("model_url", "model_key")
SECTIONS = {
    "mail": (*_MAIL_LOGIN, "smtp_name", "mail_from"),
    "targets": ("notify",),
    "model": (*_MODEL_LOGIN, "model", "model_timeout", "model_budget", "model_members"),
    "timezone": ("timezone",),
    "quotas": ("member_tasks", "member_checks", "member_mails"),
}
"""The settings that the store can hold, by the record that holds them."""
STORABLE = tuple(name for names in SECTIONS.values() for name in names)


def variable_of(name: str) -> str:
    return PREFIX + name.upper()


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Settings(BaseModel):
    """The settings of a process. `docs/settings.md` describes each of them.

    Those in `STORABLE` can change while it runs, so read them when they are needed, and keep no copy.
    """

    model_config = ConfigDict(frozen=True)

    home: Folder = Field(default_factory=lambda: user_data_path("pagebell", appauthor=False))
    store: StoreUrl | None = Field(default=None, repr=False)
    broker: BrokerUrl | None = Field(default=None, repr=False)
    prefix: Prefix = "pagebell"
    delay: Annotated[Literal["auto", "plugin", "ttl"], BeforeValidator(lowered)] = "auto"
    scan_interval: Annotated[int, duration_within(SECOND, 15 * MINUTE)] = MINUTE
    timezone: Annotated[str, AfterValidator(require_zone)] = "UTC"
    smtp: SmtpUrl | None = Field(default=None, repr=False)
    smtp_name: HostName | None = None
    smtp_token_url: WebUrl | None = None
    smtp_client_id: str | None = None
    smtp_client_secret: str | None = Field(default=None, repr=False)
    smtp_refresh_token: str | None = Field(default=None, repr=False)
    mail_from: Annotated[str, AfterValidator(require_mailbox)] | None = None
    notify: Targets = Field(default=(), repr=False)
    webhook_secret: Annotated[str, AfterValidator(require_secret)] | None = Field(default=None, repr=False)
    twilio_account: Annotated[str, matching(r"AC\w+", "use the account SID, AC…")] | None = None
    twilio_token: str | None = Field(default=None, repr=False)
    twilio_from: Annotated[str, AfterValidator(phone_number)] | None = None
    twilio_url: WebUrl = "https://api.twilio.com"
    model_url: WebUrl | None = Field(default=None, repr=False)
    model: str | None = None
    model_key: Annotated[str, AfterValidator(_header_token)] | None = Field(default=None, repr=False)
    model_timeout: Annotated[int, duration_within(SECOND // 10, HOUR)] = 30 * SECOND
    model_budget: int = Field(default=1000, ge=0)
    model_members: bool = False
    retry_delay: Annotated[int, duration_within(1, DAY)] = 30 * SECOND
    max_attempts: int = Field(default=50, ge=1)
    lease: Annotated[int, duration_within(SECOND // 2, HOUR)] = 30 * SECOND
    browser: str | None = None
    addresses: Annotated[Literal["auto", "public"], BeforeValidator(lowered)] = "auto"
    allow: Networks = ()
    member_networks: Networks = ()
    member_tasks: int = Field(default=5000, ge=1)
    member_checks: int = Field(default=10_000, ge=1)
    member_mails: int = Field(default=100, ge=1)
    site_rate: Rate = 2
    site_rates: Annotated[dict[str, Rate], BeforeValidator(split_pairs)] = {}
    max_memory: int = Field(default=2048, ge=1)
    listen: Listen = "127.0.0.1:8470"
    url: PublicUrl | None = None
    web_proxies: Networks = (ip_network("127.0.0.1"), ip_network("::1"))
    web_rate: Rate = 20
    operator: Targets = Field(default=(), repr=False)
    overdue: Annotated[int, duration_within(SECOND, 30 * DAY)] | None = None
    keep_unchanged: Age = 7 * DAY
    keep_failed: Age = 30 * DAY
    keep_changed: Age = 365 * DAY
    max_changes: int = Field(default=1000, ge=1)
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(lowered)] = "info"
    log_format: Annotated[Literal["text", "json"], BeforeValidator(lowered)] = "text"

    _stored: Mapping[str, str] = PrivateAttr(default={})
    _adopted: frozenset[str] = PrivateAttr(default=frozenset())

    @property
    def stored(self) -> Mapping[str, str]:
        """What the store held when it was last read, including what the environment overrides."""
        return self._stored

    def fixed_by(self, name: str) -> str | None:
        """Return the environment variable that keeps a stored value of this setting from counting.

        A server and its credentials come from one place, so that none is sent where it was not meant for.
        """
        given = self.model_fields_set - self._adopted
        together = next((names for names in (_MAIL_LOGIN, _MODEL_LOGIN) if name in names), ())
        return next((variable_of(each) for each in (name, *together) if each in given), None)

    def adopt(self, stored: Mapping[str, str]) -> None:
        """Take over the stored values in place, so that all who hold these settings see them at once."""
        if stored == self._stored:
            return
        free = [name for name in STORABLE if not self.fixed_by(name)]
        wanted = {name: stored[name] for name in free if name in stored}
        try:
            read = Settings.model_validate(wanted)
        except ValidationError as error:  # Such as a time zone that this machine does not know.
            logging.getLogger(__name__).warning("a stored setting is ignored: %s", explain(error))
            refused = {problem["loc"][0] for problem in error.errors()}
            read = Settings.model_validate({name: wanted[name] for name in wanted.keys() - refused})
        vars(self).update({name: getattr(read, name) for name in free})
        self.model_fields_set.difference_update(free)
        self.model_fields_set.update(read.model_fields_set)
        self._stored, self._adopted = dict(stored), frozenset(read.model_fields_set)

    def section(self, name: str) -> tuple[object, ...]:
        """Return the present values of one of `SECTIONS`, by which a change can be noticed."""
        return tuple(getattr(self, each) for each in SECTIONS[name])

    @property
    def overdue_after(self) -> int:
        return self.overdue or 20 * self.lease

    @property
    def listen_host(self) -> str:
        return self.listen.rpartition(":")[0].strip("[]") or "127.0.0.1"

    @property
    def url_host(self) -> str | None:
        return urlsplit(self.url or "").hostname

    @property
    def url_path(self) -> str:
        return urlsplit(self.url or "").path

    @property
    def url_origin(self) -> str | None:
        return self.url and self.url.removesuffix(self.url_path)

    @property
    def dashboard_url(self) -> str:
        """The start of the links in alerts. Without PAGEBELL_URL they work on this machine alone."""
        return self.url or f"http://localhost:{self.listen.rpartition(':')[2]}"

    @property
    def exposed(self) -> bool:
        """Tell whether other machines may reach the dashboard."""
        return not (is_loopback(self.listen_host) and is_loopback(self.url_host or "localhost"))

    def rate_for(self, site: str) -> float:
        """Return a site's rate. An override covers a host and its subdomains; the most specific wins."""
        if not self.site_rates:
            return self.site_rate
        labels = site.split(".")
        names = (".".join(labels[start:]) for start in range(len(labels)))
        return next((self.site_rates[name] for name in names if name in self.site_rates), self.site_rate)


def load_settings(environment: Mapping[str, str] = os.environ, env_file: Path = Path(".env")) -> Settings:
    """Load the settings. The environment wins over the file, and an empty value means the default."""
    variables = {**read_env_file(env_file), **environment}
    values = {
        name.upper().removeprefix(PREFIX).lower(): value.strip()
        for name, value in variables.items()
        if name.upper().startswith(PREFIX) and value.strip()
    }
    _warn_of_typos(values.keys() - Settings.model_fields.keys())
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InvalidInputError(explain(error, lambda field: variable_of(field.split(".")[0]))) from None


def _warn_of_typos(names: Iterable[str]) -> None:
    """Warn only of names near a setting's: secrets, providers and container platforms use the prefix too."""
    for name in sorted(name for name in names if not name.startswith(("secret_", "test_"))):
        for meant in get_close_matches(name, Settings.model_fields, n=1, cutoff=0.75):
            wrong, right = variable_of(name), variable_of(meant)
            logging.getLogger(__name__).warning("%s is no setting; did you mean %s?", wrong, right)


def read_env_file(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    variables = {}
    for line in parse_stream(io.StringIO(read_text_file(path))):
        if line.key and line.value is not None:
            variables[line.key] = line.value
        # Other programs may share the file, so only a broken line of ours is an error.
        elif (line.error or line.key) and PREFIX in line.original.string:
            # The parser counts from the first of the blank lines before it.
            text, first = line.original
            number = first + text.removesuffix(text.lstrip()).count("\n")
            raise InvalidInputError(f"{path}, line {number}: write it as NAME=value")
    return variables
