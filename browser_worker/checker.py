"""Run one check with the engine that its `EngineStrategy` chooses, and pack the outcome into a result."""

import asyncio
import contextlib
import time
import traceback
from weakref import WeakValueDictionary

from msgspec.structs import replace

from browser_worker.browser.locate import INSTALL_COMMAND
from browser_worker.check_run import CheckRun
from browser_worker.discovery.fetching import SiteFetcher, TurnWaiter, as_it_runs
from browser_worker.discovery.samples import SiteSamples
from browser_worker.discovery.survey import links_found, list_site
from browser_worker.engines import Engines
from browser_worker.network.access import NetworkAccess
from browser_worker.network.memory import PageMemory
from browser_worker.network.statuses import StatusError
from browser_worker.outcomes import HttpOutcome, was_static, with_static_flag
from pagebell_content.extract import EXTRACTOR
from pagebell_core.addresses.policy import AddressPolicy
from pagebell_core.clock import SECOND, Clock
from pagebell_core.errors import CheckError, Retry, describe
from pagebell_core.logs import log
from pagebell_core.masking import SECRET_REFERENCE, mask_address
from pagebell_core.records.check import Check, EngineComparison, Failure, Found, Result, Success
from pagebell_core.records.engine_choice import DEFAULT_RENDER_COST
from pagebell_core.settings import Settings

_NO_TEXT = Success(text_hash="", length=0, extractor=EXTRACTOR)


class CheckRunner:
    def __init__(
        self,
        browser_path: str | None,
        tabs: int,
        clock: Clock,
        settings: Settings | None = None,
        *,
        policy: AddressPolicy | None = None,
    ) -> None:
        """`policy`, if given, replaces the address policy of the settings."""
        self.tabs = tabs if browser_path else 0
        settings = settings or Settings()
        self._policy = policy or AddressPolicy.of(settings)
        self._engines = Engines(browser_path, tabs, clock, self._policy, settings.max_memory)
        self._memory = PageMemory()
        self._samples = SiteSamples()
        self._logins: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._clock = clock

    def rate_for(self, check: Check) -> float:
        """Return how many requests a second the check's site may get; 0 means no limit."""
        return self._engines.robots.rate_for(check)

    async def run(self, check: Check, worker: str, wait_turn: TurnWaiter | None = None) -> Result:
        """Run a check. This never raises: any failure is in the result.

        `wait_turn` is awaited before each further request that the check makes, such as for a sitemap.
        """
        started_at, started = self._clock(), time.monotonic()
        access = NetworkAccess(check.trusted, self._policy, self._memory)
        run, found = CheckRun(as_it_runs(check) if check.scope else check, access, self._engines), None
        run.wait_turn = wait_turn
        try:
            if check.scope:
                fetcher = SiteFetcher(check, access, self._engines, wait_turn)
                outcome, found = await self._run_for_site(run, access, fetcher)
            else:
                outcome = await outcome_of(run, access)
        finally:
            access.memory.release()
        return Result(
            ticket=check.ticket,
            outcome=outcome,
            worker=worker,
            engine=run.engine,
            started_at=started_at,
            duration=round((time.monotonic() - started) * SECOND),
            found=found,
        )

    async def _run_for_site(
        self, run: CheckRun, access: NetworkAccess, fetcher: SiteFetcher
    ) -> tuple[Success | Failure, Found | None]:
        check = fetcher.check
        # The pages of a site share one login, which two of them must not attempt at once.
        lock = self._logins.setdefault(run.check.ticket.task_key, asyncio.Lock())
        async with lock if check.definition.login else contextlib.nullcontext():
            try:
                if check.discover:
                    return _NO_TEXT, await list_site(fetcher, self._samples)
                outcome = await outcome_of(run, access)
                return outcome, await links_found(check.definition.url, run.pages, fetcher, self._samples)
            except Exception as error:
                return _failure_after(error, check, access), None

    async def close(self) -> None:
        await self._engines.close()


async def outcome_of(run: CheckRun, access: NetworkAccess) -> Success | Failure:
    try:
        await run.check_robots()
        return await read(run)
    except Exception as error:
        return _failure_after(error, run.check, access)


def _failure_after(error: Exception, check: Check, access: NetworkAccess) -> Failure:
    """Return the failure for the error that is being handled. Any but a CheckError is a fault of ours."""
    if isinstance(error, CheckError):
        _drop_frames(error)
        return _failure(error, access)
    log.error("a check broke", check=check.ticket.check_id, exception=access.scrub(traceback.format_exc()))
    _drop_frames(error)
    return _failure(CheckError("internal", f"the worker failed: {describe(error)}", Retry.SYSTEM), access)


def _drop_frames(error: BaseException | None) -> None:
    """Drop an error's tracebacks. They form cycles with their frames, which would keep the page in memory."""
    while error:
        error.__traceback__, error = None, error.__context__


def _failure(error: CheckError, access: NetworkAccess) -> Failure:
    # Before the message is cut to length, which could leave half of a secret.
    clean = CheckError(error.kind, access.scrub(str(error)), error.retry, error.retry_after)
    clean.screenshot, clean.page = error.screenshot, error.page
    return replace(Failure.of(clean), status=error.status if isinstance(error, StatusError) else None)


# Sites answer with these statuses to a client that they take for a script.
_REFUSALS = (202, 400, 403, 405, 406, 412, 418)
# A browser also completes a chain of certificates, and keeps the cookies that scripts set.
_BROWSER_MAY_FIX = ("challenge", "encoding", "redirect_loop", "tls")
# These mostly mean an outage, but are also how some sites block whatever is not a browser.
_AMBIGUOUS = ("cut_off", "http_status", "network", "timeout")


async def read(run: CheckRun) -> Success:
    """Get the check's text with the right engine, or raise CheckError."""
    definition = run.check.definition
    if definition.engine == "browser":
        return await _render_only(run)
    if definition.engine == "http":
        return (await run.fetch()).unwrap()
    if definition.request_has_effects:
        return await _fetch_only(run)
    if run.check.strategy == "browser" and run.has_browser:
        return await _render_only(run)
    return await _fetch_first(run)


async def _render_only(run: CheckRun) -> Success:
    if unchanged := await run.recheck():
        return unchanged
    if rendered := await run.render():
        return await run.with_log(rendered[0])
    if run.check.definition.request_has_effects:
        raise CheckError(
            "not_html", 'the answer is no HTML, and asking again may have effects; set engine "http"'
        )
    return await _fetch_only(run)


async def _fetch_only(run: CheckRun) -> Success:
    http = await run.fetch()
    return replace(http.unwrap(), comparison="static" if http.static else None)


async def _fetch_first(run: CheckRun) -> Success:
    http = await run.fetch()
    if not http.static and _may_hold_own_news(run.check, http):
        run.keep_download()
    if run.has_browser and _may_be_blocked(run, http):
        return await _compare(run, http)
    if http.static:
        success = replace(http.unwrap(), comparison="static")
        return (
            await _confirm_static(run, http, success)
            if run.check.spare_render and run.has_browser
            else success
        )
    if isinstance(http.outcome, CheckError):
        if http.static is None and not _browser_may_fix(http.outcome):
            raise http.outcome
    elif not http.new_scripts and _needs_no_rendering(run, http.outcome):
        return await _confirm(run, http) if run.check.spare_render and run.has_browser else http.outcome
    return await _compare(run, http) if run.has_browser else _unverified(http)


def _may_hold_own_news(check: Check, http: HttpOutcome) -> bool:
    """Tell whether a site that knows who asks has sent a new text or new scripts.

    For any other visitor, what the browser does not confirm is far more likely a stale copy or a variant.
    """
    asked, outcome = check.definition, http.outcome
    is_same = isinstance(outcome, Success) and check.known and check.known.text_hash == outcome.text_hash
    has_credentials = (
        asked.cookies or asked.basic_auth or asked.headers or mask_address(asked.url) != asked.url
    )
    return bool(has_credentials or SECRET_REFERENCE.search(asked.url)) and (http.new_scripts or not is_same)


def _may_be_blocked(run: CheckRun, http: HttpOutcome) -> bool:
    """Tell whether a page that had scripts was replaced by an answer that a browser might not get."""
    baseline, outcome = run.check.known, http.outcome
    if baseline is None or was_static(baseline.validators):
        return False
    if isinstance(outcome, Success):
        return bool(http.static) and outcome.text_hash != baseline.text_hash
    if outcome.retry_after is not None or (isinstance(outcome, StatusError) and outcome.status == 429):
        return False
    # A failure makes the next try a comparison, so one hiccup costs no rendering.
    return bool(http.static) or (run.check.strategy == "compare" and outcome.kind in _AMBIGUOUS)


def _browser_may_fix(error: CheckError) -> bool:
    if error.retry_after is not None:
        return False
    return error.status in _REFUSALS if isinstance(error, StatusError) else error.kind in _BROWSER_MAY_FIX


def _needs_no_rendering(run: CheckRun, success: Success) -> bool:
    """Trust plain HTTP to say that nothing has changed, unless the page has just gained scripts."""
    baseline = run.check.known
    same = baseline is not None and baseline.text_hash == success.text_hash
    return run.check.strategy == "http" and same and not was_static(run.validators)


async def _confirm(run: CheckRun, http: HttpOutcome) -> Success:
    """Compare the engines in spare time. A browser that gets no page then fails no check."""
    try:
        return await _compare(run, http)
    except CheckError as error:
        if error.kind not in ("browser", "challenge", *_AMBIGUOUS):
            raise
        _drop_frames(error)
    run.engine = "http"
    return http.unwrap()


async def _confirm_static(run: CheckRun, http: HttpOutcome, success: Success) -> Success:
    """Take the browser's text only if it is another, because the site serves scripts to browsers alone."""
    page = run.pages.get("http")
    if page is None or "html" in page.content_type.lower():
        try:
            rendered = await _compare(run, http)
        except CheckError as error:
            _drop_frames(error)
        else:
            if rendered.text_hash != success.text_hash and await run.browser_got_scripts():
                return rendered
    run.engine = "http"
    return replace(success, render_cost=DEFAULT_RENDER_COST)


async def _compare(run: CheckRun, http: HttpOutcome) -> Success:
    if (rendered := await run.render()) is None:
        success = http.unwrap()
        validators = success.validators and with_static_flag(success.validators, static=True)
        return replace(success, comparison="static", validators=validators)
    success, fetches = rendered
    fetched = http.outcome if isinstance(http.outcome, Success) else None
    http_hash = fetched.text_hash if fetched else None
    comparison: EngineComparison = (
        "fetches" if fetches else "same" if http_hash == success.text_hash else "different"
    )
    if fetched and comparison == "same":
        success = replace(success, validators=await run.learn_scripts(fetched))
        run.engine = "http" if run.check.strategy == "http" else "browser"
    else:
        success = await run.with_log(success)
    return replace(success, comparison=comparison, http_hash=http_hash)


def _unverified(http: HttpOutcome) -> Success:
    if isinstance(http.outcome, Success):
        return replace(http.outcome, comparison="unverified")
    error = http.outcome
    if http.static is None and error.kind != "challenge":
        raise error
    hint = f"the page may need a browser, and this worker has none; install one with: {INSTALL_COMMAND}"
    error.args = (f"{error}; {hint}",)
    raise error
