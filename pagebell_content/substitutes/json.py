"""Recognise the error that a JSON API sends under a status of success."""

import re
from collections.abc import Iterator
from itertools import islice

from pagebell_content.substitutes.vocabulary import WORDS
from pagebell_content.word_sets import names

MAX_VALUES = 5000
"""The shape of a document is taken from so many of its values."""

_ERRORS = names(
    """error errors err errmsg errno errcode errorcode errormessage errormessages errormsg errordescription
    exception fault fehler erreur errore erro errores"""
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
_FAILED = re.compile(r"(?i)(?:[45]\d\d|(?:\w+_)?(?:err|fail|denied|invalid|unauthori|over_|limit|notok)\w*)")
_NO_RESULTS = re.compile(r"(?i)(?:there (?:are|is) )?(?:no|nothing|keine?|aucune?|nessuna?|nenhuma?|geen)\b")


def error_text(new: object, old: object = None) -> str | None:
    """Return the error that `new` reports in place of the data of `old`, or None if it reports none.

    Without `old`, the answer must hold no data at all.
    """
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
        before = {path for path, _ in _leaves(old)}
        is_error = 2 * len(before & data) < len(before) if before else is_new_shape and not data
    else:  # A bare message, in any language, has taken the place of the data.
        is_complaint = any(
            not _NO_RESULTS.match(text) or WORDS["error_page"].search(text.lower()) for text in messages
        )
        is_error = is_complaint and is_new_shape and not any(_leaves(new))
    if not is_error:
        return None
    said = [
        *(text for error in errors for text in _texts(error) if not _FAILED.fullmatch(text[:100])),
        *messages,
    ]
    return max(said, key=len, default="")


def _fields(value: object) -> dict[str, object]:
    """Return an object's fields by their plain names, looking through a list or field that only wraps it."""
    if isinstance(value, list) and len(value) == 1:
        fields = _fields(value[0]) if isinstance(value[0], dict) else {}
        return fields if fields.keys() <= _ENVELOPE else {}
    if not isinstance(value, dict):
        return {}
    fields = {re.sub(r"[\W_]", "", key.lower()): each for key, each in value.items()}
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
