"""Decide when a check repeats the baseline's requests in place of a rendering, and keep their log."""

import asyncio
import contextlib
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from browser_worker.earlier_answer import EarlierAnswer
from browser_worker.http.engine import HttpEngine
from browser_worker.http.validators import FULL_FETCH_EVERY
from browser_worker.network.access import NetworkAccess
from browser_worker.network.request import PreparedRequest
from browser_worker.network.statuses import StatusError
from browser_worker.recheck import tokens
from browser_worker.recheck.answers import digest_of, document_content, headers_read
from browser_worker.recheck.doubts import has_other_inputs
from browser_worker.recheck.lifetime import lifetime_of
from browser_worker.recheck.recording import RequestRecorder
from browser_worker.recheck.repeating import SECOND_LOOK_SECONDS, RequestRepeater
from browser_worker.recheck.selection import (
    leaves_out_an_answer,
    may_be_a_tracker,
    requests_to_repeat,
)
from browser_worker.resources import MAX_BODY_BYTES, Rendering, Resource, may_be_rechecked
from pagebell_core.clock import HOUR, SECOND, Clock, system_clock
from pagebell_core.errors import CheckError
from pagebell_core.records.check import DEFERRED, Check, LastRendering, LoggedRequest, RequestLog, Success

if TYPE_CHECKING:
    from browser_worker.browser.engine import RenderedPage

DOUBTFUL_LIFETIMES = HOUR, 6 * HOUR
"""A log that rests on two agreeing renderings lasts as long as they have agreed, within these bounds."""
MISSES_BEFORE_PAUSE = 3
LONGEST_PAUSE = 16
ERRATIC_PAUSE = 500
"""So many checks are rendered once the same answers have given another text."""


class Rechecker:
    """Serves one check. `old` is the baseline's log, if that is of this definition and this release."""

    def __init__(
        self, check: Check, old: RequestLog | None, http: HttpEngine, access: NetworkAccess, clock: Clock
    ) -> None:
        self._check = check
        self._old = old or RequestLog()
        self._http = http
        self._access = access
        self._clock = clock
        self._began = clock()
        self._missed = False

    @cached_property
    def _request(self) -> PreparedRequest:
        return PreparedRequest.of(self._check.definition, self._access)

    @cached_property
    def _repeater(self) -> RequestRepeater:
        return RequestRepeater(self._http, self._request, self._access, self._clock)

    @property
    def new_answer(self) -> EarlierAnswer | None:
        """The answer because of which `confirm` has returned None."""
        return self._repeater.new_answer

    async def confirm(self) -> RequestLog | None:
        """Return the next log if the page has not changed, or None if it must be rendered.

        Raises CheckError only if the check has to wait, since a rendering would be another request.
        """
        check, log = self._check, self._old
        if check.known is None or check.known.failures or log.expires <= self._began:
            return None
        if log.doubted and check.spare_render:
            return None
        # An ETag may be wrong, so a 304 is accepted only where the check is a shortcut for lack of time.
        conditional = bool(log.doubted and check.ticket.sequence % FULL_FETCH_EVERY and not log.false_etags)
        self._missed = True
        try:
            async with self._repeater.limit(check.definition.timeout / SECOND):
                document = await self._repeater.load_document(log.user_agent, log.headers_read)
                confirmed = await self._repeater.repeat(log, document, conditional)
                return confirmed and replace(confirmed, misses=0)
        except TimeoutError:
            return None
        except CheckError as error:
            is_refused = isinstance(error, StatusError) and error.status == 429
            if is_refused or error.retry_after is not None or error.kind == DEFERRED:
                raise
            return None

    async def log_of(
        self, rendered: "RenderedPage", rendering: Rendering, success: Success
    ) -> RequestLog | None:
        """Return the log that goes with a rendered text, or None for a task that is always rendered."""
        old, known = self._old, self._check.known
        if old.pause:
            return replace(old, pause=old.pause - 1)
        if not may_be_rechecked(self._check.definition, None):
            return None
        if (recorded := await self._record(rendered, rendering, success)) is None:
            return self._after_miss(RequestLog())
        new, is_doubtful = recorded
        agrees = new.has_answers_of(old)
        if agrees and known and known.text_hash != success.text_hash:
            return RequestLog(pause=ERRATIC_PAUSE)
        new = replace(new, since=old.since if agrees else self._began, misses=old.misses)
        new = replace(new, false_etags=old.false_etags or self._repeater.met_false_etag)
        if is_doubtful:
            # Requests that two renderings have shown to stay the same need not show it for each new answer.
            if not (agrees or (old.expires and _templates(new) == _templates(old))):
                new = replace(new, expires=0)
                return self._after_miss(new) if old.document else new
            shortest, longest = DOUBTFUL_LIFETIMES
            lifetime = min(max(self._began - new.since, shortest), longest)
            doubted = LastRendering(at=self._began, cost=success.render_cost)
            new = replace(new, expires=min(new.expires, self._began + lifetime), doubted=doubted)
        return self._after_miss(new) if self._missed else new

    def _after_miss(self, log: RequestLog) -> RequestLog:
        """Count a check that could not use a log. The more of those in a row, the longer none is tried."""
        misses = min(self._old.misses + 1, MISSES_BEFORE_PAUSE + LONGEST_PAUSE)
        if misses < MISSES_BEFORE_PAUSE:
            return replace(log, misses=misses)
        return RequestLog(misses=misses, pause=min(2 ** (misses - MISSES_BEFORE_PAUSE), LONGEST_PAUSE))

    async def _record(
        self, rendered: "RenderedPage", rendering: Rendering, success: Success
    ) -> tuple[RequestLog, bool] | None:
        """Return the rendering's log, and whether anything but its answers may have gone into the text."""
        served, reads = rendered.document, rendered.reads
        if not (served and reads) or rendered.depth or len(served.body) >= MAX_BODY_BYTES:
            return None
        suppliers = {each.key for each in success.inputs if each.words}
        chosen = requests_to_repeat(rendered.loaded, reads, served.url, suppliers)
        if chosen is None or "<!--" in rendering.text:
            return None
        if not (lifetime := await asyncio.to_thread(lifetime_of, rendering, reads)):
            return None
        read = headers_read(reads, chosen, rendering.text)
        url = served.url.partition("#")[0] + served.fragment
        content = document_content(url, served.status, dict(served.headers), reads[0].cookies, served.body)
        document, marks = await self._split(content, chosen, read, rendering.text)
        asides = {each.key for each in chosen if may_be_a_tracker(each, served.url, suppliers)}
        recorder = RequestRecorder(self._request, self._access.scrub, document, reads, read)
        ignored = asides.intersection(self._old.ignored)
        if (log := await asyncio.to_thread(recorder.record, chosen, asides)) is None:
            return None
        ignored.update(each.aside for each in log.requests if self._differs_each_time(each))
        kept = [each for each in chosen if each.key not in ignored]
        if ignored and (log := await asyncio.to_thread(recorder.record, kept, asides)) is None:
            return None
        opened_at = self._clock() - max(system_clock() - round(reads[0].began), 0)
        log = replace(log, token_marks=marks, ignored=tuple(sorted(ignored)), expires=opened_at + lifetime)
        # Data that has supplied no word may have come too late for the text.
        is_unused = not suppliers and any(each.kind == "data" for each in chosen)
        is_partial = bool(ignored) or leaves_out_an_answer(rendered.loaded, chosen, reads)
        # Images are not compared, and a script can tell whether one has loaded.
        is_partial |= self._check.definition.load_images
        return log, is_unused or is_partial or has_other_inputs(rendering, reads, document)

    def _differs_each_time(self, logged: LoggedRequest) -> bool:
        """Tell whether a script has just loaded twice, and was new both times."""
        repeated = self._repeater.differing_asides.get(logged.aside, logged.answer.body_hash)
        is_new = all(each.answer.body_hash != logged.answer.body_hash for each in self._old.requests)
        return is_new and repeated != logged.answer.body_hash

    async def _split(
        self, content: bytes, chosen: Sequence[Resource], read: tuple[str, ...], text: str
    ) -> tuple[tokens.SplitDocument, tuple[int, ...]]:
        """Return the document without the tokens that the text does not show, and the latest ones' marks."""
        old, latest = self._old, content
        gaps, other = old.token_gaps, self._repeater.document
        if other is None and digest_of(tokens.split(content, gaps).fixed) != old.document:
            gaps = ()
            if any(each.kind == "data" for each in chosen) and tokens.may_have_tokens(content):
                agent = next((each.sent_headers.get("user-agent", "") for each in chosen), "")
                latest = other = await self._look_again(agent, read) or content
        if other is not None:
            gaps = await asyncio.to_thread(tokens.gaps_between, content, other)
        document = tokens.split(content, gaps)
        if any(each.decode() in text for each in document.tokens):
            return tokens.SplitDocument(content), ()
        return document, tokens.split(latest, gaps).marks

    async def _look_again(self, agent: str, read: tuple[str, ...]) -> bytes | None:
        with contextlib.suppress(CheckError, TimeoutError):
            async with self._repeater.limit(SECOND_LOOK_SECONDS):
                return await self._repeater.load_document(agent, read)
        return None


def _templates(log: RequestLog) -> set[tuple[bytes, bytes]]:
    return {(each.target, each.headers) for each in log.requests}
