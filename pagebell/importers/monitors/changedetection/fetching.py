"""Convert how a watch gets its page: the request, the proxy, the browser and its steps."""

import json
import re

from pagebell.importers.monitors.changedetection.datastore import WatchSettings, is_template
from pagebell.importers.monitors.expressions import from_playwright
from pagebell.importers.monitors.options import number_of
from pagebell.importers.monitors.task_builder import MAX_TIMEOUT_SECONDS, TaskBuilder, duration


def convert_fetching(watch: WatchSettings, task: TaskBuilder) -> None:
    own = watch.own
    task.fields["engine"] = "browser" if watch.uses_browser else "http"
    if watch.backend not in ("html_requests", "html_webdriver"):
        task.note(f"Pagebell's own Chromium takes the place of {watch.backend[:100]!r}; try `pagebell check`")
    headers, method, body = _headers(watch), own.text("method").upper() or "GET", own.text("body")
    task.add_headers(headers)
    if not watch.uses_browser:
        task.set_request(method, body)
    elif method != "GET" or body:
        task.note("its method and body are left out, as its browser never sent them")
    if any(map(is_template, (body, *headers.values()))):
        task.pause("a header or the body is a template, and Pagebell does not fill it in; write it out")
    if timeout := watch.datastore.requests.number("timeout"):
        task.set("timeout", duration(min(timeout, MAX_TIMEOUT_SECONDS)), "the time-out", pauses=False)
    _convert_proxy(watch, task)
    if own.flag("ignore_status_codes"):
        fails_today = not 0 <= own.number("last_check_status") < 300
        report = task.pause if fails_today else task.note
        report("Pagebell does not read the text of an error page; acceptStatus watches the status instead")
    _convert_steps(watch, task)


def _headers(watch: WatchSettings) -> dict[str, str]:
    """Collect the headers from all their sources, of which each overrides those before it."""
    datastore = watch.datastore
    agent = datastore.requests.section("default_ua").text(watch.backend)
    headers = {"User-Agent": agent} if agent else {}
    headers |= watch.own.pairs("headers") | datastore.settings.pairs("headers")
    by_tag = ("headers-" + re.sub(r"[\W_]", "", tag.text("title")).lower() + ".txt" for tag in watch.tags)
    for name in ("headers.txt", f"{watch.uuid}/headers.txt", *by_tag):
        for line in datastore.text(name).splitlines():
            header, colon, value = line.partition(":")
            if colon and not line.lstrip().startswith("#"):
                headers[header.strip()] = value.strip()
    return headers


def _convert_proxy(watch: WatchSettings, task: TaskBuilder) -> None:
    """Set the proxy. Once any is listed, a watch that names none uses the general one, or else the first."""
    datastore, own = watch.datastore, watch.own.text("proxy")
    tag = watch.deciding_tag("proxy", lambda each: each.text("proxy"), bool(own))
    chosen = (tag.text("proxy") if tag else own) or datastore.requests.text("proxy")
    if chosen == "no-proxy" or watch.backend.startswith("extra_browser_"):
        return
    fix = "set proxy on the task, or import the data folder"
    if chosen and chosen not in datastore.proxies:
        task.pause(f"the proxy {chosen[:100]!r} is not in the backup; {fix}")
    elif not chosen and datastore.lacks_proxies:
        task.pause(f"it used the first proxy of proxies.json, which is not in the backup; {fix}")
    elif address := datastore.proxies.get(chosen or next(iter(datastore.proxies), "")):
        task.set("proxy", address, "the proxy")


Step = dict[str, object]
_WAIT_TIMEOUT = "30s"
_KEYS = {"Press Enter": "Enter", "Press Page Up": "PageUp", "Press Page Down": "PageDown"}
_ON_AN_ELEMENT = {"Click element": "click", "Check checkbox": "check", "Uncheck checkbox": "uncheck"}
_WITH_A_VALUE = {
    "Enter text in field": "fill",
    "<select> by option text": "select",
    "Select by label": "select",
}
_FUNCTION = re.compile(r"\s*(async\s*)?(function\b|\([^()]*\)\s*=>|\w+\s*=>)")


def _convert_steps(watch: WatchSettings, task: TaskBuilder) -> None:
    rows = watch.own.sections("browser_steps", "a browser step")
    rows = [row for row in rows if row.text("operation") not in ("", "Choose one")]
    if rows and rows[0].text("operation") == "Goto site":
        del rows[0]
    steps = _after_loading(watch) if watch.uses_browser else []
    for row in rows:
        operation, selector, value = map(row.text, ("operation", "selector", "optional_value"))
        if is_template(selector + value):
            task.pause(f"the step {operation[:100]!r} holds a template, which Pagebell does not fill in")
        if step := _step(operation, from_playwright(selector), value, watch.url):
            steps.append(step)
        else:
            task.pause(f"the step {operation[:100]!r} has no counterpart; write it as a click or a script")
    task.add_steps(steps, "a browser step")


def _after_loading(watch: WatchSettings) -> list[Step]:
    code = watch.own.text("webdriver_js_execute_code").strip()
    delay = watch.own.number("webdriver_delay") or watch.general.number("webdriver_delay")
    steps = [_script(code)] if code else []
    return [*steps, {"wait": duration(delay)}] if delay else steps


def _step(operation: str, selector: str, value: str, url: str) -> Step | None:
    if operation in _ON_AN_ELEMENT:
        return {_ON_AN_ELEMENT[operation]: selector}
    if operation in _WITH_A_VALUE:
        return {_WITH_A_VALUE[operation]: selector, "value": value}
    if operation in _KEYS:
        return {"press": _KEYS[operation]}
    if operation.startswith("Click element containing text"):  # Both kinds pass over a missing element.
        return {"click": _innermost_with(value), "optional": True}
    steps: dict[str, Step] = {
        "Click element if exists": {"click": selector, "optional": True},
        "Execute JS": _script(value),
        "Goto site": {"goto": url},
        "Goto URL": {"goto": value},
        "Scroll down": {"script": "window.scrollBy(0, 600);"},
        "Wait for seconds": {"wait": duration(number_of(value) or 1)},
        "Wait for text": {"waitText": value, "timeout": _WAIT_TIMEOUT},
        "Wait for text in element": {"wait": f":is({selector}){_contains(value)}", "timeout": _WAIT_TIMEOUT},
        "Remove elements": {"script": _removal(selector)},
    }
    return steps.get(operation)


def _script(code: str) -> Step:
    """Make a script step. In changedetection.io a script may be a function, which is then called."""
    return {"script": f"await ({code.strip().rstrip(';')}\n)();" if _FUNCTION.match(code) else code}


def _contains(text: str) -> str:
    return f":contains({json.dumps(' '.join(text.split()), ensure_ascii=False)})"


def _innermost_with(text: str) -> str:
    return f"body {_contains(text)}:not(:has({_contains(text)}))"


def _removal(selector: str) -> str:
    if not selector.startswith("xpath:"):
        return f"document.querySelectorAll({json.dumps(selector)}).forEach((element) => element.remove());"
    path = json.dumps(selector.removeprefix("xpath:"))
    return (
        f"const found = document.evaluate({path}, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);\n"
        "for (let i = 0; i < found.snapshotLength; i++) found.snapshotItem(i).remove();"
    )
