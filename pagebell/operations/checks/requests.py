"""Check tasks now: a request goes into the store, and a live service or else this process answers it."""

import asyncio
import math
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from msgspec import Struct, field

from pagebell.operations.checks.answers import await_answers, with_answers
from pagebell.operations.checks.inline_roles import InlineRoles, is_put_off
from pagebell.operations.context import Context, Progress
from pagebell.operations.ownership import require_visible
from pagebell.run_lock import is_locked
from pagebell_core.alerting.target_statuses import hasten_alerts
from pagebell_core.clock import SECOND, format_duration
from pagebell_core.errors import InvalidInputError
from pagebell_core.page_keys import site_key_of
from pagebell_core.quotas import check_quota
from pagebell_core.records.alert import Alert, OutboxEntry
from pagebell_core.records.heartbeat import Role
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.site import site_of
from pagebell_core.records.state import TaskState
from pagebell_core.runtime.fleet import Fleet
from pagebell_core.store.commit import change_states, copy_out
from pagebell_core.store.site_pages import stream_pages
from pagebell_core.store.task_loading import read_tasks
from pagebell_core.task.documents import TaskDocument
from pagebell_core.task.model import WatchTask

BATCH = 200
POLL_SECONDS = 0.05
PAGES_A_POLL = 50
"""After all of a site's pages have been read, one poll leaves them alone for every so many of them."""
IDLE_TIMEOUT_SECONDS = 180
"""How long to wait without any check or alert finishing."""
SOON = 5 * SECOND
"""An alert that is not due within this time, such as a digest, is not waited for."""
_UNANSWERED = "the service has not answered yet; the check will still run"
_UNFINISHED_ROUND = "its round is held up; a service or the next `pagebell check` will carry it on"


class CheckReport(Struct):
    rows: dict[str, HistoryRow] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    """Why a task has no row."""
    unsent: list[OutboxEntry] = field(default_factory=list)
    waiting: dict[str, TaskState] = field(default_factory=dict)
    """The tasks whose check has not finished, each with its state when it was asked for."""
    sites: set[str] = field(default_factory=set)
    """The tasks that are sites, whose check is a round of all their pages."""

    def require_all(self) -> None:
        """Raise InvalidInputError with the first problem, if there is one."""
        for problem in self.problems.values():
            raise InvalidInputError(problem)

    def has_raised(self, alert: Alert) -> bool:
        """Tell whether the alert comes from one of these checks, or from a page in one of these rounds."""
        if alert.task.key in self.rows:
            return alert.check_id == self.rows[alert.task.key].id
        return alert.task.site in self.rows and alert.event.at >= self.rows[alert.task.site].begin_time

    @property
    def failed(self) -> bool:
        given_up = any(entry.status == "dead" and self.has_raised(entry.alert) for entry in self.unsent)
        return given_up or bool(self.problems) or any(row.verdict == "failed" for row in self.rows.values())


async def check_now(
    context: Context, documents: Sequence[TaskDocument], progress: Progress, seconds: float = math.inf
) -> CheckReport:
    """Check each task once, and wait for the verdicts and for the first try of each alert.

    `progress` counts the tasks, and the pages of those that are sites. What takes longer than `seconds`
    stays in `waiting`, and is no problem.
    """
    report = await request_check(context, documents)
    progress(len(report.problems))
    async with InlineRoles(context, list(report.waiting)) as roles:
        await _await_rows(context, roles, report, progress, time.monotonic() + seconds)
        await _await_alerts(context, roles, report)
    for key in report.waiting if seconds == math.inf else ():
        report.problems[key] = _UNFINISHED_ROUND if key in report.sites else _UNANSWERED
    return report


async def send_waiting_alerts(context: Context, keys: Sequence[str]) -> list[OutboxEntry]:
    """Give the first waiting alert of each of these tasks' threads a try, and return what stays unsent."""
    report = CheckReport()
    async with InlineRoles(context, ()) as roles:
        await _await_tries(context, roles, report, list(keys))
    return report.unsent


async def request_check(context: Context, documents: Sequence[TaskDocument]) -> CheckReport:
    """Ask for one check of each task, and wait for none."""
    for document in documents:
        require_visible(context.actor, document)
    report = CheckReport()
    keys = await _checkable(context, documents, report)
    for start in range(0, len(keys), BATCH):
        batch = keys[start : start + BATCH]
        report.waiting |= await change_states(context.store, batch, TaskState.request_check)
    return report


async def request_first_check(context: Context, document: TaskDocument) -> None:
    """Ask for a new task's first check, unless a running scheduler has already planned it."""
    require_visible(context.actor, document)
    await change_states(
        context.store,
        await _checkable(context, [document], CheckReport()),
        lambda state: state if state.pending or state.outcome else state.request_check(),
    )


async def await_checks(context: Context, report: CheckReport, seconds: float) -> None:
    """Move the checks that finish in this time from `report.waiting` to `report.rows`.

    Where no service would run them this process does, and then also finishes a fetch that has begun. In a
    fleet it does not, because there only workers open pages.
    """
    end = time.monotonic() + seconds
    async with InlineRoles(context, list(report.waiting)) as roles:
        await _await_rows(context, roles, report, lambda _: None, end, may_check=not context.settings.broker)
        if roles.checking:
            await _await_alerts(context, roles, report, end)


async def are_checks_served(context: Context) -> bool:
    return await is_served(context, "scheduler", "worker", "saver")


async def is_served(context: Context, *roles: Role) -> bool:
    settings = context.settings
    if not (settings.broker or settings.store):
        # The lock is exact, whereas a heartbeat outlives a killed process. Testing it takes a moment.
        return await asyncio.to_thread(is_locked, settings)
    fleet = Fleet(await context.store.heartbeats.all(), context.clock())
    return all(fleet.alive(role) for role in roles)


async def pauses_asked(context: Context, urls: Collection[str]) -> dict[str, str]:
    """Return a message for each URL whose site has sent a Retry-After that still holds."""
    sites, now = await context.store.sites.load(list({site_of(url) for url in urls})), context.clock()
    return {
        url: f"{site.id} has asked for a pause, which ends in {format_duration(site.held_until - now)}"
        for url in urls
        if (site := sites.get(site_of(url))) and site.held_until > now
    }


async def _checkable(context: Context, documents: Sequence[TaskDocument], report: CheckReport) -> list[str]:
    workers = Fleet(await context.store.heartbeats.all(), context.clock()).alive("worker")
    names = {worker.name for worker in workers} if await is_served(context, "scheduler", "saver") else set()
    tasks = await read_tasks(context.store, documents, context.settings.timezone)
    pauses = await pauses_asked(context, [t.page_url for t in tasks.values() if isinstance(t, WatchTask)])
    pages = await context.store.states.load([key for key in tasks if site_key_of(key)])
    excluded = {key for key, state in pages.items() if state.page and state.page.presence == "excluded"}
    quota = check_quota(context.store, context.settings)
    spent = await quota.exhausted({each.owner for each in documents if each.owner}, context.clock())
    spent = await context.store.users.restricted(spent) if spent else spent
    keys = []
    for key, task in tasks.items():
        if not isinstance(task, WatchTask):
            report.problems[key] = f"the task is invalid: {task}"
        elif task.pptr_id is not None and task.pptr_id not in names:
            report.problems[key] = f"only the worker {task.pptr_id!r} may check it, and none is serving"
        elif task.user_key in spent:
            report.problems[key] = quota.refusal
        elif key in excluded:
            report.problems[key] = "the page is excluded from its site"
        elif task.page_url in pauses:
            report.problems[key] = pauses[task.page_url]
        else:
            keys.append(key)
            report.sites.update([key] if task.site else [])
    return keys


async def _await_rows(
    context: Context,
    roles: InlineRoles,
    report: CheckReport,
    progress: Progress,
    end: float = math.inf,
    may_check: bool = True,
) -> None:
    waiting, deadline = report.waiting, time.monotonic() + IDLE_TIMEOUT_SECONDS
    pages_checked: Counter[str] = Counter()
    polls_to_skip: Counter[str] = Counter()
    while waiting and time.monotonic() < min(deadline, end):
        if may_check and not roles.checking and not await are_checks_served(context):
            await roles.start_checks(list(waiting), report.sites)
        oldest = list(islice(waiting, BATCH))
        states = await context.store.states.load(oldest)
        unpublished = [key for key, s in states.items() if s.requested or (s.pending and not s.pending.queue)]
        await roles.publish(unpublished)
        finished = [key for key in oldest if key not in states or not states[key].on_request]
        await copy_out(context.store, [states[key] for key in finished if key in states])
        await _collect_rows(context, [waiting.pop(key) for key in finished], states, report)
        for key in (
            await _stopped_by_quota(context, states.values(), polls_to_skip) if end == math.inf else ()
        ):
            del waiting[key]
            report.problems[key] = check_quota(context.store, context.settings).notice
        rounds = [state.round for state in states.values() if state.round]
        newly_checked = Counter({each.check.id: each.checked for each in rounds}) - pages_checked
        pages_checked += newly_checked
        if finished or newly_checked or any(context.clock() - each.progressed_at < SOON for each in rounds):
            progress(len(finished) + newly_checked.total())
            deadline = time.monotonic() + IDLE_TIMEOUT_SECONDS
        if len(finished) < len(oldest):
            # The end is far off while many wait, and each poll reads a whole batch.
            await asyncio.sleep(POLL_SECONDS * (4 if len(waiting) > BATCH else 1))


async def _stopped_by_quota(
    context: Context, states: Collection[TaskState], polls_to_skip: Counter[str]
) -> list[str]:
    """Find the requested checks and rounds that wait for the next hour of their owner's quota."""
    store, now, stopped = context.store, context.clock(), []
    owners = {s.key: s.listing_keys.owner for s in states if s.listing_keys and s.listing_keys.owner}
    spent = await check_quota(store, context.settings).exhausted(set(owners.values()), now)
    for state in (each for each in states if each.on_request and owners.get(each.key) in spent):
        if polls_to_skip[state.key]:
            polls_to_skip[state.key] -= 1
            continue
        checks = [state]
        if state.round:
            pages = [page async for batch in stream_pages(store.states, state.key) for page in batch]
            polls_to_skip[state.key] = len(pages) // PAGES_A_POLL
            checks = [page for page in pages if page.pending]
        if checks and all(is_put_off(each, now) for each in checks):
            stopped.append(state.key)
    return stopped


async def _collect_rows(
    context: Context, asked: Sequence[TaskState], states: Mapping[str, TaskState], report: CheckReport
) -> None:
    """Report each task's first verdict since it was `asked`. Nearly always that is its newest row."""
    history = context.store.history
    times = {each.key: states[each.key].last_time for each in asked if each.key in states}
    newest = {row.task_key: [row] for row in await history.at_times(times)}
    for before in asked:
        rows = newest.get(before.key)
        if not rows or rows[0].sequence != before.sequence + 1:
            rows = await history.after(before.key, before.last_time, BATCH)
        for each in rows:
            if each.sequence > before.sequence and each.verdict != "superseded":
                report.rows[before.key] = each
                break
        else:
            report.problems[before.key] = "the task was removed or became invalid before its check"


async def _await_alerts(
    context: Context, roles: InlineRoles, report: CheckReport, end: float = math.inf
) -> None:
    states = await context.store.states.load(list(report.rows))
    keys = [key for key, state in states.items() if state.alert_count]
    for site in report.sites & report.rows.keys():
        async for pages in stream_pages(context.store.states, site):
            keys += [page.key for page in pages if page.alert_count]
    if keys and not await is_served(context, "notifier"):
        await hasten_alerts(context.store, keys, context.clock())
    await _await_tries(context, roles, report, keys, end)


async def _await_tries(
    context: Context, roles: InlineRoles, report: CheckReport, keys: list[str], end: float = math.inf
) -> None:
    async def ensure_notifier() -> None:
        if not roles.sending and not await is_served(context, "notifier"):
            roles.start_sending([key for key in keys if key not in report.rows])

    await await_answers(context, {*keys, *report.rows}, ensure_notifier, end)
    report.rows |= await with_answers(context, report.rows.values())
    tries_before: dict[str, int] = {}
    deadline = time.monotonic() + IDLE_TIMEOUT_SECONDS
    while keys and time.monotonic() < min(deadline, end):
        unsent = await context.store.outbox.of_task(keys[-1], unsent=True)
        if not _heads_were_tried(unsent, tries_before, context.clock()):
            await ensure_notifier()
            await asyncio.sleep(POLL_SECONDS)
            continue
        report.unsent += unsent
        keys.pop()
        deadline = time.monotonic() + IDLE_TIMEOUT_SECONDS


def _heads_were_tried(entries: Collection[OutboxEntry], tries_before: dict[str, int], now: int) -> bool:
    """Return whether the first alert of each thread has been tried. The others wait behind it."""
    threads = defaultdict(list)
    for entry in entries:
        if entry.status == "waiting":
            threads[entry.alert.thread].append(entry)
    heads = [min(thread, key=lambda entry: entry.alert.position) for thread in threads.values()]
    for head in heads:
        tries_before.setdefault(head.alert.id, head.attempts)
    return all(
        head.attempts > tries_before[head.alert.id]
        or (not head.claimed and head.due_at > (now if head.tried else now + SOON))
        for head in heads
    )
