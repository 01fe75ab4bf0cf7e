"""How long the dashboard's lists take with few tasks and with many, each task with one change.

Run `python -m benchmarks.pages [--sizes 1000 100000] [--stores sqlite mongo]` from the repository's root.
It starts a MongoDB of its own, and exits with 1 if a page other than a search gets over twice as slow.
`/system` is timed too: it counts the checks of the last 15 minutes, which here are all of them.
"""

import argparse
import asyncio
import statistics
import sys
import time
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import httpx
from selectolax.lexbor import LexborHTMLParser

from pagebell.operations.accounts.tokens import start_session
from pagebell.operations.context import Context, open_context
from pagebell.web.access import SESSION_COOKIE
from pagebell.web.app import create_app
from pagebell.web.backend import Backend
from pagebell_core.bus.memory import MemoryBus
from pagebell_core.clock import HOUR
from pagebell_core.records.decision_state import DecisionState
from pagebell_core.records.history import HistoryRow, LatestVerdict
from pagebell_core.records.listing_keys import ListingKeys
from pagebell_core.records.state import TaskState
from pagebell_core.records.user import User
from pagebell_core.settings import Settings
from pagebell_core.store.blob_loading import blob_of
from pagebell_core.store.ports import Blob
from pagebell_core.task.documents import TaskDocument
from scripts.local_services import MongoDB

BATCH = 2000
REPEATS = 15
RARE = 120
"""The oldest tasks have the rare owner, tag and status: as far from the first page as can be."""
USERS = {
    name: User(key=f"s:{name}", email=f"{name}@example.com", role=role, password_hash="none")
    for name, role in (("admin", "admin"), ("large", "member"), ("small", "member"))
}
NEXT = " (next page)"
PAGES = [
    *(
        ("admin", path)
        for path in ("/", f"/{NEXT}", "/?unread=1", "/changes.atom", "/tasks", f"/tasks{NEXT}")
    ),
    *(("admin", f"/tasks?{query}") for query in ("tag=common", "tag=rare", "status=ok", "status=failing")),
    *(("admin", f"/tasks?{query}") for query in ("status=paused", "status=failing&tag=common")),
    *((member, path) for member in ("large", "small") for path in ("/", "/tasks", "/tasks?tag=rare")),
    ("large", f"/tasks?status=ok&tag=common{NEXT}"),
    ("small", "/tasks?status=failing"),
    ("admin", "/system"),
    ("admin", "/tasks?search=nowhere"),
]
Visitors = dict[str, httpx.AsyncClient]


def task_of(number: int, time: int) -> tuple[TaskDocument, TaskState, HistoryRow, list[Blob]]:
    key, rare = f"i:{number}", number < RARE
    fields = {
        "_id": number,
        "pageURL": f"https://site{number}.example/news",
        "createdTime": time,
        "userId": "small" if rare else "large" if number % 2 else "admin",
        "tags": ["rare"] if rare else ["common", f"group {number % 19}"],
    }
    document = TaskDocument(key, fields)
    outcome = LatestVerdict(verdict="failed" if rare else "changed", reason="as it happened", at=time)
    state = TaskState(
        key=key,
        uid=key,
        listing_keys=ListingKeys.of(document),
        decision_state=DecisionState(failures=int(rare)),
        outcome=outcome,
        next_time=time + HOUR,
        changed_at=time,
    )
    blobs = [
        blob_of(key, f"Ferry {number} leaves at {hour} on weekdays".encode()) for hour in ("noon", "one")
    ]
    row = HistoryRow(
        id=key,
        task_key=key,
        sequence=2,
        begin_time=time,
        finish_time=time,
        status="success",
        verdict="changed",
        reason="1 line changed",
        previous_hash=blobs[0].hash,
        text_hash=blobs[1].hash,
    )
    return document, state, row, blobs


async def fill(context: Context, size: int) -> None:
    store, first = context.store, context.clock() - size
    for start in range(0, size, BATCH):
        tasks = [task_of(number, first + number) for number in range(start, min(start + BATCH, size))]
        documents, states, rows, blobs = zip(*tasks, strict=True)
        await store.tasks.insert(documents)
        await store.states.save(states)
        await store.history.add(rows)
        await store.blobs.put([blob for pair in blobs for blob in pair], first)


async def open_site(stack: AsyncExitStack, settings: Settings, size: int) -> Visitors:
    context = await stack.enter_async_context(open_context(settings))
    await fill(context, size)
    transport = httpx.ASGITransport(create_app(Backend(context, MemoryBus())))
    visitors = {}
    for name, user in USERS.items():
        await context.store.users.save(user)
        cookies = {SESSION_COOKIE: await start_session(context, user)}
        client = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:8470", cookies=cookies)
        visitors[name] = await stack.enter_async_context(client)
    return visitors


async def address_of(client: httpx.AsyncClient, path: str) -> str:
    first = (await client.get(path.removesuffix(NEXT))).raise_for_status()
    if not path.endswith(NEXT):
        return path
    return str(LexborHTMLParser(first.text).css("[rel=next]")[0].attributes["href"])


async def milliseconds(clients: list[httpx.AsyncClient], path: str) -> list[float]:
    """The median for each. They take turns, so that the machine's other work weighs on all alike."""
    addresses = [await address_of(client, path) for client in clients]
    times: list[list[float]] = [[] for _ in clients]
    for _ in range(REPEATS):
        for client, address, taken in zip(clients, addresses, times, strict=True):
            start = time.perf_counter()
            (await client.get(address)).raise_for_status()
            taken.append(1000 * (time.perf_counter() - start))
    return [statistics.median(taken) for taken in times]


async def measure(folder: Path, mongo_url: str | None, sizes: list[int]) -> bool:
    """Prints a row for each page, and returns whether all kept their speed."""
    steady = True
    async with AsyncExitStack() as stack:
        sites = []
        for size in sizes:
            url = mongo_url and urlsplit(mongo_url)._replace(path=f"/pages{size}").geturl()
            settings = Settings(home=folder / str(size), store=url, web_rate=0)
            sites.append(await open_site(stack, settings, size))
        for user, path in PAGES:
            few, many = await milliseconds([site[user] for site in sites], path)
            steady &= many <= 2 * few or "search" in path
            cells = ("MongoDB" if mongo_url else "SQLite", user, path, f"{few:.1f} ms", f"{many:.1f} ms")
            print(f"| {' | '.join(cells)} | {many / few:.2f} |", flush=True)
    return steady


def run(store: str, sizes: list[int]) -> bool:
    with TemporaryDirectory() as folder, ExitStack() as stack:
        if store == "sqlite":
            return asyncio.run(measure(Path(folder), None, sizes))
        server = MongoDB(Path(folder))
        server.start()
        stack.callback(server.wipe)
        return asyncio.run(measure(Path(folder), server.url, sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs=2, type=int, default=[1_000, 100_000], metavar=("FEW", "MANY"))
    parser.add_argument("--stores", nargs="+", choices=["sqlite", "mongo"], default=["sqlite", "mongo"])
    options = parser.parse_args()
    if not 3 * RARE <= options.sizes[0] < options.sizes[1]:
        parser.error(f"give two rising sizes of at least {3 * RARE}, so that the lists have a next page")
    print("| store | user | page | {:,} tasks | {:,} tasks | ratio |".format(*options.sizes))
    print("| --- " * 6 + "|")
    results = [run(store, options.sizes) for store in options.stores]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
