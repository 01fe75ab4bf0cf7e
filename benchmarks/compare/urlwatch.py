"""urlwatch and its fork webchanges: one process for each pass, as cron would start it."""

import re
from collections.abc import Mapping, Sequence

import yaml

from benchmarks.compare.meter import Pass, run_once
from benchmarks.compare.pages import SELECTOR
from benchmarks.compare.peers import Peers
from benchmarks.compare.workload import Workload


def run_urlwatch(work: Workload, peers: Peers) -> list[Pass]:
    job = {"filter": [{"css": SELECTOR}, {"html2text": "re"}]}
    command = [peers.python("urlwatch").with_name("urlwatch"), "--urls", "jobs.yaml", "--cache", "cache.db"]
    return _passes("urlwatch", work, command, job, {}, {})


def run_webchanges(work: Workload, peers: Peers, browser: str) -> list[Pass]:
    job = {"use_browser": True, "filters": [{"css": SELECTOR}, {"html2text": {"method": "strip_tags"}}]}
    program = peers.python("webchanges").with_name("webchanges")
    command = [program, "--jobs", "jobs.yaml", "--database", "cache.db"]
    settings = {"version_check": {"enabled": False}}
    return _passes("webchanges", work, command, job, settings, {"WEBCHANGES_BROWSER_PATH": browser})


def _passes(
    who: str,
    work: Workload,
    command: Sequence[object],
    job: Mapping[str, object],
    settings: Mapping[str, object],
    variables: Mapping[str, str],
) -> list[Pass]:
    jobs = [{"name": f"job-{number}", "url": url, **job} for number, url in enumerate(work.urls)]
    (work.folder / "jobs.yaml").write_text(yaml.safe_dump_all(jobs))
    (work.folder / "settings.yaml").write_text(yaml.safe_dump({"display": {"new": False}, **settings}))
    variables = {"HOME": str(work.folder), **variables}
    passes = []
    for round_ in (0, *work.rounds):
        work.site.begin_round(round_)
        measured, output = run_once(
            [*command, "--config", "settings.yaml"], work.tasks, work.folder, variables
        )
        if round_:
            work.require_found(who, round_, {int(n) for n in re.findall(r"CHANGED: job-(\d+)", output)})
            passes.append(measured)
    return passes
