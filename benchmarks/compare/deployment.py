"""Pagebell as it is deployed: real processes, on a store that the benchmark fills and reads."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

from benchmarks.compare.meter import cpu_seconds, started_process, wait_until
from benchmarks.compare.pages import SELECTOR
from pagebell.operations.context import open_context
from pagebell_core.ids import key_of
from pagebell_core.records.history import HistoryRow
from pagebell_core.settings import load_settings
from pagebell_core.store.ports import Store
from pagebell_core.task.documents import Fields, TaskDocument
from scripts.local_services import MongoDB, RabbitMQ, running

T = TypeVar("T")

BATCH = 5000
MONGO_CACHE_GB = 6
"""Room for a million tasks. MongoDB takes half of the memory by default, and the tests' servers far less."""


def task(number: int, url: str, **fields: object) -> Fields:
    return {"_id": number, "pageURL": url, "cssSelector": SELECTOR, "engine": "http", **fields}


class Deployment:
    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.folder = folder
        self.pids: dict[str, int] = {}
        """Of every process that is charged, by name."""
        self.variables = {
            "PAGEBELL_HOME": str(folder / "home"),
            "PAGEBELL_SITE_RATE": "0",
            "PAGEBELL_LISTEN": "127.0.0.1:0",
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        self._stack = stack
        self._roles: dict[str, subprocess.Popen[bytes]] = {}

    def add_servers(self) -> None:
        mongo, rabbit = MongoDB(self.folder / "mongodb"), RabbitMQ(self.folder / "rabbitmq")
        mongo.cache_gb = MONGO_CACHE_GB
        self._stack.enter_context(running(mongo, rabbit))
        self.variables |= {"PAGEBELL_STORE": f"{mongo.url}/pagebell", "PAGEBELL_BROKER": rabbit.url}
        self.pids |= {"MongoDB": mongo.pids[-1], "RabbitMQ": rabbit.pids[-1]}

    def start(self, *commands: str, prefix: Sequence[str] = ()) -> None:
        """Start one process for each command, which is a role with its flags."""
        logs = []
        for command in commands:
            role = command.split()[0]
            name = f"{role} {len(self.pids)}" if role in self.pids else role
            arguments = [*prefix, sys.executable, "-m", "pagebell", *command.split()]
            process = started_process(arguments, self.folder, self.variables, f"{name}.log")
            self._roles[name] = self._stack.enter_context(process)
            self.pids[name] = self._roles[name].pid
            logs.append(self.folder / f"{name}.log")
        wait_until(lambda: all("started" in log.read_text() for log in logs), "the roles to start", 120)

    def stop_roles(self) -> None:
        for process in self._roles.values():
            process.terminate()
        for name in list(self._roles):
            self._roles.pop(name).wait(30)
            del self.pids[name]

    def start_afresh(self, name: str) -> None:
        """Go on with an empty database and empty queues, on the same servers."""
        server = self.variables["PAGEBELL_STORE"].rpartition("/")[0]
        self.variables |= {"PAGEBELL_STORE": f"{server}/{name}", "PAGEBELL_PREFIX": name}

    def spent(self) -> dict[str, float]:
        """Return the CPU seconds so far, by process."""
        return {name: cpu_seconds([pid]) for name, pid in self.pids.items()}

    def ask(self, question: Callable[[Store], Awaitable[T]]) -> T:
        async def asking() -> T:
            async with open_context(load_settings(self.variables, self.folder / ".env")) as context:
                return await question(context.store)

        return asyncio.run(asking())

    def insert(self, tasks: Iterable[Fields]) -> None:
        async def insert(store: Store) -> None:
            documents = (TaskDocument(key_of(fields["_id"]), fields) for fields in tasks)
            while batch := list(islice(documents, BATCH)):
                await store.tasks.insert(batch)

        self.ask(insert)

    def histories(self, numbers: Iterable[int]) -> dict[int, list[HistoryRow]]:
        async def read(store: Store) -> dict[int, list[HistoryRow]]:
            return {number: await store.history.after(key_of(number), -1, 10_000) for number in numbers}

        return self.ask(read)

    def rows_since(self, since: int) -> int:
        return sum(self.ask(lambda store: store.history.count_verdicts(since)).values())


@contextlib.contextmanager
def deployed(folder: Path, fleet: bool = False) -> Iterator[Deployment]:
    with contextlib.ExitStack() as stack:
        deployment = Deployment(folder, stack)
        if fleet:
            deployment.add_servers()
        yield deployment
