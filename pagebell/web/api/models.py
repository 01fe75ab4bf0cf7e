"""Tasks, checks and changes as the API shows them."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field

from pagebell.operations.history import rows
from pagebell.operations.json_output import public_prices, public_row
from pagebell.operations.target_views import TargetState
from pagebell.operations.tasks.views import TaskView
from pagebell.web.api.common import ApiModel, Time
from pagebell_core.clock import to_iso
from pagebell_core.ids import id_text
from pagebell_core.records.history import MAX_TEXT_BYTES, HistoryRow, Verdict
from pagebell_core.records.listing_keys import TaskStatus, url_of
from pagebell_core.records.site_state import SiteState
from pagebell_core.task.definition import Engine
from pagebell_core.task.documents import Fields, TaskDocument


class StoredTask(ApiModel):
    """A placeholder in the routes for the schema that `reference.py` derives from the task's own."""


class TaskReference(ApiModel):
    """The fields that say which task something is about."""

    task_id: str
    alias: str
    """The task's `extra.alias`; empty if it has none."""
    page_url: str = Field(alias="pageURL")


def _task_reference(document: TaskDocument) -> Fields:
    extra = document.fields.get("extra")
    return {
        "taskId": id_text(document.key),
        "alias": str((isinstance(extra, dict) and extra.get("alias")) or ""),
        "pageURL": url_of(document),
    }


class TargetStatus(ApiModel):
    """How the latest try at one recipient ended."""

    target: str
    """With credentials masked."""
    status: TargetState
    """A paused target refuses every alert. They wait, and it is tried again until it works."""
    error: str | None
    """With the receiver's own words."""
    failing_since: Time | None
    last_try_time: Time | None
    last_delivery_time: Time | None


class SiteSummary(ApiModel):
    pages: int
    """How many pages the last round left watched."""
    failing: int
    limit_reached: bool
    checked: int | None
    """While a round is open, how many of the pages `found` so far it has checked."""
    found: int | None

    @classmethod
    def of(cls, site: SiteState) -> Self:
        checked, found = (site.round.checked, site.round.found) if site.round else (None, None)
        return cls(
            pages=site.pages,
            failing=site.failing,
            limit_reached=site.limit_reached,
            checked=checked,
            found=found,
        )


class PriceSummary(ApiModel):
    current: float | None
    """As of the last good check. Of several offers it is the lowest."""
    currency: str | None
    lowest: float | None
    """The lowest seen in this currency."""
    lowest_time: Time | None
    stock: str | None
    """Such as `in stock` or `out of stock`."""


class Summary(TaskReference):
    """A task's status, warnings, targets and times."""

    status: TaskStatus
    error: str | None
    """Why the task is invalid."""
    warnings: list[str]
    targets: list[str]
    """Where its alerts go, with credentials masked."""
    failing_targets: list[TargetStatus]
    """Those whose latest try failed."""
    verdict: Verdict | None
    """Of the last check."""
    reason: str | None
    last_check_time: Time | None
    last_change_time: Time | None
    next_check_time: Time | None
    price: PriceSummary | None
    """Null unless the task watches a price."""
    site: SiteSummary | None
    """Null unless the task is a site."""
    page_of: str | None
    """For a page of a site, the site's id."""

    @classmethod
    def of(cls, view: TaskView) -> Self:
        outcome, changed_at = (view.state.outcome, view.state.changed_at) if view.state else (None, None)
        return cls.model_validate(
            {
                **_task_reference(view.document),
                "status": view.status,
                "error": view.error,
                "warnings": view.warnings,
                "targets": [target.label for target in view.targets],
                "failingTargets": [each.public() for each in view.recipients if each.problem],
                "verdict": outcome and outcome.verdict,
                "reason": outcome and outcome.reason,
                "lastCheckTime": outcome and to_iso(outcome.at),
                "lastChangeTime": to_iso(changed_at) if changed_at else None,
                "nextCheckTime": next(map(to_iso, view.upcoming(1)), None),
                "price": view.prices and public_prices(view.prices),
                "site": view.site and SiteSummary.of(view.site),
                "pageOf": view.page_of and id_text(view.page_of),
            }
        )


class Finding(ApiModel):
    about: str
    relevant: bool
    reason: str
    quote: str
    """Words of the diff, which have been found there."""


class ModelFindings(ApiModel):
    """What the language model has said of a change."""

    pending: bool
    quiet: bool
    """No target is alerted, because of these answers."""
    answers: list[Finding]
    summary: str | None
    error: str | None
    """Why an answer or the summary is missing."""


class Check(ApiModel):
    """A history row."""

    id: str = Field(alias="_id")
    task_id: str
    sequence: int
    """Counts the task's checks."""
    begin_time: int
    """The scheduled time, in epoch milliseconds. It names the check in a diff."""
    finish_time: Time
    status: Literal["success", "error", "timeout"]
    verdict: Verdict
    minor: bool
    """Only the page's furniture changed."""
    reason: str
    err: str | None
    error_kind: str | None
    engine: Engine | None
    pptr_id: str | None
    attempts: int
    duration: int
    """In milliseconds."""
    text_hash: str | None
    """The SHA-256 of the whole text."""
    previous_hash: str | None
    """That of the text which a change was measured against."""
    text_content: str | None
    truncated: bool
    """`textContent` stops at 1 MiB."""
    outer_html: str | None
    checked: int
    model: ModelFindings | None

    @classmethod
    def of(cls, row: HistoryRow, text: bool = True) -> Self:
        return cls.from_public(public_row(row), text)

    @classmethod
    def from_public(cls, fields: Fields, text: bool) -> Self:
        left_out = {} if text else {"textContent": None, "outerHtml": None}
        return cls.model_validate({**fields, **left_out})

    @property
    def size(self) -> int:
        return len(self.text_content or "") + len(self.outer_html or "")


class Lines(ApiModel):
    added: list[str]
    removed: list[str]
    truncated: bool
    """Each list stops at about a million characters."""

    @classmethod
    def of(cls, added: Sequence[str], removed: Sequence[str]) -> Self:
        kept = _first_lines(added), _first_lines(removed)
        return cls(added=kept[0], removed=kept[1], truncated=kept != (list(added), list(removed)))


def _first_lines(lines: Sequence[str]) -> list[str]:
    kept, characters_left = [], MAX_TEXT_BYTES
    for line in lines:
        if characters_left <= 0:
            break
        kept.append(line[:characters_left])
        characters_left -= len(line) + 1
    return kept


class Comparison(ApiModel):
    start: Check | None = Field(alias="from")
    """Null unless it was named."""
    to: Check
    headline: str
    """The difference in a few words; empty if there is none."""
    diff: Lines
    details: dict[str, Any] | None
    """For prices, lists and JSON, as in a webhook."""

    @classmethod
    def of(cls, start: HistoryRow | None, change: rows.LoadedChange) -> Self:
        """Compute the difference, which can take a while."""
        diff, summary = change.diff, change.change_summary
        return cls.model_validate(
            {
                "from": start and Check.of(start, text=False),
                "to": Check.of(change.row, text=False),
                "headline": summary.headline if summary else diff.summary(),
                "diff": Lines.of(diff.added, diff.removed),
                "details": summary and summary.details,
            }
        )
