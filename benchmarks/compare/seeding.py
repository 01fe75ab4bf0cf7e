"""Fills MongoDB with tasks that have had their first check, without running a million first checks.

One task's records come from the product's own `plan`, `extract`, `decide` and `conclude`. The others are
copies with their own values swapped in, and one in each chunk is compared with what those functions give.
"""

import multiprocessing
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from pymongo import MongoClient
from pymongo.database import Database

from benchmarks.compare.deployment import Deployment, task
from benchmarks.compare.meter import BenchmarkError
from benchmarks.compare.pages import body
from benchmarks.compare.site import Site
from browser_worker.check_run import success_of
from pagebell_content.extract import extract
from pagebell_content.hashing import fingerprint, sha256
from pagebell_content.page import Page
from pagebell_core.alerting.audience import Audience
from pagebell_core.clock import HOUR, to_datetime
from pagebell_core.ids import key_of
from pagebell_core.records.check import Result
from pagebell_core.records.listing_keys import ListingKeys
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.settings import Settings
from pagebell_core.store.blob_loading import blob_of
from pagebell_core.store.mongo.blobs import blob_document
from pagebell_core.store.mongo.history import row_document
from pagebell_core.store.mongo.states import state_document
from pagebell_core.task.documents import NEXT_TIME, Fields, TaskDocument
from pagebell_core.task.model import WatchTask, parse_task
from result_saver.conclude import blobs_for, conclude
from result_saver.decide import Evidence, decide
from scheduler.plan import PlanningContext, plan

PROCESSES = 2
CHUNK = 2000
MODEL = 987_654_321


@cache
def database(url: str) -> Database[Fields]:
    return MongoClient[Fields](url).get_default_database()


class Seed(Struct, frozen=True):
    site: Site
    kind: str
    fields: Mapping[str, object]
    """They must hold a schedule."""
    as_of: int
    """Each task's next check is its first scheduled time after this."""
    period: int = HOUR
    """Its last check was so long before."""

    def plant(self, deployment: Deployment, numbers: range) -> None:
        deployment.ask(lambda store: store.states.published_queues())  # Opening the store makes its indexes.
        url = deployment.variables["PAGEBELL_STORE"]
        if len(numbers) <= CHUNK:
            self.write(url, numbers)
            return
        chunks = [numbers[at : at + CHUNK] for at in range(0, len(numbers), CHUNK)]
        with ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(self.write, [url] * len(chunks), chunks))

    def write(self, url: str, numbers: range) -> None:
        model = self._worked_out(MODEL)
        watched = parse_task(self._document(MODEL).fields, "UTC")
        text = extract(self._page(MODEL), watched.definition).text
        own = self._own_values(MODEL, watched, text)
        tables: dict[str, list[Fields]] = defaultdict(list)
        for number in numbers:
            records = _swapped(model, dict(zip(own, self._own_values(number, watched, text), strict=True)))
            if number == numbers[0] and records != self._worked_out(number):
                raise BenchmarkError(f"the seed of task {number} is not what Pagebell would have stored")
            for table, documents in records.items():
                tables[table] += documents
        tables["taskState"] = [state_document(TaskState.from_fields(each)) for each in tables["taskState"]]
        for table, documents in tables.items():
            database(url)[table].insert_many(documents, ordered=False)

    def _document(self, number: int) -> TaskDocument:
        return TaskDocument(key_of(number), task(number, self.site.url(self.kind, number), **self.fields))

    def _page(self, number: int) -> Page:
        url = self.site.url(self.kind, number)
        return Page(body=body(self.kind, number, 0, number), content_type="text/html; charset=utf-8", url=url)

    def _own_values(self, number: int, model: WatchTask, model_text: str) -> list[object]:
        """Return the values in which one task's records differ from another's."""
        document, page = self._document(number), self._page(number)
        key, text = document.key, model_text.replace(str(MODEL), str(number))
        definition, schedule = replace(model.definition, url=page.url), replace(model.schedule, seed=key)
        due = schedule.next_after(self.as_of) or 0
        then, uid = due - self.period, fingerprint(key)
        blobs = [blob_of(key, content) for content in (text.encode(), definition.pack(), page.pack())]
        return [
            *(number, key, page.url, document.digest, definition.source, text, len(text)),
            *(due, then, to_datetime(then), uid, f"{uid}-{then}", _version(key)),
            *(value for blob in blobs for value in (blob.hash, blob.data, f"{key}/{blob.hash}")),
        ]

    def _worked_out(self, number: int) -> dict[str, list[Fields]]:
        document, page = self._document(number), self._page(number)
        watched = parse_task(document.fields, "UTC")
        then = (watched.schedule.next_after(self.as_of) or 0) - self.period
        planning = PlanningContext(
            now=then,
            horizon=then,
            scheduler=None,
            broker_epoch=1,
            settings=Settings(),
            fleet=Fleet((), then),
            restricted=(),
        )
        new = TaskState(
            key=document.key, uid=fingerprint(document.key), listing_keys=ListingKeys.of(document)
        )
        state = plan(document, watched, new, planning).state
        pending = state.pending
        assert pending
        found = extract(page, watched.definition)
        success = success_of(found, page, None)
        result = Result(ticket=state.ticket(pending), outcome=success, engine="http", started_at=then)
        evidence = Evidence(text=found.text, page_hash=sha256(page.pack()))
        decision = decide(watched.definition, state.decision_state, result, evidence, then)
        state = conclude(state, pending, watched, result, decision, evidence, Audience((), {}), then)
        settled = replace(state, rows=(), replaced_time_digest=None, version=_version(state.key))
        return {
            "task": [{**document.fields, NEXT_TIME: state.written_time}],
            "taskState": [settled.to_fields()],
            "taskHistory": [row_document(row, None) for row in state.rows],
            "taskBlob": [
                blob_document(blob, then) for blob in blobs_for(watched, result, decision, evidence)
            ],
        }


def _version(key: str) -> int:
    return int(fingerprint(key), 16) >> 2


def _swapped(value: Any, swaps: Mapping[object, object]) -> Any:
    if type(value) is dict:
        return {name: _swapped(item, swaps) for name, item in value.items()}
    if type(value) is list:
        return [_swapped(item, swaps) for item in value]
    return swaps.get(value, value)
