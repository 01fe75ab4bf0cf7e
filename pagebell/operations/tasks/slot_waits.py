"""Tell a task's owner when its site's rate keeps it from being checked on time."""

from pagebell_core.clock import SECOND, format_duration
from pagebell_core.records.site import site_of
from pagebell_core.records.state import TaskState
from pagebell_core.task.model import WatchTask


def slot_warnings(task: WatchTask, state: TaskState | None) -> list[str]:
    pending = state.pending if state else None
    if task.paused or pending is None or not pending.slot_wait:
        return []
    wait = format_duration(round(pending.slot_wait / SECOND) * SECOND)
    return [
        f"its check waits {wait} for a slot, because {site_of(task.page_url)} has more checks than its rate "
        "allows; check that site less often, or raise its rate in PAGEBELL_SITE_RATES"
    ]
