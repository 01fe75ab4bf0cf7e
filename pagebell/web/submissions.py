"""Carry out each form of the dashboard once, however often and to whichever process a browser sends it.

Each page gives its forms a random `form_id`. The first request with that id, address and fields claims a
record in the store and leaves its response there, and every repeat gets the same response. A refusal is
not kept, so the form can be tried again. A response may hold a token or a session cookie, so it is
encrypted with a key that is derived from the form and never stored.
"""

import asyncio
import hashlib
import zlib
from base64 import urlsafe_b64encode
from contextlib import aclosing
from urllib.parse import parse_qsl

import msgspec
from fastapi import Request, Response
from msgspec import Struct, field
from msgspec.structs import replace
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pagebell.operations.context import Context
from pagebell.web.access import session_cookie
from pagebell.web.held_forms import PostedForm, hold_form
from pagebell.web.paths import is_api
from pagebell_core.clock import DAY, MINUTE
from pagebell_core.errors import ConflictError, UnavailableError
from pagebell_core.logs import log
from pagebell_core.records.submission import Submission

KEPT_FOR = DAY
LONGEST_RUN = 3 * MINUTE
"""After this long without an answer, the process that took the form is thought to have died."""
POLL_SECONDS = 0.1
EXPIRED_AT_ONCE = 10


class RecordedResponse(Struct):
    """A whole response, which can be stored and sent any number of times."""

    status: int = 500
    headers: list[tuple[bytes, bytes]] = field(default_factory=list)
    body: bytes = b""

    async def record(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status, self.headers = message["status"], list(message["headers"])
        self.body += message.get("body", b"")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status, "headers": list(self.headers)})
        await send({"type": "http.response.body", "body": self.body})

    @property
    def is_final(self) -> bool:
        """Whether a form was carried out. Answers to scripts, such as a preview's, are made afresh."""
        is_page = Headers(raw=self.headers).get("content-type", "").startswith("text/html")
        return self.status == 303 or (self.status < 300 and is_page)

    def may_go_to(self, request: Request, form: PostedForm) -> bool:
        """Show a page only within the session that it was made for, unless it is the answer to a login."""
        cookies = Headers(raw=self.headers).getlist("set-cookie")
        logs_in = any(each.startswith(f"{session_cookie(request)}=") for each in cookies)
        return self.status == 303 or logs_in or bool(request.state.actor and form.is_current(request))


class SubmissionLog:
    """What the store knows of one form with one set of values."""

    def __init__(self, context: Context, form: PostedForm) -> None:
        digest = hashlib.sha512(msgspec.json.encode([form.address, form.fields])).digest()
        from cryptography.fernet import Fernet  # It takes 7 MB, which merely viewing pages need not.

        self._id, self._cipher = digest[:32].hex(), Fernet(urlsafe_b64encode(digest[32:]))
        self._table, self._clock = context.store.submissions, context.clock

    async def earlier_response(self) -> RecordedResponse | None:
        """Return the response that the form has had, waiting for it if it is being made."""
        while found := (await self._table.load([self._id])).get(self._id):
            if found.answer:
                packed = zlib.decompress(self._cipher.decrypt(found.answer))
                return msgspec.msgpack.decode(packed, type=RecordedResponse)
            if self._clock() - found.sent_at > LONGEST_RUN:
                raise ConflictError(
                    "this form was sent before and has had no answer; open its page again to see whether "
                    "it took effect"
                )
            await asyncio.sleep(POLL_SECONDS)
        return None

    async def claim(self) -> Submission | None:
        claimed = await self._table.save([Submission(id=self._id, sent_at=self._clock())], durable=False)
        return claimed.get(self._id)

    async def finish(self, claim: Submission, response: RecordedResponse) -> None:
        """Keep a final response, or else release the claim. Old records are deleted on the way."""
        try:
            if not response.is_final:
                return await self._table.delete([self._id])
            answer = self._cipher.encrypt(zlib.compress(msgspec.msgpack.encode(response))).decode()
            await self._table.save([replace(claim, answer=answer)], durable=False)
            async with aclosing(self._table.stream(EXPIRED_AT_ONCE)) as batches:
                oldest: list[Submission] = await anext(batches, [])
            if expired := [each.id for each in oldest if each.sent_at < claim.sent_at - KEPT_FOR]:
                await self._table.delete(expired)
        except UnavailableError as error:  # The form's own outcome is what the user needs to see.
            log.warning("a form's answer was not stored", error=str(error))


def may_be_form(request: Request) -> bool:
    """Tell a browser's form from the requests of programs, and of scripts that stay on their page."""
    headers = request.headers
    return (
        request.method == "POST"
        and not is_api(request)
        and headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
        and "x-csrf-token" not in headers
        and headers.get("sec-fetch-dest") != "empty"
    )


async def read_form(request: Request, receive: Receive) -> tuple[PostedForm | None, Receive]:
    """Read the body. Return its form, if it has a `form_id`, and a `receive` that gives the body again."""
    body = await Request(request.scope, receive).body()
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    form = PostedForm.of(request, parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    return form if form.value("form_id") else None, receive_again


async def answer_form(
    app: ASGIApp, context: Context, request: Request, form: PostedForm, receive: Receive
) -> RecordedResponse | Response:
    """Return the form's earlier response, or a page that holds it for a login, or else carry it out."""
    submissions, claim = SubmissionLog(context, form), None
    while claim is None:
        earlier = await submissions.earlier_response()
        # Before the login is checked, because the first request may have ended the session that sent it.
        if earlier and earlier.may_go_to(request, form):
            return earlier
        if held := hold_form(request, form):
            return held
        if earlier:
            raise ConflictError("this form was sent before, under another login")
        claim = await submissions.claim()
    response = RecordedResponse()
    try:
        await app(request.scope, receive, response.record)
    finally:
        await submissions.finish(claim, response)
    return response
