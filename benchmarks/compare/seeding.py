"""Fills MongoDB with tasks that have had their first check, without running a million first checks.

Every record comes from the product's own `plan`, `extract`, `decide` and `conclude`. Only the writing is
the benchmark's: plain inserts, from two processes.
"""

import multiprocessing
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache

from pymongo import MongoClient
from pymongo.database import Database

from benchmarks.compare.deployment import Deployment, task
from benchmarks.compare.pages import body
from benchmarks.compare.site import Site
from browser_worker.reading import reading_of
from pagebell_core.audience import Audience
from pagebell_core.clock import HOUR
from pagebell_core.copying import replace
from pagebell_core.documents import NEXT_TIME, Fields, TaskDocument
from pagebell_core.fleet import Fleet
from pagebell_core.ids import key_of, sha256
from pagebell_core.models.check import Page, Result
from pagebell_core.models.filing import Filing
from pagebell_core.models.state import TaskState
from pagebell_core.models.task import parse_task
from pagebell_core.settings import Settings
from pagebell_core.store.mongo.blobs import blob_document
from pagebell_core.store.mongo.history import row_document
from pagebell_core.store.mongo.states import state_document
from pagebell_core.store.ports import new_version
from pagebell_core.text.extract import extract
from result_saver.conclude import blobs_for, conclude
from result_saver.decide import Evidence, decide
from scheduler.outlook import Outlook
from scheduler.plan import plan

PROCESSES = 2
CHUNK = 2000


@cache
def database(url: str) -> Database[Fields]:
    return MongoClient[Fields](url).get_default_database()


@dataclass(frozen=True)
class Seed:
    site: Site
    kind: str
    fields: Mapping[str, object]
    """They must hold a schedule."""
    as_of: int
    """Each task's next check is its first scheduled time after this."""
    period: int = HOUR
    """Its last check was so long before."""

    def plant(self, deployment: Deployment, numbers: range) -> None:
        deployment.ask(lambda store: store.states.lanes())  # Opening the store makes its indexes.
        url = deployment.variables["PAGEBELL_STORE"]
        if len(numbers) <= CHUNK:
            self.write(url, numbers)
            return
        chunks = [numbers[at : at + CHUNK] for at in range(0, len(numbers), CHUNK)]
        with ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(self.write, [url] * len(chunks), chunks))

    def write(self, url: str, numbers: range) -> None:
        tables: dict[str, list[Fields]] = defaultdict(list)
        outlook = Outlook(
            now=0, horizon=0, scheduler=None, mark=1, settings=Settings(), fleet=Fleet((), 0), restricted=()
        )
        for number in numbers:
            for table, documents in self._records(number, outlook).items():
                tables[table] += documents
        for table, documents in tables.items():
            database(url)[table].insert_many(documents, ordered=False)

    def _records(self, number: int, outlook: Outlook) -> dict[str, list[Fields]]:
        document = TaskDocument(key_of(number), task(number, self.site.url(self.kind, number), **self.fields))
        watched = parse_task(document.fields, outlook.settings.timezone)
        then = (watched.schedule.next_after(self.as_of) or 0) - self.period
        new = replace(TaskState.new(document.key), filing=Filing.of(document))
        planned = plan(document, watched, new, replace(outlook, now=then, horizon=then))
        state, pending = planned.state, planned.state.pending
        assert pending
        page = Page(
            body=body(self.kind, number, 0, number),
            content_type="text/html; charset=utf-8",
            url=watched.page_url,
        )
        found = extract(page, watched.definition)
        result = Result(
            ticket=state.ticket(pending),
            outcome=reading_of(found, page, None),
            engine="http",
            started_at=then,
        )
        evidence = Evidence(text=found.text, page_hash=sha256(page.pack()))
        decision = decide(watched.definition, state.memory, result, evidence, then)
        state = conclude(state, pending, watched, result, decision, evidence, Audience((), {}), then)
        return {
            "task": [{**document.fields, NEXT_TIME: state.shown}],
            "taskState": [state_document(replace(state, rows=(), shown_before=None, version=new_version()))],
            "taskHistory": [row_document(row, None) for row in state.rows],
            "taskBlob": [
                blob_document(blob, then) for blob in blobs_for(watched, result, decision, evidence)
            ],
        }
