"""Recognise the error that a JSON API sends under a status of success."""

import re
from collections.abc import Iterator
from itertools import islice

from pagebell_content.substitutes.vocabulary import (
    ABOUT_THE_REQUEST,
    ABOUT_THE_SITE,
    NEWS,
    TECHNICAL_FAULT,
    WORDS,
)
from pagebell_content.word_sets import names

MAX_VALUES = 5000
"""The shape of a document is taken from so many of its values."""

_ERRORS = names(
    """error errors err errmsg errno errcode errorcode errormessage errormessages errormsg errordescription
    exception fault fehler erreur errore erro errores fout
    hata błąd chyba hiba virhe ошибка 错误 エラー 오류"""
)
_SUCCESS = names("ok success successful succeeded")
_STATUS = names("status statuscode code cod result stat type responsecode")
_GOOD = names("ok success true 0 1 200")
_MESSAGES = names(
    """message messages msg detail details note information info reason description title statusmessage
    meldung nachricht mensaje mensagem messaggio"""
)
_ENVELOPE = _ERRORS | _SUCCESS | _STATUS | _MESSAGES
_ENVELOPE |= names("meta timestamp time requestid traceid jsonrpc documentationurl retryafter path instance")
_ENVELOPE |= names("id ts date datetime servertime generatedat took elapsed")
_VITAL_SIGNS = names(
    """uptime health healthy checks services components dependencies incident incidents latency db database
    build job pipeline deployment backup"""
)
_CONDITIONS = names("ok up healthy operational online running connected pass passed passing green")
_IDENTITY = names("version service app application name host hostname env environment region revision")
_FAILED = re.compile(r"(?i)(?:[45]\d\d|(?:\w+_)?(?:err|fail|denied|invalid|unauthori|over_|limit|notok)\w*)")
_NO_RESULTS = re.compile(
    r"(?i)(?:there (?:are|is) )?(?:no|nothing|keine?|aucune?|nessuna?|nenhuma?|geen|sin)\b"
)
_NONE_LEFT = re.compile(r"(?i)no \w+ (?:are )?(?:available|found|left)\W*")


def error_text(new: object, old: object = None) -> str | None:
    """Return the error that `new` reports in place of the data of `old`, or None if it reports none.

    Without `old`, the answer must hold no data at all.
    """
    if isinstance(new, str) and isinstance(old, dict | list):
        new = {"message": new}
    top, earlier = _fields(new), _fields(old)
    messages = [text for name, text in top.items() if name in _MESSAGES and isinstance(text, str) and text]
    errors = [value for name, value in top.items() if _reports_failure(name, value, earlier)]
    data = {path for path, value in _leaves(new) if value not in (None, "", [], {})}
    is_new_shape = top.keys().isdisjoint(earlier)
    if old is None:
        is_error = bool(errors) and not data
    elif any(_reports_failure(name, value, {}) for name, value in earlier.items()):
        return None
    elif errors:
        before = dict(_leaves(old))
        # An error may fill the data's keys with blanks and zeros.
        kept = {
            p for p, value in _leaves(new) if p in before and (value or value is False or before[p] == value)
        }
        is_lost = 2 * len(kept) <= len(before) if before else is_new_shape and not data
        # An error echoes the request at most. A field with a new value shows that the data is alive.
        is_error = is_lost and not any(
            value and before.get(path, value) != value for path, value in _leaves(new)
        )
    else:  # A message has taken the place of the data. If it stands alone, its language does not matter.
        is_plain = not any(_leaves(new)) and not all(
            _NO_RESULTS.match(m) or NEWS.search(m.lower()) for m in messages
        )
        is_named = not any(len(path) > 1 for path in data) and any(map(_names_a_fault, messages))
        is_error = is_new_shape and (is_plain or is_named)
    said = [
        *(text for error in errors for text in _texts(error) if not _FAILED.fullmatch(text[:100])),
        *messages,
    ]
    text = max(said, key=len, default="")
    is_empty_list = (
        _NONE_LEFT.fullmatch(text) and not is_new_shape and not ABOUT_THE_SITE.search(text.lower())
    )
    if not is_error or is_empty_list:
        return None
    if old is not None and errors and not ABOUT_THE_REQUEST.search(text.lower()):
        is_news = NEWS.search(text.lower()) and not (
            ABOUT_THE_SITE.search(text.lower()) or _names_a_fault(text)
        )
        if is_news or _is_own_status(top, earlier, dict(_leaves(old)), text):
            return None
    return text


def is_status_field(name: str) -> bool:
    """Return whether a field of this name tells of success or failure."""
    return _plain(name) in _STATUS | _SUCCESS | _ERRORS


def _is_own_status(
    top: dict[str, object], earlier: dict[str, object], data: dict[tuple[str, ...], object], text: str
) -> bool:
    """Return whether the status that has turned bad is what the document reports, and not its envelope."""
    if not any(name in earlier and _reports_failure(name, value, earlier) for name, value in top.items()):
        return False
    fields = {path[0] for path in data}
    if fields <= _IDENTITY or fields & _VITAL_SIGNS:
        return True
    if 2 * sum(str(value).lower() in _CONDITIONS for value in data.values()) >= len(data):
        return True
    # A few readings are those of a device or a job, if its report keeps its form or gives no reason.
    is_flat = not any(value and isinstance(value, dict | list) for value in earlier.values())
    is_technical = TECHNICAL_FAULT.search(text.lower()) or any(
        str(top.get(name)).startswith(("4", "5")) for name in _STATUS
    )
    return is_flat and not is_technical and (not text or earlier.keys() <= top.keys())


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _names_a_fault(text: str) -> bool:
    return any(WORDS[kind].search(text.lower()) for kind in ("error_page", "block_page", "maintenance"))


def _fields(value: object) -> dict[str, object]:
    """Return an object's fields by their plain names, looking through a list or field that only wraps it."""
    if isinstance(value, list) and len(value) == 1:
        fields = _fields(value[0]) if isinstance(value[0], dict) else {}
        return fields if fields.keys() <= _ENVELOPE else {}
    if not isinstance(value, dict):
        return {}
    fields = {_plain(key): each for key, each in value.items()}
    if isinstance(wrapped := fields.get("data"), dict) and wrapped and wrapped.keys() <= _ERRORS:
        return fields | wrapped | {"data": None}
    inner = next((fields[name] for name in ("response", "meta", "status") if name in fields), None)
    return _fields(inner) if len(fields) == 1 and isinstance(inner, dict) else fields


def _reports_failure(name: str, value: object, earlier: dict[str, object]) -> bool:
    if name in _ERRORS:
        return bool(value) and str(value).lower() not in ("0", "false", "none", "ok")
    if name in _SUCCESS:
        return value in (False, "false")
    # A status such as "running" is that of the subject, so its "failed" is news.
    if name not in _STATUS or str(earlier.get(name, "ok")).lower() not in _GOOD:
        return False
    if isinstance(value, int) and earlier.get(name, value) != value:
        return True
    if isinstance(value, int) and "cod" in name:
        return not 0 <= value < 400
    return isinstance(value, str | int) and bool(_FAILED.fullmatch(str(value)[:100]))


def _leaves(document: object) -> Iterator[tuple[tuple[str, ...], object]]:
    """Yield the values that are data, each with the keys that lead to it."""
    for name, value in (_fields(document) or {"": document}).items():
        holds_data = isinstance(value, dict | list) and name not in _ERRORS and name != "meta"
        if name not in _ENVELOPE or holds_data:
            yield from islice(_walk(value, (name,)), MAX_VALUES)


def _walk(value: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    stack = [(path, value)]
    while stack:
        path, value = stack.pop()
        if value and isinstance(value, dict):
            stack += [((*path, key), each) for key, each in islice(value.items(), MAX_VALUES)]
        elif value and isinstance(value, list):
            stack += [(path, each) for each in value[:MAX_VALUES]]
        else:
            yield path, value


def _texts(value: object) -> list[str]:
    return [each for _, each in islice(_walk(value, ()), MAX_VALUES) if isinstance(each, str)]
