"""Tell a time that another program has written into a task's document from the scheduler's own."""

from pagebell_content.hashing import fingerprint
from pagebell_core.clock import NEVER, parse_instant
from pagebell_core.errors import InvalidInputError
from pagebell_core.records.state import TaskState
from pagebell_core.task.documents import NEXT_TIME, TaskDocument


def asked_time(state: TaskState, document: TaskDocument, now: int) -> int | None:
    """Return the time that another program has put into `nextExecuteTime`, if one has."""
    value = document.fields.get(NEXT_TIME)
    is_ours = state.written_time is not None and value == state.written_time
    if is_ours or fingerprint(value) == state.replaced_time_digest:
        return None
    try:
        asked = parse_instant(value)
    except InvalidInputError:
        return now
    return None if asked == NEVER else max(asked, now)
