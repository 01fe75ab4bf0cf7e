"""Send a log's requests by plain HTTP, one after another, and compare their answers with the logged ones."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace
from w3lib.encoding import http_content_type_encoding
from yarl import URL

from browser_worker.earlier_answer import EarlierAnswer
from browser_worker.http.body import BodyReader
from browser_worker.http.engine import HttpEngine, RedirectHop, new_jar
from browser_worker.http.validators import conditions_of, confirms, validators_of
from browser_worker.network.access import NetworkAccess
from browser_worker.network.limits import MAX_REDIRECTS, redirect_loop
from browser_worker.network.request import PreparedRequest, web_url
from browser_worker.network.statuses import REDIRECTS, is_content, require_success
from browser_worker.recheck.answers import (
    COOKIES,
    answer_digest,
    digest_of,
    document_content,
    has_telling_headers,
)
from browser_worker.recheck.encryption import RequestCipher
from browser_worker.recheck.templates import RequestTemplate
from browser_worker.recheck.tokens import split
from browser_worker.resources import MAX_BODY_BYTES, last_fragment
from pagebell_core.clock import Clock, system_clock
from pagebell_core.errors import CheckError
from pagebell_core.records.check import DEFERRED, RequestLog, Validators

MIN_CONDITIONAL_BYTES = 16 * 1024
"""A smaller body costs no more than a 304, and no wrong ETag can hide its change."""
SECOND_LOOK_SECONDS = 5


class _Answer(Struct, frozen=True):
    url: URL
    status: int
    headers: Mapping[str, str]
    body: bytes
    redirected_to: str

    __repr__ = object.__repr__  # The fields may hold secrets.


class RequestRepeater:
    """Repeats the requests of one check, with the cookies that their answers set."""

    def __init__(
        self, http: HttpEngine, request: PreparedRequest, access: NetworkAccess, clock: Clock
    ) -> None:
        self.document: bytes | None = None
        """The content of the document, once it has arrived."""
        self.differing_asides: dict[int, str] = {}
        """The hashes of the answers that were not as logged, from scripts that may not matter."""
        self.met_false_etag = False
        self.new_answer: EarlierAnswer | None = None
        """The answer that has ended the repeating, if it has content."""
        self._http = http
        self._request = request
        self._access = access
        self._clock = clock
        self._jar = new_jar()
        self._page_url = request.url
        self._last: tuple[PreparedRequest, _Answer] | None = None

    @contextlib.asynccontextmanager
    async def limit(self, seconds: float) -> AsyncIterator[None]:
        """All requests are made within this, which raises TimeoutError."""
        try:
            async with asyncio.timeout(seconds) as self._deadline:
                yield
        finally:
            self._access.memory.release()

    async def load_document(self, agent: str, read: Collection[str]) -> bytes:
        """Return the document's content. Raises CheckError."""
        request = replace(self._request, headers=_with_agent(agent, self._request.headers))
        answer = await self._send(request, {})
        require_success(answer.status, answer.headers.get("retry-after"), self._clock(), request.accepted)
        self._page_url = answer.url.with_fragment(None) if answer.url.fragment else answer.url
        cookies = self._visible_cookies() if COOKIES in read else ()
        url = answer.redirected_to or str(self._page_url)
        self.document = document_content(url, answer.status, answer.headers, cookies, answer.body)
        return self.document

    def _visible_cookies(self) -> list[str]:
        hidden = {cookie.key for cookie in self._jar if cookie["httponly"]}
        own = self._request.cookies if self._request.is_own_origin(self._page_url) else {}
        received = {name: each.coded_value for name, each in self._jar.filter_cookies(self._page_url).items()}
        return [f"{name}={value}" for name, value in (own | received).items() if name not in hidden]

    def _readable_cookies(self) -> set[tuple[str, str]]:
        """Return the names and values that a script may find in any frame."""
        return {(cookie.key, cookie.value) for cookie in self._jar if not cookie["httponly"]}

    def _has_new_cookies(self, before: set[tuple[str, str]], tokens: Collection[bytes]) -> bool:
        """Tell whether answers have set or removed such a cookie, apart from renewing a token."""
        renewable = {name for name, value in before if any(each.decode() in value for each in tokens)}
        return any(name not in renewable for name, _ in before ^ self._readable_cookies())

    async def repeat(self, log: RequestLog, document: bytes, conditional: bool) -> RequestLog | None:
        """Return the log for the next check if every answer is as logged, and otherwise None."""
        parts = split(document, log.token_gaps)
        if digest_of(parts.fixed) != log.document or parts.gaps != log.token_gaps:
            self._keep_last_answer(None)
            return None
        # What comes twice is no token. It had changed by chance between two requests, and may matter.
        if any(new == old for new, old in zip(parts.marks, log.token_marks, strict=True)):
            return None
        cipher, requests, cookies = RequestCipher(self._request, parts.fixed), [], self._readable_cookies()
        for logged in log.requests:
            if (template := cipher.decrypt(logged)) is None:
                return None
            request = self._prepared(logged.method, template, parts.tokens, log.user_agent)
            fresh = await self._ask(request, logged.answer, conditional, log)
            if fresh.body_hash != logged.answer.body_hash:
                self.met_false_etag |= fresh.etag is not None and fresh.etag == logged.answer.etag
                if not logged.aside:
                    self._keep_last_answer(template)
                    return None
                self.differing_asides[logged.aside] = fresh.body_hash
            requests.append(replace(logged, answer=fresh))
        if self.differing_asides or (
            COOKIES in log.headers_read and self._has_new_cookies(cookies, parts.tokens)
        ):
            return None
        return replace(log, requests=tuple(requests), token_marks=parts.marks)

    def _keep_last_answer(self, template: RequestTemplate | None) -> None:
        if self._last is None or self._last[1].status != 200:
            return
        request, answer = self._last

        async def ask_again() -> bytes:
            async with self.limit(SECOND_LOOK_SECONDS):
                again = await self._send(request, {})
            require_success(again.status, None, self._clock(), ())
            return again.body

        def is_for(url: str, body: str) -> bool:
            return url == answer.redirected_to or (template is not None and template.matches(url, body))

        content_type = answer.headers.get("content-type", "").encode("ascii", "ignore").decode()
        self.new_answer = EarlierAnswer(
            str(answer.url), content_type, answer.body, ask_again, is_for if template else None
        )

    def _prepared(
        self, method: str, template: RequestTemplate, tokens: Sequence[bytes], agent: str
    ) -> PreparedRequest:
        """Build the request. As in the browser, the task's headers and cookies go only to its own origin."""
        # The browser's scripts go by the machine's time, whatever clock the worker has.
        filled = template.filled(tokens, system_clock())
        url, body, page = web_url(filled.url), filled.body, self._page_url
        headers = {"accept": "*/*"} | dict(
            each.partition(": ")[::2] for each in filled.headers.split("\n") if each
        )
        is_same_origin = url.origin() == page.origin()
        headers["referer"] = str(page) if is_same_origin else f"{page.origin()}/"
        if body or not is_same_origin:
            headers["origin"] = str(page.origin())
        if is_own := self._request.is_own_origin(url):
            headers |= {
                name: value for name, value in self._request.headers.items() if name != "content-type"
            }
        return replace(
            self._request,
            url=url,
            method=method,
            body=body.encode() or None,
            headers=_with_agent(agent, headers),
            cookies=self._request.cookies if is_own else {},
            accepted=(206,),
        )

    async def _ask(
        self, request: PreparedRequest, logged: Validators, conditional: bool, log: RequestLog
    ) -> Validators:
        """Return what identifies the answer."""
        conditions = conditions_of(logged, self._clock()) if conditional else {}
        try:
            answer = await self._send(request, conditions)
        except CheckError as error:
            if error.kind == DEFERRED:
                raise
            failed = error.kind in ("network", "address", "tls", "proxy")
            return Validators(body_hash=answer_digest(0, {}, b"", "", ()) if failed else error.kind)
        status, headers, body = answer.status, answer.headers, answer.body
        says_more = has_telling_headers(headers, log.headers_read)
        if conditions and status == 304 and confirms(headers, logged) and not says_more:
            return logged
        digest = answer_digest(status, headers, body, answer.redirected_to, log.headers_read)
        if digest != logged.body_hash and not body.isascii():
            # Chromium reports a text as it has decoded it, which is not always as UTF-8.
            codec = http_content_type_encoding(headers.get("content-type")) or "cp1252"
            decoded = body.decode(codec, "replace").encode(errors="replace")
            if (
                answer_digest(status, headers, decoded, answer.redirected_to, log.headers_read)
                == logged.body_hash
            ):
                digest = logged.body_hash
        fresh = validators_of(headers, len(body), self._clock())
        is_plain = request.method == "GET" and not answer.redirected_to and len(body) >= MIN_CONDITIONAL_BYTES
        if is_plain and not says_more and self._access.scrub(fresh.etag or "") == fresh.etag:
            return replace(fresh, body_hash=digest)
        return Validators(body_hash=digest)

    async def _send(self, request: PreparedRequest, conditions: dict[str, str]) -> _Answer:
        self._last = None
        self._access.memory.release()
        hop = RedirectHop(request, request.url, request.method, self._jar)
        reader = BodyReader(self._access.memory, self._deadline, repeatable=True)
        fragment = ""
        for redirects in range(MAX_REDIRECTS + 1):
            async with self._http.send(hop, self._access, {} if redirects else conditions) as response:
                status, headers = response.status, response.headers
                if status in REDIRECTS and status not in request.accepted and "location" in headers:
                    hop = hop.after(response, web_url(headers["location"], hop.url).with_user(None))
                    fragment = last_fragment(fragment, headers["location"])
                    continue
                if "set-cookie" in headers:
                    self._jar.update_cookies(response.cookies, hop.url)
                has_body = status == 202 or is_content(status, request.accepted)
                body = await reader.read(response, MAX_BODY_BYTES) if has_body else b""
                target = str(hop.url).partition("#")[0] + fragment if redirects else ""
                self._last = request, _Answer(hop.url, status, headers, body, target)
                return self._last[1]
        raise redirect_loop()


def _with_agent(agent: str, headers: dict[str, str]) -> dict[str, str]:
    return {"user-agent": agent} | headers if agent else headers
