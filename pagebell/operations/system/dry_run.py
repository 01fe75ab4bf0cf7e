"""List what the scheduler would publish and the notifier would send, for `--dry-run`. Nothing is written."""

from pagebell.operations.context import Context
from pagebell_core.bus.memory import MemoryBus
from pagebell_core.clock import to_iso
from pagebell_core.ids import id_text
from scheduler.cron_checker import CronChecker
from scheduler.heartbeats import HeartbeatRegistry
from scheduler.planner import Planner


async def due_checks(context: Context, name: str | None, limit: int) -> list[dict[str, str]]:
    store, settings, clock = context.store, context.settings, context.clock
    planner = Planner(store, MemoryBus(), settings, clock, name)
    heartbeats = HeartbeatRegistry(store.heartbeats, clock)
    checker = CronChecker(store, planner, heartbeats, settings.scan_interval, clock)
    return [
        {
            "taskId": id_text(plan.state.key),
            "time": to_iso(each.check.ready_at),
            "queue": each.queue.topic.queue(each.queue.priority),
        }
        for plan in await checker.dry_run(limit)
        if (each := plan.dispatch)
    ]


async def due_alerts(context: Context, limit: int) -> list[dict[str, str]]:
    alerts = [entry.alert for entry in await context.store.outbox.due(context.clock(), limit)]
    return [
        {
            "id": alert.id,
            "taskId": id_text(alert.task.key),
            "type": alert.event.type,
            "target": alert.target.label,
        }
        for alert in alerts
    ]
