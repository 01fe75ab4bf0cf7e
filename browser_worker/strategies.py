"""Choose the engine that reads a page, by the check's `EngineStrategy`."""

from msgspec.structs import replace

from browser_worker.browser.locate import INSTALL_COMMAND
from browser_worker.check_run import CheckRun, HttpOutcome, was_static, with_static_flag
from browser_worker.network.statuses import StatusError
from pagebell_core.errors import CheckError
from pagebell_core.records.check import EngineComparison, Success

# Sites answer with these statuses to a client that they take for a script.
_REFUSALS = (400, 403, 405, 406, 412, 418)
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
        http = await run.fetch()
        return replace(http.unwrap(), comparison="static" if http.static else None)
    if run.check.strategy == "browser" and run.has_browser:
        return await _render_only(run)
    return await _fetch_first(run)


async def _render_only(run: CheckRun) -> Success:
    if rendered := await run.render():
        return rendered[0]
    if run.check.definition.request_has_effects:
        raise CheckError(
            "not_html", 'the answer is no HTML, and asking again may have effects; set engine "http"'
        )
    http = await run.fetch()
    return replace(http.unwrap(), comparison="static" if http.static else None)


async def _fetch_first(run: CheckRun) -> Success:
    http = await run.fetch()
    if run.has_browser and _may_be_blocked(run, http):
        return await _compare(run, http)
    if http.static:
        return replace(http.unwrap(), comparison="static")
    if isinstance(http.outcome, CheckError):
        if http.static is None and not _browser_may_fix(http.outcome):
            raise http.outcome
    elif _needs_no_rendering(run, http.outcome):
        return http.outcome
    return await _compare(run, http) if run.has_browser else _unverified(http)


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
        success = replace(success, validators=fetched.validators)
        run.engine = "http" if run.check.strategy == "http" else "browser"
    return replace(success, comparison=comparison, http_hash=http_hash)


def _unverified(http: HttpOutcome) -> Success:
    if isinstance(error := http.outcome, Success):
        return replace(error, comparison="unverified")
    if http.static is None and error.kind != "challenge":
        raise error
    hint = f"the page may need a browser, and this worker has none; install one with: {INSTALL_COMMAND}"
    error.args = (f"{error}; {hint}",)
    raise error
