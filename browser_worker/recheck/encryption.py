"""Encrypt the logged requests, since any part of one may be a credential.

The key is derived from the task's request, with its secrets, and from the document. It is never stored, and
whoever has both can render the page and see its requests anyway.
"""

import hashlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from msgspec import msgpack

from browser_worker.network.request import PreparedRequest
from browser_worker.recheck.templates import RequestTemplate
from pagebell_core.records.check import LoggedRequest

KEY_ROUNDS = 10_000
"""These slow down the guessing of a weak password from a log, and cost a check about 2 ms."""


class RequestCipher:
    """Equal requests of one document are encrypted to equal bytes, so that two logs can be compared."""

    def __init__(self, request: PreparedRequest, document: bytes) -> None:
        sent = repr((str(request.url), request.headers, request.cookies)).encode()
        self._cipher = AESSIV(
            hashlib.pbkdf2_hmac("sha256", sent, hashlib.sha256(document).digest(), KEY_ROUNDS)
        )

    def encrypt(self, template: RequestTemplate) -> tuple[bytes, bytes]:
        """Return the `target` and the `headers` of a logged request."""
        target, headers = msgpack.encode((template.url, template.body)), msgpack.encode(template.headers)
        return self._cipher.encrypt(target, None), self._cipher.encrypt(headers, None)

    def decrypt(self, logged: LoggedRequest) -> RequestTemplate | None:
        """Return None if one of the task's credentials has changed."""
        try:
            target, headers = (self._cipher.decrypt(each, None) for each in (logged.target, logged.headers))
        except InvalidTag:
            return None
        url, body = msgpack.decode(target)
        return RequestTemplate(url, body, msgpack.decode(headers))
