"""Mask the credentials in a task document, and turn masks back into what they stand for."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from pagebell.operations.tasks.changed_fields import differ
from pagebell_content.dom.naming import words
from pagebell_content.word_sets import names
from pagebell_core.errors import InvalidInputError
from pagebell_core.masking import MASK, SECRET_REFERENCE, mask_address, mask_urls, names_a_credential
from pagebell_core.task.documents import Fields, plain
from pagebell_core.task.fields import MAX_LIST_LENGTH
from pagebell_core.task.patch import Patch, apply_patch

_ONLY_REFERENCES = re.compile(rf"(?i:(?:bearer|basic|token) )?(?:{SECRET_REFERENCE.pattern}[ :]?)+")
# These say what is wanted, and seeing them explains a task.
_HARMLESS_HEADERS = ("accept", "accept-language", "content-type", "user-agent")
_FORM_FIELD = re.compile(r"(?P<head>(?<![^&])(?P<name>[^=&]{1,200})=)(?P<value>[^&]+)")
_JSON_FIELD = re.compile(r'(?P<head>"(?P<name>[^"\\]{1,200})"\s*:\s*")(?P<value>(?:[^"\\]|\\.|(?!))++)')
_XML_FIELD = re.compile(r"(?P<head><(?P<name>[\w:.-]{1,200})>)(?P<value>[^<]+)")
_ASKS_FOR_A_SECRET = re.compile(r"(?i)(?<![a-z])(?:pw|pin|t?otp|2fa|cvv|cvc)(?![a-z])|kennwort|密码")
_OPEN_FIELDS = names(
    """q query search term terms keyword keywords filter zip zipcode postcode postal city country location
    where date quantity qty amount size user username email mail"""
)
_FIELD_WORDS = names("input textarea field box name id type text aria label placeholder data testid")


def _masked_value(value: object) -> object:
    """Mask a value, unless it is empty or only refers to secrets, which reveals nothing."""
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
    """Mask a proxy's login. Some services use a key as the user, and a malformed URL is hidden whole."""
    if not isinstance(url, str) or "@" not in url:
        return url if isinstance(url, str) and url.rpartition("]")[2].count(":") <= 2 else _masked_value(url)
    head, _, host = url.rpartition("@")
    scheme, slashes, credentials = head.partition("://") if "://" in head else ("", "", head)
    login = ":".join(str(_masked_value(part)) for part in credentials.split(":", 1))
    return f"{scheme}{slashes}{login}@{host}"


def _named(entries: object, separator: str, harmless: tuple[str, ...] = ()) -> object:
    """Mask the values in an object, in `name=value` lines, or in pairs."""

    def shown(name: object, value: object) -> object:
        return value if str(name).strip().lower() in harmless else _masked_value(value)

    def line(entry: object) -> object:
        if isinstance(entry, list) and len(entry) == 2:
            return [entry[0], shown(*entry)]
        if not (isinstance(entry, str) and separator in entry):
            return _masked_value(entry)
        name, _, value = entry.partition(separator)
        return entry if shown(name, value) == value else f"{name}{separator}{MASK}"

    if isinstance(entries, dict):
        return {name: shown(name, value) for name, value in entries.items()}
    return [line(entry) for entry in entries] if isinstance(entries, list) else line(entries)


def _cookies(cookies: object) -> object:
    if isinstance(cookies, str):
        return ";".join(str(_named(entry, "=")) for entry in cookies.split(";"))
    return _named(cookies, "=")


def _basic_auth(auth: object) -> object:
    return _named(auth, ":", ("username",)) if isinstance(auth, dict | str) else _masked_value(auth)


def _body(body: object) -> object:
    if isinstance(body, dict):
        return {
            name: _masked_value(value) if names_a_credential(name) else _nested(value)
            for name, value in body.items()
        }
    if isinstance(body, list):
        return [_nested(each) for each in body]
    if not isinstance(body, str):
        return body
    fields = {"{": _JSON_FIELD, "[": _JSON_FIELD, "<": _XML_FIELD}.get(body.lstrip()[:1], _FORM_FIELD)
    return fields.sub(_masked_field, body)


def _masked_field(found: re.Match[str]) -> str:
    return (
        f"{found['head']}{_masked_value(found['value'])}" if names_a_credential(found["name"]) else found[0]
    )


def _nested(value: object) -> object:
    return _body(value) if isinstance(value, dict | list) else value


def _steps(steps: object, in_login: bool = False) -> object:
    """Mask everything that a login types. Other steps show a value only if its input is plainly open."""
    if isinstance(steps, list):
        return [_steps(step, in_login) for step in steps]
    if not isinstance(steps, dict):
        return steps
    shown = {name: _steps(_url(value), in_login) for name, value in steps.items()}
    about = " ".join(str(value) for name, value in steps.items() if name != "value")
    is_hidden = in_login or ("fill" in steps and not _is_open_field(str(steps["fill"])))
    if "value" in steps and (is_hidden or names_a_credential(about) or _ASKS_FOR_A_SECRET.search(about)):
        shown["value"] = _masked_value(steps["value"])
    return shown


def _is_open_field(selector: str) -> bool:
    """Tell whether a selector names a field such as a search box. Any other might pick a password field."""
    # Only the last part names the field itself, and a list of selectors may pick any of several.
    own = re.split(
        r"[\s>+~/]", re.sub(r"\[[^\]]*\]", lambda test: test[0].replace(" ", "-"), selector.strip())
    )[-1]
    named = words(own) - _FIELD_WORDS
    return bool(named) and named <= _OPEN_FIELDS and not re.search(r"[,|\d]", selector)


def _masked_target(target: object) -> object:
    if isinstance(target, list):
        return [_masked_target(each) for each in target]
    if not isinstance(target, dict):
        return mask_address(target) if isinstance(target, str) else target
    shown = dict(target)
    if "url" in target:
        shown["url"] = _masked_target(target["url"])
    if target.get("secret"):
        shown["secret"] = _masked_value(target["secret"])
    if isinstance(target.get("headers"), dict):
        shown["headers"] = _named(target["headers"], ":")
    return shown


def _extra(extra: object) -> object:
    if isinstance(extra, dict) and "alertTarget" in extra:
        return {**extra, "alertTarget": _masked_target(extra["alertTarget"])}
    return extra


_MASKERS: dict[str, Callable[[object], object]] = {
    "pageURL": _url,
    "proxy": _proxy,
    "headers": lambda headers: _named(headers, ":", _HARMLESS_HEADERS),
    "cookies": _cookies,
    "basicAuth": _basic_auth,
    "body": _body,
    "steps": _steps,
    "login": lambda login: _steps(login, in_login=True),
    "notify": _masked_target,
    "extra": _extra,
}


_URL = re.compile(r"(?s)(\w+://[^/?#]*)([^?#]*\??)([^#]*)(.*)")
"""Splits a URL into the site with its login, the path, the query and the fragment."""


def masked(fields: Fields) -> Fields:
    return {name: _MASKERS[name](value) if name in _MASKERS else value for name, value in fields.items()}


def keep_masked(new: Fields, old: Fields) -> Fields:
    """Return `new` with each mask of a value in `old` replaced by that value.

    A field that comes back as JSON shows it, with its ObjectIds and dates as text, is restored too.
    """
    if isinstance(was := old.get("notify"), dict) and isinstance(target := new.get("notify"), dict):
        require_headers_stay([was.get("url")], [target.get("url")], target.get("headers"))
    shown = masked(old)
    kept, moved = dict(new), _moved_fields(new, old)
    for name in new.keys() & old.keys():
        if name in moved:
            _refuse_masks(name, new[name])
        elif not differ(new[name], json.loads(json.dumps(shown[name], default=plain))):
            kept[name] = old[name]
        elif name in _MASKERS:
            kept[name] = _unmasked(new[name], old[name], shown[name])
    return kept


def patched_in_place(fields: Fields, patch: Patch) -> Fields:
    """Apply a patch to a stored task. Raises InvalidInputError if a credential would go to another site."""
    edited = apply_patch(fields, patch)
    if isinstance(was := fields.get("notify"), dict) and isinstance(edited.get("notify"), dict):
        target: Any = apply_patch(fields | masked({"notify": was}), patch)["notify"]
        require_headers_stay([was.get("url")], [target.get("url")], target.get("headers"))
    if moved := _moved_fields(edited, fields):
        shown = apply_patch(fields | masked({name: fields[name] for name in moved}), patch)
        for name in moved:
            _refuse_masks(name, shown.get(name))
    return edited


def is_same_site(old: object, new: object) -> bool:
    """Tell whether `new` has the host and port of `old`, apart from `www.` and a step up to https."""
    try:
        before, after = (urlsplit(str(url).strip().replace("\\", "/")) for url in (old, new))
        places = {((each.hostname or "").removeprefix("www."), each.port) for each in (before, after)}
    except ValueError:
        return old == new
    return len(places) == 1 and after.scheme in (before.scheme, "https")


def require_headers_stay(old_urls: Sequence[object], new_urls: Sequence[object], headers: object) -> None:
    """Refuse a target's masked headers if it has gained a web address at another site."""
    gained = [url for url in new_urls if str(url).lower().startswith(("http:", "https:"))]
    if not all(any(is_same_site(old, new) for old in old_urls) for new in gained):
        _refuse_masks("headers", headers)


def _moved_fields(new: Fields, old: Fields) -> list[str]:
    """Return the fields whose credentials `new` would send to a site that `old` does not lead to."""
    return [
        name
        for name in ("login", "steps", "basicAuth", "headers", "cookies", "body")
        if name in new and name in old
        if not all(any(is_same_site(was, now) for was in _sites(old, name)) for now in _sites(new, name))
    ]


def _sites(fields: Fields, name: str) -> list[object]:
    """Return the addresses that a field's credentials may be entered at."""
    start, steps = fields.get("pageURL"), fields[name] if name == "steps" else []
    if name == "login" and isinstance(login := fields[name], dict):
        start, steps = login.get("url"), login.get("steps")
    listed = [step for step in (steps if isinstance(steps, list) else [steps]) if isinstance(step, dict)]
    last = max((index for index, step in enumerate(listed) if "value" in step), default=0)
    visited = [str(step["goto"]) for step in listed[:last] if step.get("goto")]
    return [start, *(url for url in visited if not re.match(r"/(?![/\\])", url))]


def _refuse_masks(name: str, value: object) -> None:
    try:
        require_unmasked({name: value})
    except InvalidInputError:
        field = "login.steps" if name == "login" else name
        problem = "what was stored for one site is not sent to another; enter the credentials again"
        raise InvalidInputError(f"{field}: {problem}", field) from None


def _unmasked(new: object, old: object, shown: object) -> object:
    if new == shown:
        return old
    if isinstance(new, dict) and isinstance(old, dict) and isinstance(shown, dict):
        return {name: _unmasked(value, old.get(name), shown.get(name)) for name, value in new.items()}
    # Matching takes the product of two lengths. A mask that it passes over is refused, and so not lost.
    if max(_entry_count(new), _entry_count(shown)) > MAX_LIST_LENGTH:
        return new
    if isinstance(new, list) and old is not None:
        olds, showns = (old, shown) if isinstance(old, list) and isinstance(shown, list) else ([old], [shown])
        unused = list(zip(olds, showns, strict=True))
        entries = [_unmasked_entry(entry, unused) for entry in new]
        written = [_address(entry) for entry in new]
        for _, left in unused:
            if MASK in str(address := _address(left)) and address in written:
                raise InvalidInputError(f"{address} stands for several targets; write out the one to keep")
        return entries
    if isinstance(new, str) and isinstance(old, str) and isinstance(shown, str) and MASK in new:
        return _unmasked_url(new, old, shown) or _unmasked_parts(new, old, shown)
    return new


def _entry_count(value: object) -> int:
    return len(value) if isinstance(value, list) else value.count(MASK) if isinstance(value, str) else 1


def _unmasked_url(new: str, old: str, shown: str) -> str | None:
    """Restore the masked parts of an address whose other parts were edited, if its site is the same."""
    news, olds, showns = (_URL.fullmatch(text) for text in (new, old, shown))
    if not (news and olds and showns and news[1] == showns[1]):
        return None
    pieces = zip(news.groups(), olds.groups(), showns.groups(), strict=True)
    return "".join(was if now == seen else _unmasked_parts(now, was, seen) for now, was, seen in pieces)


def _unmasked_parts(new: str, old: str, shown: str) -> str:
    """Restore the masked parts of a form, a query or a line of cookies whose other parts were edited."""
    news, olds, showns = (re.split(r"([&;,]\s*)", text) for text in (new, old, shown))
    if len(olds) != len(showns):
        return new
    unused: list[tuple[object, object]] = [pair for pair in zip(olds, showns, strict=True) if MASK in pair[1]]
    return "".join(str(_unmasked_entry(part, unused)) if MASK in part else part for part in news)


def _unmasked_entry(entry: object, unused: list[tuple[object, object]]) -> object:
    """Restore one entry of a list. Two can share a mask, so each old entry is used once, in order."""
    for index, (old, shown) in enumerate(unused):
        if _address(entry) == _address(shown):
            del unused[index]
            if isinstance(entry, dict):
                old, shown = (each if isinstance(each, dict) else {"url": each} for each in (old, shown))
                return _unmasked(entry, old, shown)
            return old
    return entry


def _address(entry: object) -> object:
    """Return what identifies an entry: a target's URL, or the input that a step fills."""
    if not isinstance(entry, dict):
        return entry
    return next((entry[name] for name in ("url", "fill", "select") if name in entry), entry)


_DUMMY_TOKEN = "a1" * 12


def require_unmasked(fields: Fields) -> None:
    """Refuse a mask in a credential's place. Stars elsewhere, as in a pattern, are allowed."""
    for name, value in fields.items():
        if MASK in repr(value) and _is_mask(value, masked({name: _with_dummy_tokens(value)})[name]):
            raise InvalidInputError(
                f"{name}: {MASK} stands for a credential that was masked; write the credential in its place",
                name,
            )


def _with_dummy_tokens(value: object) -> object:
    if isinstance(value, dict):
        return {name: _with_dummy_tokens(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_dummy_tokens(item) for item in value]
    return value.replace(MASK, _DUMMY_TOKEN) if isinstance(value, str) else value


def _is_mask(written: object, shown: object) -> bool:
    if isinstance(written, dict) and isinstance(shown, dict):
        return any(_is_mask(item, shown.get(name)) for name, item in written.items())
    if isinstance(written, list) and isinstance(shown, list):
        return any(map(_is_mask, written, shown))
    return isinstance(written, str) and MASK in written and written == shown
