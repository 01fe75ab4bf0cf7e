"""Turn the operations' values into the client's public records."""

import json

from pagebell.client.records import Change, Check, Snapshot, Task
from pagebell.operations.history.evidence import PastText
from pagebell.operations.history.query import SearchMatch
from pagebell.operations.history.rows import LoadedChange
from pagebell.operations.tasks.views import TaskView
from pagebell_core.clock import to_datetime
from pagebell_core.ids import reference_to
from pagebell_core.records.history import HistoryRow, clip
from pagebell_core.records.listing_keys import name_of, url_of
from pagebell_core.task.documents import TaskDocument, plain


def as_task(view: TaskView) -> Task:
    return Task(
        id=reference_to(view.document.key),
        name=name_of(view.document),
        url=view.url,
        status=view.status,
        next_check_time=next(map(to_datetime, view.upcoming(1)), None),
        warnings=tuple(view.warnings),
        fields=json.loads(json.dumps(view.public(), default=plain)),
    )


def as_check(row: HistoryRow, text: str | None) -> Check:
    return Check(
        id=row.id,
        task_id=reference_to(row.task_key),
        begin_time=to_datetime(row.begin_time),
        finish_time=to_datetime(row.finish_time),
        verdict=row.verdict,
        minor=row.minor,
        reason=row.reason,
        text=text and clip(text),
    )


def as_change(change: LoadedChange, document: TaskDocument, match: SearchMatch | None = None) -> Change:
    return Change(
        check=as_check(change.row, change.current),
        name=name_of(document),
        url=url_of(document),
        previous=change.previous,
        current=change.current,
        added=tuple(change.diff.added),
        removed=tuple(change.diff.removed),
        match=match.side if match else None,
    )


def as_snapshot(past: PastText) -> Snapshot:
    original = past.originals[0] if past.originals else None
    return Snapshot(
        check=as_check(past.row, past.text),
        text=past.text,
        replaced_time=to_datetime(past.following.finish_time) if past.following else None,
        confirmed=tuple(
            (to_datetime(each.first), to_datetime(each.last), each.count) for each in past.periods
        ),
        original=original.page.body if original else None,
        url=original.url if original else None,
        fields=past.public(),
    )
