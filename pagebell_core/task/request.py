"""The fields of a task that say how its page is requested."""

import json
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pagebell_core.clock import MINUTE, SECOND, parse_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.masking import SECRET_REFERENCE
from pagebell_core.task.fields import (
    ANY_TEXT,
    TEXT_SCHEMA,
    Choice,
    Duration,
    OneOrMore,
    Section,
    as_list,
    as_text,
    object_with,
    split_words,
    text_matching,
)
from pagebell_core.validation import require_web_url

Pairs = tuple[tuple[str, str], ...]
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]

DEFAULT_TIMEOUT = 30 * SECOND
MAX_TIMEOUT = 5 * MINUTE
MAX_BODY_LENGTH = 256 * 1024
MAX_VALUE_LENGTH = 16 * 1024
PROXY_PORTS = {"http": 80, "socks4": 1080, "socks4a": 1080, "socks5": 1080, "socks5h": 1080}

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]{1,200}", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SET_BY_THE_CLIENT = {"content-length", "transfer-encoding", "connection", "upgrade", "proxy-authorization"}


def require_proxy(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in PROXY_PORTS and parts.hostname and parts.port != 0
        valid = valid and parts.path in ("", "/") and not (parts.query or parts.fragment)
    except ValueError:
        valid = False
    if not valid:
        # The URL is not repeated: in a malformed one, nobody can tell which part is the password.
        raise InvalidInputError(
            "the URL is not accepted; write it like http://host:3128 or socks5://user:password@host:1080"
        )
    return url.strip()


def require_one_line(name: str, value: str) -> str:
    if _CONTROL.search(value) or len(value) > MAX_VALUE_LENGTH:
        raise InvalidInputError(
            f"the value of {name} must be one line of at most {MAX_VALUE_LENGTH} characters"
        )
    return value


def _proxy(value: object) -> str:
    text = str(value).strip()
    return text if SECRET_REFERENCE.search(text) else require_proxy(text)


def _pairs(value: object, separator: str, example: str) -> Pairs:
    """Read names and values from an object, or from lines such as `name=value`."""
    entries = as_list(list(value.items()) if isinstance(value, dict) else value)
    pairs = []
    for entry in entries:
        parts = entry.split(separator, 1) if isinstance(entry, str) else entry
        name, text = parts if isinstance(parts, list | tuple) and len(parts) == 2 else (None, None)
        text = as_text(text)
        if not (isinstance(name, str) and _TOKEN.fullmatch(name.strip()) and isinstance(text, str)):
            raise InvalidInputError(f"each entry needs a plain name and a text; write it like {example}")
        pairs.append((name.strip(), require_one_line(name.strip(), text.strip())))
    if sum(len(text) for _, text in pairs) > MAX_VALUE_LENGTH:
        raise InvalidInputError(
            f"the values have more than {MAX_VALUE_LENGTH} characters in all; remove some"
        )
    return tuple(pairs)


def _headers(value: object) -> Pairs:
    headers = _pairs(value, ":", '{"Accept-Language": "de"}')
    for name, _ in headers:
        if name.lower() in _SET_BY_THE_CLIENT:
            raise InvalidInputError(f"Pagebell sets {name} itself; remove it")
    return headers


def _cookies(value: object) -> Pairs:
    entries = [entry for entry in value.split(";") if entry.strip()] if isinstance(value, str) else value
    cookies = _pairs(entries, "=", '{"currency": "EUR"}')
    for name, text in cookies:
        if ";" in text:
            raise InvalidInputError(f"the value of {name} has a semicolon; write it as %3B")
    return cookies


def _basic_auth(value: object) -> tuple[str, str]:
    parts: list[object] = []
    if isinstance(value, dict) and value.keys() <= {"username", "password"}:
        parts = [as_text(value.get("username")), as_text(value.get("password") or "")]
    elif isinstance(value, str):
        parts = [*value.split(":", 1)]
    match parts:
        case [str(user), str(password)] if ":" not in user:
            return require_one_line("username", user), require_one_line("password", password)
    raise InvalidInputError('write it like "name:password" or {"username": "name", "password": "password"}')


def _body(value: object) -> str:
    try:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError):
        raise InvalidInputError("it cannot be sent as JSON; write it as text") from None
    if len(text) > MAX_BODY_LENGTH:
        raise InvalidInputError(f"it is longer than {MAX_BODY_LENGTH} characters; shorten it")
    return text


def _timeout(value: object) -> int:
    text = str(as_text(value)).strip()
    timeout = parse_duration(f"{text}s" if text.replace(".", "", 1).isdigit() else text)
    if not 100 <= timeout <= MAX_TIMEOUT:
        raise InvalidInputError(f"{value!r} is out of range; use a duration from 100ms to 5m, such as 30s")
    return timeout


def _status(value: object) -> int:
    text = str(as_text(value)).strip()
    if not re.fullmatch("[2-5][0-9][0-9]", text) or text == "304":
        raise InvalidInputError(f"{value!r} cannot count as content; use a status such as 404")
    return int(text)


def _upper(value: object) -> object:
    return value.strip().upper() if isinstance(value, str) else value


_PAIRS: Any = dict[str, ANY_TEXT] | tuple[str | tuple[ANY_TEXT, ANY_TEXT], ...]
_LOGIN: Any = str | object_with({"username": TEXT_SCHEMA, "password": TEXT_SCHEMA}, "username")
_STATUS: Any = Annotated[int, Field(ge=200, le=599)]


class RequestFields(Section, defer_build=True):
    page_url: Annotated[str, AfterValidator(require_web_url)] = Field(
        alias="pageURL", description="The page to watch: an http or https address."
    )
    method: Annotated[Method, BeforeValidator(_upper)] | None = Field(
        default=None, description="The HTTP method. Default: GET, or POST with a body."
    )
    body: Annotated[str, BeforeValidator(_body, Any)] | None = Field(
        default=None, repr=False, description="The request's body: text, or an object that is sent as JSON."
    )
    headers: Annotated[Pairs, BeforeValidator(_headers, _PAIRS)] = Field(
        default=(), repr=False, description="Request headers, as an object or as `Name: value` lines."
    )
    cookies: Annotated[Pairs, BeforeValidator(_cookies, _PAIRS)] = Field(
        default=(), repr=False, description="Cookies, as an object or as `a=1; b=2`."
    )
    basic_auth: Annotated[tuple[str, str], BeforeValidator(_basic_auth, _LOGIN)] | None = Field(
        default=None, repr=False, description="`name:password`, or an object with username and password."
    )
    proxy: Annotated[str, BeforeValidator(_proxy)] | None = Field(
        default=None, repr=False, description="An http or SOCKS proxy, such as socks5://host:1080."
    )
    timeout: Annotated[int, BeforeValidator(_timeout, Duration | float)] = Field(
        default=DEFAULT_TIMEOUT,
        description="How long a fetch may take, from 100ms to 5m; digits are seconds. Default: 30s.",
    )
    verify_tls: bool = Field(default=True, description="false accepts any certificate.")
    accept_status: Annotated[
        OneOrMore[Annotated[int, BeforeValidator(_status)]],
        BeforeValidator(split_words, tuple[_STATUS, ...] | text_matching("[0-9, ]+")),
    ] = Field(default=(), description="HTTP statuses that count as content, such as 202 or 404.")
    robots: bool = Field(default=False, description="Obey robots.txt.")
    engine: Choice[Literal["auto", "browser", "http"]] = Field(
        default="auto",
        description="How the page is fetched. Default: auto, which uses the browser only where it must.",
    )

    @model_validator(mode="after")
    def _check_request(self) -> Self:
        if self.method == "GET" and self.body is not None:
            raise InvalidInputError(
                'body: a GET request has none; set method to "POST", or remove body', "body"
            )
        return self

    def request_part(self) -> dict[str, Any]:
        """Return these fields as a definition holds them."""
        part = self.values_of(RequestFields)
        part["url"] = part.pop("page_url")
        part["method"] = self.method or ("GET" if self.body is None else "POST")
        return part | {"accept_status": tuple(sorted(set(self.accept_status)))}
