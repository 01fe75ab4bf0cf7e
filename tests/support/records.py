"""Valid records with few arguments. Keywords replace fields."""

from pagebell_core.ids import key_of
from pagebell_core.records.alert import Alert, Event, TaskLabel
from pagebell_core.records.check import PendingCheck
from pagebell_core.records.heartbeat import Heartbeat
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.state import TaskState
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.target import Target

NOW = 1_893_456_000_000
URL = "https://example.com/"


def document(task_id=1, **fields):
    return TaskDocument(key_of(task_id), {"_id": task_id, "pageURL": URL, **fields})


def state(key="i:1", **fields):
    return TaskState(key=key, **{"uid": "uid", **fields})


def pending(ready_at=NOW, **fields):
    defaults = {"id": "check", "sequence": 1, "scheduled_at": ready_at, "definition": "fingerprint"}
    return PendingCheck(ready_at=ready_at, **defaults | fields)


def row(begin_time=NOW, task_key="i:1", **fields):
    defaults = {
        "id": f"{task_key}/{begin_time}",
        "sequence": 1,
        "finish_time": begin_time + 123,
        "status": "success",
        "verdict": "unchanged",
        "reason": "the text is the same",
    }
    return HistoryRow(task_key=task_key, begin_time=begin_time, **defaults | fields)


def alert(position=1, task_key="i:1", url="mailto:ops@example.com", **fields):
    defaults = {
        "id": f"{task_key}/{url}/{position}",
        "task": TaskLabel(key=task_key, alias="Jobs", url=URL),
        "check_id": f"check-{position}",
        "sequence": position,
        "event": Event(type="page.changed", at=NOW, reason="the text changed"),
        "target": Target(url=url),
        "thread": f"{task_key}/{url}",
    }
    return Alert(position=position, **defaults | fields)


def heartbeat(member_id="one", **fields):
    return Heartbeat(id=member_id, **{"role": "worker", "host": "host", "pid": 1, "lease": 30_000, **fields})
