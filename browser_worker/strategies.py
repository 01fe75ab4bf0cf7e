"""Choose the engine that reads a page, by the check's `EngineStrategy`."""

from msgspec.structs import replace

from browser_worker.browser.locate import INSTALL_COMMAND
from browser_worker.check_run import CheckRun, HttpOutcome, marked, was_static
from browser_worker.network.statuses import StatusError
from pagebell_core.errors import CheckError
from pagebell_core.records.check import EngineComparison, Success

# What sites answer to a client that they take for a script.
_REFUSALS = (400, 403, 405, 406, 412, 418)
# A browser also completes a chain of certificates, and keeps the cookies that scripts set.
_MENDABLE = ("challenge", "encoding", "redirect_loop", "tls")
# Mostly an outage, but also how some sites turn away whatever is no browser.
_AMBIGUOUS = ("cut_off", "http_status", "network", "timeout")


async def read(visit: CheckRun) -> Success:
    """Raises CheckError."""
    definition = visit.check.definition
    if definition.engine == "browser":
        return await _render_only(visit)
    if definition.engine == "http":
        return (await visit.fetch()).reading()
    if definition.request_has_effects:
        plain = await visit.fetch()
        return replace(plain.reading(), comparison="static" if plain.static else None)
    if visit.check.strategy == "browser" and visit.has_browser:
        return await _render_only(visit)
    return await _fetch_first(visit)


async def _render_only(visit: CheckRun) -> Success:
    if rendered := await visit.render():
        return rendered[0]
    if visit.check.definition.request_has_effects:
        raise CheckError(
            "not_html", 'the answer is no HTML, and asking again may have effects; set engine "http"'
        )
    plain = await visit.fetch()
    return replace(plain.reading(), comparison="static" if plain.static else None)


async def _fetch_first(visit: CheckRun) -> Success:
    plain = await visit.fetch()
    if visit.has_browser and _may_be_turned_away(visit, plain):
        return await _compare(visit, plain)
    if plain.static:
        return replace(plain.reading(), comparison="static")
    if isinstance(plain.outcome, CheckError):
        if plain.static is None and not _browser_may_mend(plain.outcome):
            raise plain.outcome
    elif _needs_no_second_look(visit, plain.outcome):
        return plain.outcome
    return await _compare(visit, plain) if visit.has_browser else _unverified(plain)


def _may_be_turned_away(visit: CheckRun, plain: HttpOutcome) -> bool:
    """Whether a page that had scripts has made way for an answer that a browser might not get."""
    known, outcome = visit.check.known, plain.outcome
    if known is None or was_static(known.validators):
        return False
    if isinstance(outcome, Success):
        return bool(plain.static) and outcome.text_hash != known.text_hash
    if outcome.retry_after is not None or (isinstance(outcome, StatusError) and outcome.status == 429):
        return False
    # A failure makes the next try a comparison, so one hiccup costs no rendering.
    return bool(plain.static) or (visit.check.strategy == "compare" and outcome.kind in _AMBIGUOUS)


def _browser_may_mend(error: CheckError) -> bool:
    if error.retry_after is not None:
        return False
    return error.status in _REFUSALS if isinstance(error, StatusError) else error.kind in _MENDABLE


def _needs_no_second_look(visit: CheckRun, reading: Success) -> bool:
    """Plain HTTP is trusted to say that nothing has changed, unless the page has just gained scripts."""
    known = visit.check.known
    same = known is not None and known.text_hash == reading.text_hash
    return visit.check.strategy == "http" and same and not was_static(visit.validators)


async def _compare(visit: CheckRun, plain: HttpOutcome) -> Success:
    if (rendered := await visit.render()) is None:
        reading = plain.reading()
        validators = reading.validators and marked(reading.validators, static=True)
        return replace(reading, comparison="static", validators=validators)
    reading, fetches = rendered
    fetched = plain.outcome if isinstance(plain.outcome, Success) else None
    http_hash = fetched.text_hash if fetched else None
    finding: EngineComparison = (
        "fetches" if fetches else "same" if http_hash == reading.text_hash else "different"
    )
    if fetched and finding == "same":
        reading = replace(reading, validators=fetched.validators)
        visit.engine = "http" if visit.check.strategy == "http" else "browser"
    return replace(reading, comparison=finding, http_hash=http_hash)


def _unverified(plain: HttpOutcome) -> Success:
    if isinstance(error := plain.outcome, Success):
        return replace(error, comparison="unverified")
    if plain.static is None and error.kind != "challenge":
        raise error
    hint = f"the page may need a browser, and this worker has none; install one with: {INSTALL_COMMAND}"
    error.args = (f"{error}; {hint}",)
    raise error
