"""Removing known secrets from whatever leaves a worker."""

import base64
import html
import json
from urllib.parse import quote, quote_plus

from pagebell_core.masking import MASK

MIN_SECRET_LENGTH = 4
"""Anything shorter occurs all over a page, and its masks would give it away."""


class Scrubber:
    def __init__(self) -> None:
        self._forms: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._forms)

    def add(self, secret: str) -> None:
        if len(secret) >= MIN_SECRET_LENGTH:
            # The longest first, so that no part of a secret is left around a shorter one.
            self._forms = sorted({*self._forms, *_forms(secret)}, key=lambda form: (-len(form), form))

    def text(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text

    def data(self, data: bytes) -> bytes:
        for form in self._forms:
            data = data.replace(form.encode(errors="replace"), MASK.encode())
        return data


def _forms(secret: str) -> set[str]:
    """The ways in which requests, error messages and echoing pages write a value."""
    raw = secret.encode(errors="replace")
    in_json = json.dumps(secret)[1:-1]
    return {
        secret,
        quote(raw),
        quote(raw, safe=""),
        quote(raw, safe="/?:@!$&'()*+,;="),
        quote_plus(raw),
        html.escape(secret),
        html.escape(secret, quote=False),
        in_json,
        in_json.replace("/", "\\/"),
        json.dumps(secret, ensure_ascii=False)[1:-1],
        base64.b64encode(raw).decode(),
    }
