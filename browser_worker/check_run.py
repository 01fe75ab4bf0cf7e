"""Fetch or render one check's page, and extract its text. Nothing that leaves here holds a secret."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from browser_worker.earlier_answer import EarlierAnswer
from browser_worker.engines import Engines
from browser_worker.fingerprints import matching_fingerprint, next_fingerprint
from browser_worker.http.engine import Download
from browser_worker.http.validators import FULL_FETCH_EVERY, renewed
from browser_worker.network.access import NetworkAccess
from browser_worker.network.endings import require_ending
from browser_worker.network.limits import MAX_RESULT_BYTES, cut_off
from browser_worker.network.request import PreparedRequest
from browser_worker.outcomes import HttpOutcome, hash_of, success_of, was_static, with_static_flag
from browser_worker.pagination import HttpTurner, PageTurner, PageWalker
from browser_worker.resources import Rendering
from browser_worker.text_inputs import completes_baseline, inputs_of, require_resources, words_of
from pagebell_content.cost import HEAVY_PAGE_BYTES
from pagebell_content.extract import EXTRACTOR, ExtractedText
from pagebell_content.fingerprint import PageFingerprint
from pagebell_content.formats.page_scripts import scripts_match, summarise_scripts
from pagebell_content.hashing import sha256
from pagebell_content.options import AUTOMATIC
from pagebell_content.page import Page
from pagebell_core.errors import CheckError
from pagebell_core.records.check import Check, PageEnding, Success, TextInput, Validators
from pagebell_core.records.compression import compress
from pagebell_core.task.definition import Engine

if TYPE_CHECKING:
    from browser_worker.browser.engine import RenderedPage
    from browser_worker.recheck.rechecker import Rechecker


T = TypeVar("T")

_MAY_BE_INCOMPLETE = ("no_match", "no_price", "blank")
_MAY_BE_ANOTHER_PAGE = ("no_match", "no_price", "no_stock", "wrong_format")
"""These failures carry their page, so that the saver can name it, or find a lost element in it."""
_NOT_RENDERED = "no browser ran, because the page and all that it loads are as before"


class CheckRun:
    """Holds one check's progress, while a strategy fetches its page, renders it, or does both."""

    def __init__(self, check: Check, access: NetworkAccess, engines: Engines) -> None:
        self.check = check
        self.has_browser = engines.has_browser
        self.engine: Engine = "browser" if check.definition.engine == "browser" else "http"
        """The engine that the result will name."""
        self.validators = _usable_validators(check)
        self.pages: dict[Engine, Page] = {}
        """The page that each engine got, even if it holds nothing to watch."""
        self.wait_turn: Callable[[], Awaitable[None]] | None = None
        """Waits until the site's rate allows a further page. Without it, the check spaces its own."""
        self._walker = PageWalker(check, access, engines.robots, engines.extraction_pool)
        self._download: Download | None = None
        self._earlier: EarlierAnswer | None = None
        self._served: Page | None = None
        self._rendered: tuple[RenderedPage, Rendering] | None = None
        self._access = access
        self._engines = engines

    async def check_robots(self) -> None:
        """Raise CheckError if the task obeys a robots.txt that forbids its page."""
        if self.check.definition.robots:
            request = PreparedRequest.of(self.check.definition, self._access)
            await self._engines.robots.require_allowed(request.url, self.check.definition, self._access)

    async def fetch(self) -> HttpOutcome:
        """Fetch by plain HTTP, conditionally if possible. The baseline's body is not parsed again."""
        self.engine, stored = "http", self.validators
        # A 304 for the first page says nothing about those that follow it.
        conditional = self.check.ticket.sequence % FULL_FETCH_EVERY and not self.check.definition.next_page
        try:
            download = await self._engines.http.fetch(
                self.check.definition, self._access, stored if conditional else None
            )
            if download is None:
                assert stored
                return self._unchanged(stored)
            page = self.pages["http"] = await self._scrubbed(download.page)
            self._download = download
            if self.check.definition.next_page:
                page = await self._completed(download)
            sendable = replace(download.validators, etag=self._without_secret(download.validators.etag))
            fresh = renewed(stored, sendable, hash_of(page))
            if stored and stored.body_hash == with_static_flag(fresh, was_static(stored)).body_hash:
                return self._unchanged(with_static_flag(fresh, was_static(stored)), self._notes(page))
            if self.check.definition.items == AUTOMATIC and not self.check.definition.next_page:
                page = await self._completed(download)
            ending = await self._ending_of(download)
            may_be_static = self.check.definition.engine == "auto" and not download.passed_scripts
            static = may_be_static and await self._is_static(page)
        except CheckError as error:
            # A later page that lacks its text may get it from a script.
            return HttpOutcome(error, False if error.kind in _MAY_BE_INCOMPLETE else None)
        try:
            success, fingerprint = await self._read(page, fresh)
        except CheckError as error:
            return HttpOutcome(error, static)
        fresh = replace(fresh, fingerprint=fingerprint)
        validators = None if self.check.definition.has_effects else with_static_flag(fresh, static)
        left_hash = sha256(download.left[0]) if download.left else None
        success = replace(success, validators=validators, ending=ending, left_hash=left_hash)
        return await self._with_scripts(HttpOutcome(success, static), page)

    def keep_download(self) -> None:
        """Let the rendering use the fetched document, should the site hand out its news only once."""

        async def fetch_again() -> bytes:
            again = await self._engines.http.fetch(self.check.definition, self._access)
            return again.page.body if again else b""

        if self._download and (page := self._download.page).status == 200:
            self._earlier = EarlierAnswer(page.url, page.content_type, page.body, fetch_again)

    async def _read(self, page: Page, fresh: Validators) -> tuple[Success, PageFingerprint | None]:
        """Return a new body's text and fingerprint. It is parsed only if it lacks the stored fingerprint."""
        pool, stored = self._engines.extraction_pool, self.validators.fingerprint if self.validators else None
        if kept := await matching_fingerprint(pool, self.check, page, stored):
            return self._unchanged(fresh).unwrap(), kept
        success = await self._success(page, await self._extract(page))
        return success, await next_fingerprint(pool, self.check, page, stored, success.text_hash)

    async def _completed(self, download: Download) -> Page:
        turner = HttpTurner(self._engines.http, self.check.definition, self._access, download)
        self.pages["http"] = await self._scrubbed(await self._complete(download.page, turner))
        return self.pages["http"]

    async def _complete(self, first: Page, turner: PageTurner) -> Page:
        gap = 1 / self.check.site_rate if self.check.site_rate > 0 else 0
        return await self._walker.complete(first, turner, self.wait_turn or partial(asyncio.sleep, gap))

    def _notes(self, page: Page) -> tuple[str, ...]:
        limit = self.check.definition.max_pages
        return (
            f"reading stopped at the limit of {limit} page{'s' * (limit > 1)}; raise maxPages to read on",
        ) * page.has_more

    async def _is_static(self, page: Page) -> bool:
        return await self._engines.extraction_pool.is_static(_as_one(page))

    async def _with_scripts(self, http: HttpOutcome, page: Page) -> HttpOutcome:
        """Compare a new body's scripts with those that the browser last ran."""
        success, known = http.unwrap(), self.validators.scripts if self.validators else None
        if http.static or success.validators is None or self.check.definition.engine != "auto":
            return http
        if known is None or not await self._engines.extraction_pool.scan(scripts_match, _as_one(page), known):
            return replace(http, new_scripts=True)
        validators = replace(success.validators, scripts=known.seen_again())
        return replace(http, outcome=replace(success, validators=validators))

    async def learn_scripts(self, fetched: Success) -> Validators | None:
        """Return the validators of a fetch whose text the browser has confirmed, with its scripts."""
        validators, page, baseline = fetched.validators, self.pages.get("http"), self.check.known
        if validators is None or validators.scripts or page is None:
            return validators
        before = self.validators and self.validators.scripts
        same_text = baseline is not None and baseline.text_hash == fetched.text_hash
        scripts = await self._engines.extraction_pool.scan(
            summarise_scripts, _as_one(page), before, same_text
        )
        return replace(validators, scripts=scripts)

    async def render(self) -> tuple[Success, bool] | None:
        """Return the rendered text and whether the page fetches data; None if no HTML. Raises CheckError."""
        try:
            rendered = await self._render()
        except CheckError:
            if with_news := await self._render_lost_news():
                return with_news
            raise
        return await self._render_lost_news() or rendered

    async def _render_lost_news(self) -> tuple[Success, bool] | None:
        """Render again if plain HTTP has taken news that the site hands out only once."""
        earlier, known = self._earlier, self.check.known
        if not (earlier and known and self._rendered) or self.check.definition.has_effects:
            return None
        (first, rendering), pages = self._rendered, dict(self.pages)
        if first.document and (news := await earlier.lost_words(first.document.body, first.resources)):
            with contextlib.suppress(CheckError):
                again = await self._render(earlier)
                is_shown = news & (words_of(self._rendered[1].text) - words_of(rendering.text))
                # The baseline's text is no news: a cache has served it once more.
                if again and is_shown and again[0].text_hash != known.text_hash:
                    return again
        self.engine, self._rendered, self.pages = "browser", (first, rendering), pages
        return None

    async def _render(self, earlier: EarlierAnswer | None = None) -> tuple[Success, bool] | None:
        definition, browser = self.check.definition, self._engines.browser()
        self.engine = "browser"
        complete = self._complete if definition.next_page or definition.items == AUTOMATIC else None
        if self.check.main_list:  # The browser waits for this list, and not for any.
            definition = replace(definition, items=self.check.main_list.selector)
        check, key = self.check, self.check.ticket.task_key
        rendered = await browser.fetch(
            definition, self._access, key, check.known, complete, check.owner, check.next_in, earlier
        )
        if rendered is None:
            self.engine = "http"
            return None
        page = self.pages["browser"] = await self._scrubbed(rendered.page)
        ending = rendered.document and rendered.document.ending(self.check.ending)
        try:
            extracted = await self._extract(page)
        except CheckError as error:
            if error.kind in _MAY_BE_INCOMPLETE:
                await self._judge_inputs(rendered, "")
            raise
        inputs, completes = await self._judge_inputs(rendered, extracted.text)
        success = await self._success(page, extracted, rendered.screenshot)
        if rendered.shallow:
            shallow = await self._text_of(await self._scrubbed(rendered.shallow))
            success = replace(success, shallow_hash=sha256(shallow.encode()))
        success = replace(success, ending=ending, inputs=inputs, completes_baseline=completes)
        notes = (*success.notes, *rendered.notes)
        return replace(success, render_cost=rendered.cost, notes=notes), rendered.fetches

    @cached_property
    def _rechecker(self) -> "Rechecker":
        from browser_worker.recheck.rechecker import Rechecker  # Most workers never need it.

        log, engines = self.validators.log if self.validators else None, self._engines
        return Rechecker(self.check, log, engines.http, self._access, engines.clock)

    async def recheck(self) -> Success | None:
        """Return the known text if all that its rendering loaded is the same by plain HTTP."""
        if self.validators is None or self.validators.log is None:
            return None
        self.engine = "http"
        if (log := await self._rechecker.confirm()) is None:
            self._earlier = self._rechecker.new_answer
            return None
        return self._unchanged(Validators(body_hash="", log=log), (_NOT_RENDERED,)).unwrap()

    async def with_log(self, success: Success) -> Success:
        """Add to a rendered text what the next check needs for `recheck`."""
        log = self._rendered and await self._rechecker.log_of(*self._rendered, success)
        return replace(success, validators=Validators(body_hash="", log=log)) if log else success

    async def browser_got_scripts(self) -> bool:
        return self._served is not None and not await self._is_static(self._served)

    async def _judge_inputs(self, rendered: "RenderedPage", text: str) -> tuple[tuple[TextInput, ...], bool]:
        """Return the text's inputs, and whether it only completes the baseline.

        Raises CheckError if the text or the picture is new only because an input has failed.
        """
        document, known = rendered.document, self.check.known
        if document is None:
            return (), False
        bare = replace(rendered.page, following=(), earlier_views=())
        first, *following = (
            replace(bare, body=each.body, content_type=f"text/html; charset={each.charset}")
            for each in (document, *rendered.following)
        )
        served = self._served = replace(first, following=tuple(following))
        served_text, scrub = await self._text_of(served), self._access.scrub
        rendering = Rendering(
            served.url, text, served_text, _as_one(served).body, rendered.resources, rendered.depth
        )
        self._rendered = rendered, rendering
        same = known is not None and known.shows(scrub(text), rendered.screenshot)
        inputs = await asyncio.to_thread(inputs_of, rendering, known, same)
        if known is None or same:
            return inputs, False
        require_resources(rendering, inputs, known, self.check.ready_at, scrub)
        return inputs, completes_baseline(rendering, inputs, known)

    async def _text_of(self, page: Page) -> str:
        """Return the page's watched text, which is empty if it has none."""
        with contextlib.suppress(CheckError):
            return (await self._engines.extraction_pool.extract(page, self.check.definition)).text
        return ""

    async def _ending_of(self, download: Download) -> PageEnding | None:
        """Raise CheckError if the HTML is cut off. Where the baseline cannot tell, a second fetch may."""
        page, expected, definition = download.page, self.check.ending, self.check.definition
        ending = require_ending(page.body, page.content_type, download.has_length, expected)
        if ending is None or ending.kind == "closed" or download.has_length or definition.request_has_effects:
            return ending
        if expected is None or (expected.kind == "open" and ending.tags <= expected.tags):
            again = await self._engines.http.fetch(definition, self._access)
            if again and again.page.body != page.body and again.page.body.startswith(page.body):
                raise cut_off()
        return ending

    def _unchanged(self, validators: Validators, notes: tuple[str, ...] = ()) -> HttpOutcome:
        baseline = self.check.known
        assert baseline
        validators = replace(validators, fingerprint=self.validators.fingerprint if self.validators else None)
        if self.validators and self.validators.scripts:
            validators = replace(validators, scripts=self.validators.scripts.seen_again())
        success = Success(
            text_hash=baseline.text_hash,
            length=baseline.length,
            extractor=EXTRACTOR,
            validators=validators,
            notes=notes,
            open_ended=self._walker.open_ended,
        )
        return HttpOutcome(success, was_static(validators))

    async def _extract(self, page: Page) -> ExtractedText:
        definition = self.check.definition
        try:
            return await self._engines.extraction_pool.extract(page, definition)
        except CheckError as error:
            if error.kind in _MAY_BE_ANOTHER_PAGE:
                packed = await _offload(page, lambda: compress(page.pack()))
                error.page = packed if len(packed) <= MAX_RESULT_BYTES else None
            raise

    async def _success(
        self, page: Page, extracted: ExtractedText, screenshot: bytes | None = None
    ) -> Success:
        self._walker.require_true_end(page, len(extracted.text))
        scrub = self._access.scrub
        clean = replace(
            extracted,
            text=scrub(extracted.text),
            outer_html=extracted.outer_html and scrub(extracted.outer_html),
        )
        # A secret that got this far is written in a way that only a parser sees, so the page is not kept.
        kept = page if clean == extracted else None
        clean = clean if kept else replace(clean, outer_html=None)
        baseline = None if self.check.definition.keep_pages else self.check.known
        if screenshot and baseline and baseline.screenshot_hash != sha256(screenshot):
            baseline = None
        success = await _offload(page, lambda: success_of(clean, kept, baseline))
        notes = (*self._walker.notes, *self._notes(page), *extracted.notes)
        success = replace(
            success, main_list=self._walker.main_list, open_ended=self._walker.open_ended, notes=notes
        )
        return replace(success, screenshot=screenshot) if screenshot and success.text is not None else success

    async def _scrubbed(self, page: Page) -> Page:
        if not (scrubber := self._access.scrubber):
            return page
        body = await _offload(page, lambda: scrubber.data(page.body))
        return replace(
            page,
            body=body,
            earlier_views=await _offload(page, lambda: tuple(map(scrubber.data, page.earlier_views))),
            url=scrubber.text(page.url),
            content_type=scrubber.text(page.content_type),
            following=tuple([await self._scrubbed(each) for each in page.following]),
        )

    def _without_secret(self, value: str | None) -> str | None:
        return value if value and self._access.scrub(value) == value else None


def _usable_validators(check: Check) -> Validators | None:
    if check.known is None or check.known.extractor != EXTRACTOR or check.definition.has_effects:
        return None
    return check.known.validators


def _as_one(page: Page) -> Page:
    """Return the markup of all the pages as one, for a search of their scripts."""
    return (
        replace(page, body=b"".join(each.body for each in page.pages), following=())
        if page.following
        else page
    )


async def _offload(page: Page, work: Callable[[], T]) -> T:
    """Run scrubbing or compression in a thread if the page is large enough to be worth one."""
    return await asyncio.to_thread(work) if page.size > HEAVY_PAGE_BYTES else work()
