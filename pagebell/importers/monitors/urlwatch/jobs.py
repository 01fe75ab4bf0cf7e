"""Read a jobs file, and convert each job's request, browser options and diff options to a task."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import urlencode

from pagebell.importers.entry import FileFormat, ImportEntry, ImportLoss
from pagebell.importers.formats.yaml import read_yaml
from pagebell.importers.monitors.expressions import from_playwright
from pagebell.importers.monitors.options import MonitorOptions, number_of
from pagebell.importers.monitors.task_builder import MAX_TIMEOUT_SECONDS, TaskBuilder, duration
from pagebell.importers.monitors.urlwatch.filters import JobFilter, convert_filters, read_chain
from pagebell.importers.source import ImportSource
from pagebell_core.errors import InvalidInputError

_FAILURES = "Pagebell tries again, and alerts only when a task keeps failing"
_WORDING = "a target's template words an alert"
_HARMLESS = {
    **dict.fromkeys(
        (
            "max_tries", "retries", "ignore_connection_errors", "ignore_http_error_codes",
            "ignore_timeout_errors", "ignore_too_many_redirects", "ignore_incomplete_reads",
            "suppress_errors", "suppress_error_ended", "suppress_repeated_errors",
        ),
        _FAILURES,
    ),
    **dict.fromkeys(
        ("user_visible_url", "contextlines", "monospace", "is_markdown", "markdown_padded_tables", "tz"),
        _WORDING,
    ),
    **dict.fromkeys(
        ("http_client", "http_version", "impersonate", "fingerprints", "ignore_dh_key_too_small"),
        'if the site turns Pagebell away, try engine "browser"',
    ),
    **dict.fromkeys(
        ("browser", "switches", "ignore_default_args", "block_elements"),
        "Pagebell starts its own Chromium, without images",
    ),
    **dict.fromkeys(
        ("ignore_cached", "no_conditional_request"), "every twentieth check downloads the page in any case"
    ),
    "encoding": "Pagebell finds the encoding itself, so look at the first text",
    "compared_versions": 'for a page that flaps, set when to {"notSeenFor": "1d"}',
    "treat_new_as_changed": "the first check sets a baseline and alerts nobody",
}  # fmt: skip
_PAUSING = {
    "no_redirects": "Pagebell follows redirects",
    "user_data_dir": "each check has a fresh browser, so write the sign-in as login",
    "initialization_url": "write it as a goto step, or as login",
    "initialization_js": "write it as a script step",
    "init_script": "script steps run only once the page has loaded",
    "evaluate": "write a script step that puts its result into the page",
    "wait_for_function": "wait for an element or a text with a step",
    "wait_for_url": "wait for an element of that page with a step",
    "wait_for_navigation": "wait for an element of that page with a step",
}
_MARKS = re.compile(r"\^(?:\[([@+\\-]+)\]|\\(\+)|\\?(-))(?:\.\*)?")
_LINES_BY_MARK = {"+": "added", "-": "removed"}


def _build_task(job: MonitorOptions, address: str, is_webchanges: bool) -> TaskBuilder:
    """Convert one job to a task. Raises InvalidInputError."""
    if job.is_set("command"):
        raise InvalidInputError(
            "Pagebell runs no commands; serve this one's output over HTTP, and watch that"
        )
    if not address:
        raise InvalidInputError("the job has neither url nor navigate")
    task = TaskBuilder(address)
    if (kind := job.text("kind")) not in ("", "url", "browser"):
        task.pause(f"jobs of the kind {kind[:100]!r} come from a hook, which is not run; the URL is fetched")
    task.set_name(job.text("name"), job.texts("tags"))
    if not job.flag("enabled", default=True):
        task.fields["paused"] = True
    if note := job.text("note"):
        task.fields["other"] = {"notes": note}
    _convert_fetching(job, task)
    convert_filters(read_chain(job, "filter"), task, is_webchanges)
    if job.flag("empty_as_transient"):
        task.require_text()
    _convert_diff_options(job, task)
    _report_unused(job, task)
    return task


def _convert_diff_options(job: MonitorOptions, task: TaskBuilder) -> None:
    marks = set(_LINES_BY_MARK)
    differ = job.section("differ") if isinstance(job.raw("differ"), dict) else None
    for options in filter(None, (job, differ)):
        if options.flag("additions_only"):
            marks.discard("-")
        elif options.flag("deletions_only"):
            marks.discard("+")
    for each in read_chain(job, "diff_filter"):
        if (kept := _marks_kept(each)) is None:
            task.pause(f"the diff filter {each.name} did not carry over; choose what alerts with `when`")
        else:
            marks &= kept
    if len(marks) == 1:
        task.fields["when"] = {"lines": _LINES_BY_MARK[marks.pop()]}
    elif not marks:
        task.pause("its diff filters let no changed line through; choose what alerts with `when`")
    _report_differ(job, differ, task)


def _report_differ(job: MonitorOptions, differ: MonitorOptions | None, task: TaskBuilder) -> None:
    name = (differ.text("name") if differ else job.text("differ")) or "unified"
    if job.is_set("diff_tool") or name == "command":
        task.note("its diff command is not run; Pagebell marks changed lines and words itself")
    elif name == "image":
        task.pause("the image differ did not carry over; set visual to compare pictures")
    elif name != "unified" or (differ and set(differ.unread())):
        task.note(f"the differ {name[:100]!r} and its options are left out; Pagebell writes its own diff")


def _marks_kept(each: JobFilter) -> set[str] | None:
    """Return which of a diff's + and - the filter keeps, if it picks lines by that mark alone."""
    if not (each.picks_lines and (found := _MARKS.fullmatch(each.line_pattern()))):
        return None
    named = set(found[1] or found[2] or found[3])
    return named if each.keeps else set(_LINES_BY_MARK) - named


def _report_unused(job: MonitorOptions, task: TaskBuilder) -> None:
    for key in job.unread():
        if key in _HARMLESS:
            task.note(f"{key} is left out; {_HARMLESS[key]}")
        else:
            advice = _PAUSING.get(key, "it is not one of a job's known settings")
            task.pause(f"{key[:100]} did not carry over; {advice}")


def _convert_fetching(job: MonitorOptions, task: TaskBuilder) -> None:
    # webchanges also takes the name of a browser here.
    named = job.text("use_browser").lower() not in ("", "false", "no", "off")
    in_browser = job.is_set("navigate") or named or job.text("kind") == "browser"
    task.fields["engine"] = "browser" if in_browser else "http"
    if query := _form(job, "params"):
        address = task.fields["pageURL"].partition("#")[0]
        task.set("pageURL", f"{address}{'&' if '?' in address else '?'}{query}", "params")
    _convert_request(job, task)
    _convert_connection(job, task)
    if in_browser:
        job.skip("wait_until")  # Pagebell waits at least as long as any of its values.
        task.add_steps(_waits(job, task), "a wait")


def _convert_request(job: MonitorOptions, task: TaskBuilder) -> None:
    as_json, data = job.flag("data_as_json"), job.raw("data")
    body = json.dumps(data) if as_json and isinstance(data, dict | list) else _form(job, "data")
    task.set_request(job.text("method").upper() or ("GET" if data is None else "POST"), body)
    headers = {"User-Agent": job.text("useragent"), "Referer": job.text("referer")}
    if body:  # Left to itself, Pagebell would take a body that starts with { for JSON.
        headers["Content-Type"] = "application/json" if as_json else "application/x-www-form-urlencoded"
    task.add_headers({name: value for name, value in headers.items() if value})
    task.add_headers({name: value for name, value in job.pairs("headers").items() if value})
    if cookies := job.pairs("cookies"):
        task.set("cookies", cookies, "cookies")
    if credentials := job.text("http_credentials"):
        task.set("basicAuth", credentials, "http_credentials")


def _form(job: MonitorOptions, key: str) -> str:
    value = job.raw(key)
    if isinstance(value, list):
        if not all(isinstance(pair, list) and len(pair) == 2 for pair in value):
            raise InvalidInputError(f"{key} is a list, but not of names with values")
        return urlencode(list(map(tuple, value)))
    if not isinstance(value, dict):
        return job.text(key)
    return urlencode({name: each for name, each in value.items() if each is not None}, doseq=True)


def _convert_connection(job: MonitorOptions, task: TaskBuilder) -> None:
    if job.flag("ssl_no_verify") | job.flag("ignore_https_errors"):
        task.fields["verifyTls"] = False
    job.skip("http_proxy", "https_proxy")
    scheme = task.fields["pageURL"].partition(":")[0].lower()
    if proxy := job.text("proxy") or job.text(f"{scheme}_proxy"):
        task.set("proxy", proxy, "the proxy")
    if job.text("timeout"):
        if not 0 < (seconds := job.number("timeout")) <= MAX_TIMEOUT_SECONDS:
            seconds = MAX_TIMEOUT_SECONDS
            task.note("its timeout is cut to 5m, the longest that Pagebell waits")
        task.set("timeout", duration(seconds), "timeout", pauses=False)


def _waits(job: MonitorOptions, task: TaskBuilder) -> list[dict[str, object]]:
    """Make wait steps. `wait_for` is a selector, or in older webchanges a number of seconds."""
    either = job.text("wait_for")
    seconds = job.number("wait_for_timeout") + (number_of(either) or 0)
    selectors = [either] if either and number_of(either) is None else []
    for item in job.items("wait_for_selector"):
        options = MonitorOptions(item if isinstance(item, dict) else {"selector": item}, "wait_for_selector")
        if options.text("state") in ("hidden", "detached"):
            task.note("Pagebell cannot wait for an element to go; it reads the page once its text is at rest")
        else:
            selectors.append(options.text("selector"))
    waits: list[dict[str, object]] = [{"wait": from_playwright(each), "timeout": "30s"} for each in selectors]
    return [*waits, {"wait": duration(seconds)}] if seconds else waits


_JOB = re.compile(r"""^(url|navigate|command)[ \t]*:\s""", re.MULTILINE)

_PAGEBELL = re.compile(r"^(pageURL|tasks|cssSelector|cronSyntax|every|notify)[ \t]*:", re.MULTILINE)

_WEBCHANGES = re.compile(
    r"^(use_browser|filters|diff_filters|differ|additions_only|deletions_only|note)[ \t]*:"
    r"|\b(keep|delete)_lines_containing\b|webchanges",
    re.MULTILINE,
)


def _recognises(source: ImportSource) -> bool:
    return bool(_JOB.search(source.head)) and not _PAGEBELL.search(source.head)


def _read(source: ImportSource) -> Iterator[ImportEntry | ImportLoss]:
    text = source.text
    # The two read a bare `html2text` differently, and a file need not show whose it is.
    is_webchanges = bool(_WEBCHANGES.search(text)) or source.name.endswith("jobs.yaml")
    yield ImportLoss(
        "a jobs file holds no schedule, reporters, job_defaults or history: the tasks are checked hourly "
        "and alert PAGEBELL_NOTIFY until you give them --every and --notify"
    )
    seen: Counter[str] = Counter()
    for document in list(read_yaml(text)):  # A broken file must not be half imported.
        place = f"line {document.line}"
        try:
            job = MonitorOptions(document.value, "a job")
            address = job.text("url") or job.text("navigate")
            seen[address] += 1
            task = _build_task(job, address, is_webchanges)
        except InvalidInputError as error:
            yield ImportEntry(place, error)
        else:
            yield ImportEntry(place, task.fields, task.losses, f"urlwatch:{address}:{seen[address]}")


FORMAT = FileFormat("urlwatch", "urlwatch or webchanges jobs", _recognises, _read)
