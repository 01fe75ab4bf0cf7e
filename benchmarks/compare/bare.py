"""The lower bound on cost: a loop that only fetches, parses and selects, and stores nothing."""

import asyncio
import json
import sys
import time
from pathlib import Path

import aiohttp
import uvloop
from selectolax.lexbor import LexborHTMLParser

from benchmarks.compare.meter import Pass, run_once
from benchmarks.compare.pages import SELECTOR
from benchmarks.compare.workload import Workload

AT_ONCE = 50


def run_bare(work: Workload) -> Pass:
    (urls := work.folder / "urls.json").write_text(json.dumps(work.urls))
    command = [sys.executable, "-m", __name__, urls]
    variables = {"PYTHONPATH": str(Path(__file__).parents[2])}
    work.site.begin_round(0)
    *_, before = json.loads(run_once(command, work.tasks, work.folder, variables)[1])
    work.site.begin_round(1)
    whole, output = run_once(command, work.tasks, work.folder, variables)
    cpu, seconds, texts = json.loads(output)
    work.require_found("the bare loop", [n for n, text in enumerate(texts) if text != before[n]])
    return Pass(work.tasks, cpu, seconds, whole.peak_mb)


async def _loop(urls: list[str]) -> tuple[float, float, list[str]]:
    """Check every page, and measure here so as to leave out the start of the process."""
    texts, waiting = [""] * len(urls), enumerate(urls)

    async def take_turns(session: aiohttp.ClientSession) -> None:
        for number, url in waiting:
            async with session.get(url) as response:
                texts[number] = LexborHTMLParser(await response.read()).css(SELECTOR)[0].text()

    cpu, started = time.process_time(), time.monotonic()
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(take_turns(session) for _ in range(AT_ONCE)))
    return time.process_time() - cpu, time.monotonic() - started, texts


if __name__ == "__main__":
    print(json.dumps(uvloop.run(_loop(json.loads(Path(sys.argv[1]).read_text())))))
