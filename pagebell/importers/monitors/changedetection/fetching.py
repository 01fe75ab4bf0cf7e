"""How a watch gets its page: the request, the proxy and the browser."""

import re

from pagebell.importers.monitors.changedetection.datastore import Datastore
from pagebell.importers.monitors.changedetection.steps import carry_steps
from pagebell.importers.monitors.changedetection.watch import Watch, is_template
from pagebell.importers.monitors.options import MonitorOptions
from pagebell.importers.monitors.task_builder import TaskBuilder, duration

_MAX_TIMEOUT = 300


def carry_fetching(watch: Watch, draft: TaskBuilder) -> None:
    own = watch.own
    draft.fields["engine"] = "browser" if watch.uses_browser else "http"
    if watch.backend not in ("html_requests", "html_webdriver"):
        draft.note(
            f"Pagebell's own Chromium takes the place of {watch.backend[:100]!r}; try `pagebell check`"
        )
    headers, method, body = _headers(watch), own.text("method").upper() or "GET", own.text("body")
    draft.add_headers(headers)
    if not watch.uses_browser:
        draft.send(method, body)
    elif method != "GET" or body:
        draft.note("its method and body are left out, as its browser never sent them")
    if any(map(is_template, (body, *headers.values()))):
        draft.lose("a header or the body is a template, and Pagebell does not fill it in; write it out")
    if timeout := watch.datastore.requests.number("timeout"):
        draft.set("timeout", duration(min(timeout, _MAX_TIMEOUT)), "the time-out", vital=False)
    _carry_proxy(watch, draft)
    if own.flag("ignore_status_codes"):
        fails_today = not 0 <= own.number("last_check_status") < 300
        report = draft.lose if fails_today else draft.note
        report("Pagebell does not read the text of an error page; acceptStatus watches the status instead")
    carry_steps(watch, draft)


def _headers(watch: Watch) -> dict[str, str]:
    """Each source overrides those before it."""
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


def _carry_proxy(watch: Watch, draft: TaskBuilder) -> None:
    """Once any proxy is listed, a watch that names none uses the general one, or else the first."""
    proxies, chosen = _proxies(watch.datastore), watch.own.text("proxy")
    if chosen == "no-proxy" or watch.backend.startswith("extra_browser_"):
        return
    wanted = [name for name in (chosen, watch.datastore.requests.text("proxy")) if name]
    if wanted and wanted[0] not in (*proxies, "no-proxy"):
        draft.lose(f"the proxy {wanted[0][:100]!r} is not in the backup; set proxy on the task")
    name = next((name for name in (*wanted, *proxies) if name in (*proxies, "no-proxy")), "")
    if proxies.get(name):
        draft.set("proxy", proxies[name], "the proxy")


def _proxies(datastore: Datastore) -> dict[str, str]:
    listed = datastore.options("proxies.json")
    proxies = {name: listed.section(name).text("url") for name in listed.values}
    for item in datastore.requests.items("extra_proxies"):
        extra = MonitorOptions(item, "an entry of extra_proxies")
        if extra.is_set("proxy_name") and extra.is_set("proxy_url"):
            proxies["ui-0" + extra.text("proxy_name")] = extra.text("proxy_url")
    return proxies
