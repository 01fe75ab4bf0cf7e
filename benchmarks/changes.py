"""Measure the query of changes on a long history: `python -m benchmarks.changes [--mongo URL]`.

Each change rewrites 3 of a page's 40 lines, with 12 words a line from 30,000 by Zipf's law, and one task
in 20 writes Chinese. A query is a call of `GET /changes` within this process, for up to 50 changes with their
diffs, and its time is the median of five. Every answer is compared with what was stored.
"""

import argparse
import asyncio
import random
import statistics
import string
import time
from itertools import accumulate

import httpx

from benchmarks.importing import empty_store
from pagebell.operations.context import open_context
from pagebell.operations.history.query import update_index
from pagebell.web.app import create_app
from pagebell.web.backend import Backend
from pagebell_core.bus.memory import MemoryBus
from pagebell_core.clock import MINUTE, system_clock
from pagebell_core.records.history import HistoryRow
from pagebell_core.settings import load_settings
from pagebell_core.store.blob_loading import blob_of
from pagebell_core.task.documents import TaskDocument

CHANGES_A_TASK = 100
LINES, EDITED_LINES, WORDS_A_LINE, VOCABULARY = 40, 3, 12, 30_000
PAGE = 50
PLANTED = {1: "unlimited storage forever", 20: "提供免费送货服务"}
"""What one early change of these tasks adds, and the next one removes."""


class PageWriter:
    def __init__(self):
        self.random = rng = random.Random(1)
        self.words = [
            "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 10))) for _ in range(VOCABULARY)
        ]
        self.characters = [chr(0x4E00 + number) for number in range(VOCABULARY // 10)]
        self.weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def line(self, is_chinese):
        if is_chinese:
            weights = self.weights[: len(self.characters)]
            return "".join(self.random.choices(self.characters, cum_weights=weights, k=2 * WORDS_A_LINE))
        return " ".join(self.random.choices(self.words, cum_weights=self.weights, k=WORDS_A_LINE))

    def texts(self, task):
        lines = [self.line(task % 20 == 0) for _ in range(LINES)]
        for number in range(CHANGES_A_TASK + 1):
            for place in self.random.sample(range(LINES), EDITED_LINES):
                lines[place] = self.line(task % 20 == 0)
            yield "\n".join([*lines, *[PLANTED.get(task)] * (number == 5 and task in PLANTED)])


async def seed(store, writer, tasks, start):
    for task in range(1, tasks + 1):
        key, fields = f"i:{task}", {"_id": task, "pageURL": f"https://host{task % 10}.example/{task}"}
        await store.tasks.insert([TaskDocument(key, fields | {"tags": [f"tag{task % 10}"], "paused": True})])
        texts = list(writer.texts(task))
        blobs = [blob_of(key, text.encode()) for text in texts]
        await store.blobs.put(blobs, start)
        rows = [
            HistoryRow(
                id=f"{task}-{number}",
                task_key=key,
                sequence=number + 1,
                begin_time=(at := start + (number * tasks + task) * MINUTE),
                finish_time=at,
                status="success",
                verdict="changed" if number else "baseline",
                reason="3 lines changed",
                text_hash=blobs[number].hash,
                text_content=text,
                previous_hash=blobs[number - 1].hash if number else None,
            )
            for number, text in enumerate(texts)
        ]
        await store.history.add(rows)


def queries(writer, tasks, start):
    """Return each query's parameters, and how many changes it must find."""
    return {
        "the newest": ({}, PAGE),
        "an old period": ({"until": start + 10 * tasks * MINUTE}, PAGE),
        "a task": ({"task": 1}, PAGE),
        "a tag": ({"tag": "tag1"}, PAGE),
        "a host": ({"site": "host1.example"}, PAGE),
        "a rare phrase": ({"search": f'"{PLANTED[1]}"'}, 2),
        "a Chinese phrase": ({"search": "免费送货"}, 2),
        "a word that is nowhere": ({"search": "nowhere404"}, 0),
        "the commonest word": ({"search": writer.words[0]}, PAGE),
        "that word in a tag": ({"search": writer.words[0], "tag": "tag1"}, PAGE),
    }


async def timed(client, parameters, expected):
    times = []
    for _ in range(5):
        began = time.perf_counter()
        response = await client.get("/api/v1/changes", params=parameters)
        times.append(time.perf_counter() - began)
        found = response.raise_for_status().json()["items"]
        if len(found) != expected or not all(each["diff"]["added"] for each in found):
            raise SystemExit(f"{parameters} found {len(found)} changes, and not {expected} with diffs")
    return f"{statistics.median(times) * 1000:.0f} ms"


async def measure(environment, changes):
    settings = load_settings({**environment, "PAGEBELL_WEB_RATE": "0"})
    writer, tasks = PageWriter(), max(changes // CHANGES_A_TASK, *PLANTED)
    start = system_clock() - (CHANGES_A_TASK + 2) * tasks * MINUTE
    async with open_context(settings) as context:
        await seed(context.store, writer, tasks, start)
        began = time.perf_counter()
        await update_index(context, lambda _: None)
        figures = {"indexing all of them": f"{time.perf_counter() - began:.1f} s"}
        transport = httpx.ASGITransport(create_app(Backend(context, MemoryBus())))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            for name, query in queries(writer, tasks, start).items():
                figures[name] = await timed(client, *query)
    return f"{tasks * CHANGES_A_TASK:,}", figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mongo", help="a server to try too")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    options, columns = parser.parse_args(), {}
    for mongo in dict.fromkeys([None, options.mongo]):
        for size in options.sizes:
            with empty_store(mongo) as environment:
                count, figures = asyncio.run(measure(environment, size))
            columns[f"{'MongoDB' if mongo else 'SQLite'}, {count}"] = figures
    print(f"| | {' | '.join(columns)} |\n{'| --- ' * (len(columns) + 1)}|")
    for name in figures:
        print(f"| {name} | {' | '.join(each[name] for each in columns.values())} |")


if __name__ == "__main__":
    main()
