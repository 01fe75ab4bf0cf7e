"""How a job gets its page."""

import json
from urllib.parse import urlencode

from pagebell.importers.monitors.options import MonitorOptions, number_of
from pagebell.importers.monitors.selectors import from_playwright
from pagebell.importers.monitors.task_builder import TaskBuilder, duration
from pagebell_core.errors import InvalidInputError

_MAX_TIMEOUT = 300


def carry_fetching(job: MonitorOptions, draft: TaskBuilder) -> None:
    # webchanges also takes the name of a browser here.
    named = job.text("use_browser").lower() not in ("", "false", "no", "off")
    in_browser = job.is_set("navigate") or named or job.text("kind") == "browser"
    draft.fields["engine"] = "browser" if in_browser else "http"
    if query := _form(job, "params"):
        address = draft.fields["pageURL"].partition("#")[0]
        draft.set("pageURL", f"{address}{'&' if '?' in address else '?'}{query}", "params")
    _carry_request(job, draft)
    _carry_connection(job, draft)
    if in_browser:
        job.skip("wait_until")  # Pagebell waits at least as long as any of its values.
        draft.add_steps(_waits(job, draft), "a wait")


def _carry_request(job: MonitorOptions, draft: TaskBuilder) -> None:
    as_json, data = job.flag("data_as_json"), job.raw("data")
    body = json.dumps(data) if as_json and isinstance(data, dict | list) else _form(job, "data")
    draft.send(job.text("method").upper() or ("GET" if data is None else "POST"), body)
    headers = {"User-Agent": job.text("useragent"), "Referer": job.text("referer")}
    if body:  # Left to itself, Pagebell would take a body that starts with { for JSON.
        headers["Content-Type"] = "application/json" if as_json else "application/x-www-form-urlencoded"
    draft.add_headers({name: value for name, value in headers.items() if value})
    draft.add_headers({name: value for name, value in job.pairs("headers").items() if value})
    if cookies := job.pairs("cookies"):
        draft.set("cookies", cookies, "cookies")
    if credentials := job.text("http_credentials"):
        draft.set("basicAuth", credentials, "http_credentials")


def _form(job: MonitorOptions, key: str) -> str:
    value = job.raw(key)
    if isinstance(value, list):
        if not all(isinstance(pair, list) and len(pair) == 2 for pair in value):
            raise InvalidInputError(f"{key} is a list, but not of names with values")
        return urlencode(list(map(tuple, value)))
    if not isinstance(value, dict):
        return job.text(key)
    return urlencode({name: each for name, each in value.items() if each is not None}, doseq=True)


def _carry_connection(job: MonitorOptions, draft: TaskBuilder) -> None:
    if job.flag("ssl_no_verify") | job.flag("ignore_https_errors"):
        draft.fields["verifyTls"] = False
    job.skip("http_proxy", "https_proxy")
    scheme = draft.fields["pageURL"].partition(":")[0].lower()
    if proxy := job.text("proxy") or job.text(f"{scheme}_proxy"):
        draft.set("proxy", proxy, "the proxy")
    if job.text("timeout"):
        if not 0 < (seconds := job.number("timeout")) <= _MAX_TIMEOUT:
            seconds = _MAX_TIMEOUT
            draft.note("its timeout is cut to 5m, the longest that Pagebell waits")
        draft.set("timeout", duration(seconds), "timeout", vital=False)


def _waits(job: MonitorOptions, draft: TaskBuilder) -> list[dict[str, object]]:
    """`wait_for` is a selector, or in older webchanges a number of seconds."""
    either = job.text("wait_for")
    seconds = job.number("wait_for_timeout") + (number_of(either) or 0)
    selectors = [either] if either and number_of(either) is None else []
    for item in job.items("wait_for_selector"):
        options = MonitorOptions(item if isinstance(item, dict) else {"selector": item}, "wait_for_selector")
        if options.text("state") in ("hidden", "detached"):
            draft.note(
                "Pagebell cannot wait for an element to go; it reads the page once its text is at rest"
            )
        else:
            selectors.append(options.text("selector"))
    waits: list[dict[str, object]] = [{"wait": from_playwright(each), "timeout": "30s"} for each in selectors]
    return [*waits, {"wait": duration(seconds)}] if seconds else waits
