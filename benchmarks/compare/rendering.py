"""The rows about pages that need a browser. Every contender uses the same Chromium."""

from itertools import pairwise
from statistics import median

from msgspec.structs import replace

from benchmarks.compare.command import changed_tasks, check_all
from benchmarks.compare.deployment import Deployment, deployed, task
from benchmarks.compare.meter import BenchmarkError, Pass, cpu_seconds, megabytes, sampling, wait_until
from benchmarks.compare.pages import HOSTS, body
from benchmarks.compare.reaper import REAPED
from benchmarks.compare.report import OWN, compare, figure, say
from benchmarks.compare.run import Contender, Run
from benchmarks.compare.service import run_service
from benchmarks.compare.urlwatch import run_attached_webchanges, run_webchanges
from benchmarks.compare.workload import Workload
from browser_worker.browser.locate import INSTALL_COMMAND, find_browser
from pagebell_content.extract import extract
from pagebell_content.page import Page
from pagebell_core.task.model import parse_task

TASKS = 30
WEBCHANGES_TASKS = 30
ATTACHED_TASKS = 60
DATA_TASKS = 60
ALLOWED_SECONDS = 0.42
"""The time that a pass gets for each check."""
RENDERS = 2000
TABS = 8
"""Enough to keep two cores busy while pages settle."""


def browser(run: Run) -> None:
    """Embedded, on pages whose text a script writes, with the CPU of Playwright's driver and of Chromium."""
    path = _chromium()

    def own(hosts: int) -> Pass:
        work = replace(run.workload("scripted", TASKS), hosts=hosts)
        return run_service(work, work.tasks * ALLOWED_SECONDS, prefix=REAPED, engine="browser")

    contenders: dict[str, Contender] = {OWN: lambda: own(HOSTS), f"{OWN}, one site": lambda: own(1)}
    if peers := run.peers:
        contenders["webchanges"] = lambda: run_webchanges(
            run.workload("scripted", WEBCHANGES_TASKS), peers, path
        )
        contenders["webchanges, all jobs in one running profile"] = lambda: run_attached_webchanges(
            run.workload("scripted", ATTACHED_TASKS), peers, path
        )
    compare(run.in_turns(contenders))


def data(run: Run) -> None:
    """By `check --all`, on pages whose text comes from a data request: a render, then no change."""
    _chromium()
    passes: dict[str, list[Pass]] = {OWN: [], "the first check": []}
    for _ in range(run.passes):
        work = run.workload("fetching", DATA_TASKS)
        with deployed(work.folder) as deployment:
            deployment.insert(task(n, url, engine="auto") for n, url in enumerate(work.urls))
            passes["the first check"].append(check_all(work, deployment, 0, REAPED))
            passes[OWN].append(check_all(work, deployment, 0, REAPED))
            check_all(work, deployment, 1, REAPED)
            work.require_found("Pagebell", changed_tasks(work, deployment))
    compare(passes)


def renders(run: Run) -> None:
    """Embedded: the memory of all processes while one browser renders page after page."""
    _chromium()
    work = run.workload("scripted", RENDERS)
    run.site.begin_round(0)
    with deployed(work.folder) as deployment:
        deployment.start(f"run --tabs {TABS}", prefix=REAPED)
        pids, done = list(deployment.pids.values()), []

        def weigh() -> float:
            done.append(run.site.traffic().pages)
            return megabytes(pids)

        before = cpu_seconds(pids)
        deployment.insert(task(n, url, engine="browser", every="3650d") for n, url in enumerate(work.urls))
        with sampling(weigh, every=min(1, work.tasks / 200)) as memory:
            wait_until(lambda: run.site.traffic().pages >= work.tasks, "the renders", 3600, every=0.5)
        wait_until(lambda: deployment.rows_since(0) >= work.tasks, "the last results", every=0.5)
        cpu_ms = 1000 * (cpu_seconds(pids) - before) / work.tasks
        _verify(work, deployment)
    say(f"{work.tasks:,} renders, {figure(cpu_ms)} CPU ms each\n")
    _by_quarter(work.tasks, list(zip(done, memory, strict=True)))


def _chromium() -> str:
    """Return the Chromium that the service finds."""
    if (path := find_browser(None)) is None:
        raise BenchmarkError(f"there is no Chromium; install one with: {INSTALL_COMMAND}")
    return path


def _verify(work: Workload, deployment: Deployment) -> None:
    # A browser that is replaced starts small again, which would hide a leak.
    if "outgrown its memory" in (work.folder / "run.log").read_text():
        raise BenchmarkError("the browser outgrew its memory")
    url = work.site.url("static", 0)
    definition = parse_task(task(0, url), "UTC").definition
    for number, rows in deployment.histories(range(work.tasks)).items():
        unscripted = Page(body=body("static", number, 0, 0), content_type="text/html", url=url)
        read = [(row.engine, row.attempts, row.text_content) for row in rows]
        if read != [("browser", 1, extract(unscripted, definition).text)]:
            raise BenchmarkError(f"page {number} was not read rightly at the first try: {rows}")


def _by_quarter(renders: int, samples: list[tuple[int, float]]) -> None:
    say("| renders | median MB | peak MB |\n| --- | --- | --- |")
    for start, end in pairwise(renders * quarter // 4 for quarter in range(5)):
        if sizes := [size for done, size in samples if start < done <= end]:
            say(f"| {start + 1:,}–{end:,} | {median(sizes):.0f} | {max(sizes):.0f} |")


ROWS = {row.__name__: row for row in (browser, data, renders)}
