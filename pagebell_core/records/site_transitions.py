"""The transitions that only the states of a site and of its pages have. They do no I/O."""

from msgspec.structs import replace

from pagebell_content.hashing import fingerprint
from pagebell_core.records.site_state import PageState, PageVisit, Round, SiteState, VisitOutcome
from pagebell_core.records.state import TaskState
from pagebell_core.task.model import WatchTask


def follow_site(state: TaskState, task: WatchTask, now: int) -> TaskState:
    """Make the state that of a site or of a single page, as the task says.

    That edit starts a check at once, and so does a new `include` or `limit`. An exclusion needs none.
    """
    planned = fingerprint(task.site.include, task.site.limit) if task.site else None
    if planned == (state.site.planned if state.site else None) or (planned is None and state.round):
        return state
    state = state.supersede("the task was edited before this check finished", now)
    if state.outcome and state.next_time is not None:
        state = state.reschedule(min(state.next_time, now))
    return replace(state, site=replace(state.site or SiteState(), planned=planned) if planned else None)


def with_round(state: TaskState, round_: Round | None) -> TaskState:
    assert state.site
    return replace(state, site=replace(state.site, round=round_))


def abandon_round(state: TaskState, reason: str, now: int) -> TaskState:
    """End the round without a report. The events of its pages are told with the next one."""
    if state.round is None:
        return state
    return with_round(state, None).claim(state.round.check).supersede(reason, now).after_edit()


def start_visit(state: TaskState, url: str, visit: PageVisit, quiet: bool, told: int, now: int) -> TaskState:
    """Have a scheduler check the page for a round. One that seemed gone in this round is checked again.

    `told` is the site's last round whose events were reported.
    """
    page = state.page or PageState(url=url, visit=visit, since=now, quiet=quiet)
    if page.visit.round == visit.round and not page.is_open:
        if page.visit.outcome != "doubted":
            return state
        visit = replace(visit, confirming=True)
    page = replace(page, visit=visit, events=page.events if page.visit.round > told else ())
    return replace(state, page=page, next_time=None if state.pending else now, halt=None)


def with_page(state: TaskState, page: PageState) -> TaskState:
    return replace(state, page=page)


def end_visit(state: TaskState, outcome: VisitOutcome) -> TaskState:
    """End the page's visit, and its check without a row."""
    assert state.page
    return replace(state, page=state.page.end_visit(outcome), pending=None, next_time=None)


def exclude_page(state: TaskState, now: int) -> TaskState:
    """Stop watching a page without telling anyone. Its history stays."""
    if state.page is None:
        return state
    page = replace(state.page.become("excluded", now), events=(), links_hash=None, links_scope="")
    return end_visit(with_page(state, page), "absent")
