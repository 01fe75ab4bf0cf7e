"""How the fields of a request and of browser steps are shown. A reference to a secret is no secret."""

import re
from collections.abc import Callable

from pagebell_core.masking import MASK, SECRET_REFERENCE, mask_urls, names_a_credential

_ONLY_REFERENCES = re.compile(rf"(?i:(?:bearer|basic|token) )?(?:{SECRET_REFERENCE.pattern}[ :]?)+")
# These say what is wanted, and seeing them explains a task.
_HARMLESS_HEADERS = ("accept", "accept-language", "content-type", "user-agent")
_FORM_FIELD = re.compile(r"(?P<head>(?<![^&])(?P<name>[^=&]{1,200})=)(?P<value>[^&]+)")
_JSON_FIELD = re.compile(r'(?P<head>"(?P<name>[^"\\]{1,200})"\s*:\s*")(?P<value>(?:[^"\\]|\\.|(?!))++)')
_XML_FIELD = re.compile(r"(?P<head><(?P<name>[\w:.-]{1,200})>)(?P<value>[^<]+)")
_ASKS_FOR_A_SECRET = re.compile(r"(?i)(?<![a-z])(?:pw|pin|t?otp|2fa|cvv|cvc)(?![a-z])|kennwort|密码")


def _value(value: object) -> object:
    if value in (None, "") or (isinstance(value, str) and _ONLY_REFERENCES.fullmatch(value.strip())):
        return value
    return MASK


def _url(url: object) -> object:
    if not isinstance(url, str):
        return url
    # Masking keeps every separator, so the two can be compared piece by piece.
    pieces, shown = (re.split(r"([:@&?#=])", each) for each in (url, mask_urls(url)))
    if len(pieces) != len(shown):
        return "".join(shown)
    return "".join(
        old if SECRET_REFERENCE.fullmatch(old) else new for old, new in zip(pieces, shown, strict=True)
    )


def _proxy(url: object) -> object:
    """Some services put a key where the user goes, and a malformed URL may have a password anywhere."""
    if not isinstance(url, str) or "@" not in url:
        return url if isinstance(url, str) and url.rpartition("]")[2].count(":") <= 2 else _value(url)
    head, _, host = url.rpartition("@")
    scheme, slashes, credentials = head.partition("://") if "://" in head else ("", "", head)
    return f"{scheme}{slashes}{':'.join(str(_value(part)) for part in credentials.split(':', 1))}@{host}"


def _named(entries: object, separator: str, harmless: tuple[str, ...] = ()) -> object:
    """An object, `name=value` lines, or pairs."""

    def shown(name: object, value: object) -> object:
        return value if str(name).strip().lower() in harmless else _value(value)

    def line(entry: object) -> object:
        if isinstance(entry, list) and len(entry) == 2:
            return [entry[0], shown(*entry)]
        if not (isinstance(entry, str) and separator in entry):
            return _value(entry)
        name, _, value = entry.partition(separator)
        return entry if shown(name, value) == value else f"{name}{separator}{MASK}"

    if isinstance(entries, dict):
        return {name: shown(name, value) for name, value in entries.items()}
    return [line(entry) for entry in entries] if isinstance(entries, list) else line(entries)


def _headers(headers: object) -> object:
    return _named(headers, ":", _HARMLESS_HEADERS)


def _cookies(cookies: object) -> object:
    if isinstance(cookies, str):
        return ";".join(str(_named(entry, "=")) for entry in cookies.split(";"))
    return _named(cookies, "=")


def _basic_auth(auth: object) -> object:
    return _named(auth, ":", ("username",)) if isinstance(auth, dict | str) else _value(auth)


def _body(body: object) -> object:
    if isinstance(body, dict):
        return {
            name: _value(value) if names_a_credential(name) else _nested(value)
            for name, value in body.items()
        }
    if isinstance(body, list):
        return [_nested(each) for each in body]
    if not isinstance(body, str):
        return body
    fields = {"{": _JSON_FIELD, "[": _JSON_FIELD, "<": _XML_FIELD}.get(body.lstrip()[:1], _FORM_FIELD)
    return fields.sub(
        lambda found: (
            f"{found['head']}{_value(found['value'])}" if names_a_credential(found["name"]) else found[0]
        ),
        body,
    )


def _nested(value: object) -> object:
    return _body(value) if isinstance(value, dict | list) else value


def _steps(steps: object, in_login: bool = False) -> object:
    """Whatever a login types may be a credential. Elsewhere, the name of the input decides."""
    if isinstance(steps, list):
        return [_steps(step, in_login) for step in steps]
    if not isinstance(steps, dict):
        return steps
    shown = {name: _steps(_url(value), in_login) for name, value in steps.items()}
    about = " ".join(str(value) for name, value in steps.items() if name != "value")
    if "value" in steps and (in_login or names_a_credential(about) or _ASKS_FOR_A_SECRET.search(about)):
        shown["value"] = _value(steps["value"])
    return shown


MASKS: dict[str, Callable[[object], object]] = {
    "pageURL": _url,
    "proxy": _proxy,
    "headers": _headers,
    "cookies": _cookies,
    "basicAuth": _basic_auth,
    "body": _body,
    "steps": _steps,
    "login": lambda login: _steps(login, in_login=True),
}
