"""Combine a task's document and state into what a listing shows."""

from collections.abc import Sequence
from contextlib import aclosing
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from notifier.provider import NO_SERVER_ERROR
from pagebell.operations.context import Context
from pagebell.operations.target_views import TargetView, view_task_targets
from pagebell.operations.tasks.credentials import masked
from pagebell.operations.tasks.slot_waits import slot_warnings
from pagebell.operations.tasks.target_completion import completion_notes
from pagebell.operations.tasks.warnings import ALERTS_NOBODY, NO_MAIL_SERVER, unknown_fields, warnings_about
from pagebell_core.alerting.audience import Audience
from pagebell_core.clock import NEVER
from pagebell_core.errors import InvalidInputError
from pagebell_core.ids import id_text, keys_spelled
from pagebell_core.page_keys import site_key_of
from pagebell_core.quotas import quota_notices
from pagebell_core.records.alert import TaskLabel
from pagebell_core.records.listing_keys import TaskStatus, name_of, titled_name, url_of
from pagebell_core.records.prices import PriceRecord
from pagebell_core.records.site_state import SiteState, limit_notice
from pagebell_core.records.state import TaskState
from pagebell_core.store.task_loading import Read, read_tasks
from pagebell_core.store.versions import prices_from_history
from pagebell_core.task.documents import ERROR, NEXT_TIME, Fields, TaskDocument
from pagebell_core.task.model import WatchTask
from pagebell_core.task.target import Target
from scheduler.asked_time import asked_time


class TaskView(Struct, frozen=True, kw_only=True, dict=True):
    document: TaskDocument
    task: WatchTask | None
    error: str | None
    state: TaskState | None
    targets: Sequence[Target] = ()
    recipients: Sequence[TargetView] = ()
    """The targets, each with its latest try."""
    warnings: Sequence[str] = ()
    now: int
    prices: PriceRecord | None = None
    """None unless the task watches a price."""

    @property
    def id(self) -> str:
        return id_text(self.document.key)

    @property
    def url(self) -> str:
        return url_of(self.document)

    @property
    def title(self) -> str:
        """The page's title, if the task has no name. A stranger wrote it, so show the address beside it."""
        return title_of(self.document, self.state)

    @property
    def name(self) -> str:
        return titled_name(self.title, self.url) if self.title else name_of(self.document)

    @property
    def site(self) -> SiteState | None:
        """For a site, its counts of pages and its open round."""
        if not (self.task and self.task.site):
            return None
        return (self.state and self.state.site) or SiteState()

    @property
    def page_of(self) -> str | None:
        """For a page of a site, the site's key."""
        return site_key_of(self.document.key)

    @property
    def site_warnings(self) -> list[str]:
        return _site_warnings(self.task, self.state)

    @cached_property
    def _planned(self) -> TaskState:
        """The state as it will be once a scheduler has seen the document."""
        document = self.document
        state = (self.state or TaskState.new(document.key)).relist(document)
        if self.task is None:
            return state.invalidate(document, self.now)
        # The document may be older than the state, so its time counts only for a task that was never planned.
        asked = asked_time(state, document, self.now) if state.definition is None else None
        return state.adopt(document, self.task, asked, self.now)

    @property
    def status(self) -> TaskStatus:
        return self._planned.status

    @property
    def problem(self) -> str | None:
        """Why the task is invalid or failing."""
        if self.status != "failing" or self.state is None or self.state.outcome is None:
            return self.error
        if self.state.decision_state.failures:
            return self.state.outcome.reason
        return "its checks stopped, and none has run since"

    @property
    def target_problems(self) -> list[str]:
        """A sentence for each failing target. They lead the warnings too."""
        return [each.problem for each in self.recipients if each.problem]

    @property
    def mistakes(self) -> list[str]:
        """The warnings, except for having no target, which is normal for someone who reads the dashboard."""
        return [each for each in self.warnings if each != ALERTS_NOBODY]

    @property
    def mail_warning(self) -> str | None:
        """The warning that there is no mail server, which the task's page replaces with a way to set one."""
        return NO_MAIL_SERVER if NO_MAIL_SERVER in self.warnings else None

    def upcoming(self, count: int) -> list[int]:
        """Return the times of the next checks. One that is due shows as now."""
        task, first = self.task, self._planned.next_check_at
        if task is None or task.paused or self.page_of:
            return []
        if first is None or not task.schedule.covers(first := max(first, self.now)):
            return []
        return [first, *task.schedule.upcoming(first, count - 1)]

    def public(self) -> Fields:
        """Return the document as JSON output shows it."""
        fields = {name: value for name, value in masked(self.document.fields).items() if name != ERROR}
        if fields.get(NEXT_TIME) == NEVER:
            fields[NEXT_TIME] = None
        return {**fields, "_id": self.id, **({ERROR: self.error} if self.error else {})}


def title_of(document: TaskDocument, state: TaskState | None) -> str:
    """Return the title of the task's page, or "" if the task has a name of its own."""
    return state.title if state and name_of(document) == url_of(document) else ""


def _site_warnings(task: WatchTask | None, state: TaskState | None) -> list[str]:
    if not (task and task.site and state and state.site and state.site.scope):
        return []
    is_cut = state.site.limit_reached and task.site.limit <= state.site.scope.limit
    return [*[limit_notice(task.site.limit)] * is_cut, *filter(None, [state.site.note])]


async def label_of(context: Context, task: WatchTask) -> TaskLabel:
    state = (await context.store.states.load([task.key])).get(task.key)
    return TaskLabel.of(task, state.title if state else "")


async def view_briefly(context: Context, documents: Sequence[TaskDocument]) -> list[TaskView]:
    """Return views without targets, warnings and prices, which are enough to choose and to name tasks."""
    states = await context.store.states.load([document.key for document in documents])
    read, views = await read_tasks(context.store, documents, context.settings.timezone), []
    for document in documents:
        each = _as_planned(document, read[document.key], state := states.get(document.key))
        task, error = (each, None) if isinstance(each, WatchTask) else (None, str(each))
        views.append(TaskView(document=document, task=task, error=error, state=state, now=context.clock()))
    return views


async def view_tasks(context: Context, documents: Sequence[TaskDocument]) -> list[TaskView]:
    settings, brief = context.settings, await view_briefly(context, documents)
    valid = [view.task for view in brief if view.task]
    audience = await Audience.of(context.store, valid, settings.notify)
    recipients = await view_task_targets(context.store, audience, valid)
    wanted = {key for task in valid if task.after for key in keys_spelled(task.after)}
    predecessors = await context.store.tasks.load(wanted)
    notices = await quota_notices(context.store, settings, audience.restricted, context.clock())
    views = []
    for view in brief:
        document, task, state = view.document, view.task, view.state
        own = recipients[task.key] if task else []
        # That there is no mail server is one warning, however many mailboxes wait for it.
        warnings = [
            each.problem
            for each in own
            if each.problem and (settings.smtp or each.status.error != NO_SERVER_ERROR)
        ]
        warnings += [*(state.decision_state.doubts if state else ()), *unknown_fields(document.fields)]
        if task:
            warnings += warnings_about(task, audience, settings, predecessors)
            warnings += [*slot_warnings(task, state), *_site_warnings(task, state)]
            warnings += notices.get(task.user_key or "", ())
        targets, prices = audience.targets(task) if task else (), await _prices(context, task, state)
        views.append(replace(view, targets=targets, recipients=own, warnings=warnings, prices=prices))
    return views


async def _prices(context: Context, task: WatchTask | None, state: TaskState | None) -> PriceRecord | None:
    """Return what is known of the product, which is nothing between a change of address and its check."""
    if task is None or task.site or not task.definition.price:
        return None
    known = state.decision_state.prices if state else None
    if known is None and state and state.stored:
        known = await prices_from_history(context.store, task.key, state.decision_state.baseline)
    return known if known and known.is_about(task.definition) else PriceRecord()


def _as_planned(document: TaskDocument, task: Read, state: TaskState | None) -> Read:
    """Return the scheduler's error, if it found a fault that the document alone does not show."""
    if state is None or state.edited or state.document_digest != document.digest:
        return task
    if state.halt == "invalid" and isinstance(task, WatchTask) and ERROR in document.fields:
        return InvalidInputError(document.fields[ERROR])
    return task


async def view_task(context: Context, document: TaskDocument) -> TaskView:
    """Return a view of the task as it is stored now."""
    fresh = await context.store.tasks.load([document.key])
    [view] = await view_tasks(context, [fresh.get(document.key, document)])
    return replace(view, warnings=[*completion_notes(document), *view.warnings])


async def view_all(context: Context) -> list[TaskView]:
    views = []
    async with aclosing(context.store.tasks.stream(1000)) as batches:
        async for documents in batches:
            views += await view_tasks(context, documents)
    return views
