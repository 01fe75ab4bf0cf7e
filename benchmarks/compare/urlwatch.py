"""urlwatch and its fork webchanges: one process for each pass, as cron would start it."""

import re
from collections.abc import Mapping, Sequence

import yaml
from msgspec.structs import replace

from benchmarks.compare.meter import (
    Pass,
    cpu_seconds,
    megabytes,
    run_once,
    sampling,
    started_process,
    wait_until,
)
from benchmarks.compare.peers import Peers
from benchmarks.compare.reaper import REAPED
from benchmarks.compare.workload import Workload

_SWITCHES = ["--disable-gpu", "--disable-background-networking"]
_ADDRESS = re.compile(r"ws://127\.0\.0\.1:\S+(?=\n)")


def run_urlwatch(work: Workload, peers: Peers) -> Pass:
    job = {"filter": [*([{"css": work.selector}] if work.selector else []), {"html2text": "re"}]}
    command = [peers.python("urlwatch").with_name("urlwatch"), "--urls", "jobs.yaml", "--cache", "cache.db"]
    return _pass("urlwatch", work, command, job, {}, {})


def run_webchanges(work: Workload, peers: Peers, browser: str) -> Pass:
    """It starts a browser for each job."""
    return _webchanges(work, peers, {"switches": _SWITCHES}, {"WEBCHANGES_BROWSER_PATH": browser})


def run_attached_webchanges(work: Workload, peers: Peers, browser: str) -> Pass:
    """Its jobs use a browser that the user keeps running, and share its cookies, storage and cache."""
    flags = ["--headless", "--no-sandbox", "--remote-debugging-port=0", "--user-data-dir=profile", *_SWITCHES]
    log = work.folder / "chromium.log"
    with started_process([*REAPED, browser, *flags, "about:blank"], work.folder, {}, log.name) as process:
        wait_until(lambda: _ADDRESS.search(log.read_text()), "Chromium to start", 60)
        job = {"connect_over_cdp": _ADDRESS.findall(log.read_text())[0]}
        return _webchanges(work, peers, job, {}, beside=[process.pid])


def _webchanges(
    work: Workload,
    peers: Peers,
    options: Mapping[str, object],
    variables: Mapping[str, str],
    beside: Sequence[int] = (),
) -> Pass:
    filters = [{"css": work.selector}, {"html2text": {"method": "strip_tags"}}]
    job = {"use_browser": True, "wait_until": "domcontentloaded", "filters": filters, **options}
    program = peers.python("webchanges").with_name("webchanges")
    command = [*REAPED, program, "--jobs", "jobs.yaml", "--database", "cache.db"]
    settings = {"version_check": {"enabled": False}}
    return _pass("webchanges", work, command, job, settings, variables, beside)


def _pass(
    who: str,
    work: Workload,
    command: Sequence[object],
    job: Mapping[str, object],
    settings: Mapping[str, object],
    variables: Mapping[str, str],
    beside: Sequence[int] = (),
) -> Pass:
    """The processes `beside` the command work for it, and are charged too."""
    jobs = [{"name": f"job-{number}", "url": url, **job} for number, url in enumerate(work.urls)]
    (work.folder / "jobs.yaml").write_text(yaml.safe_dump_all(jobs))
    (work.folder / "settings.yaml").write_text(yaml.safe_dump({"display": {"new": False}, **settings}))
    variables = {"HOME": str(work.folder), **variables}
    command = [*command, "--config", "settings.yaml"]
    work.site.begin_round(0)
    run_once(command, work.tasks, work.folder, variables)
    work.site.begin_round(1)
    before = cpu_seconds(beside)
    with sampling(lambda: megabytes(beside)) as memory:
        measured, output = run_once(command, work.tasks, work.folder, variables)
    cpu = measured.cpu_seconds + cpu_seconds(beside) - before
    work.require_found(who, {int(n) for n in re.findall(r"CHANGED: job-(\d+)", output)})
    return replace(measured, cpu_seconds=cpu, peak_mb=measured.peak_mb + max(memory))
