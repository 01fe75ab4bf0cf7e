"""The JSON forms that the command line and the API share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pagebell_content.hashing import sha256
from pagebell_core.clock import to_iso
from pagebell_core.errors import CheckError
from pagebell_core.ids import id_text
from pagebell_core.records.history import HistoryRow, clip
from pagebell_core.records.prices import PriceRecord
from pagebell_core.records.site import Site
from pagebell_core.task.documents import Fields

if TYPE_CHECKING:
    from pagebell.operations.history.focusing import FocusEdit
    from pagebell.operations.history.replay import ReplayRow
    from pagebell.operations.preview.preview import Preview
    from pagebell.operations.system.status import SystemStatus


def public_prices(prices: PriceRecord) -> Fields:
    amount, lowest = prices.amount, prices.lowest
    return {
        "current": None if amount is None else float(amount),
        "currency": prices.currency or None,
        "lowest": lowest and float(lowest.amount),
        "lowestTime": lowest and to_iso(lowest.at),
        "stock": prices.quote.stock or None,
    }


def public_row(row: HistoryRow) -> Fields:
    """Return every public field of a row, including the defaults that the store leaves out."""
    return {
        "_id": row.id,
        "taskId": id_text(row.task_key),
        "sequence": row.sequence,
        "beginTime": row.begin_time,
        "finishTime": to_iso(row.finish_time),
        "status": row.status,
        "verdict": row.verdict,
        "minor": row.minor,
        "reason": row.reason,
        "err": row.err,
        "errorKind": row.error_kind,
        "engine": row.engine,
        "pptrId": row.pptr_id,
        "attempts": row.attempts,
        "duration": row.duration,
        "textHash": row.text_hash,
        "previousHash": row.previous_hash,
        "textContent": row.text_content,
        "truncated": row.truncated,
        "outerHtml": row.outer_html,
        "checked": 1,
        "model": row.model and row.model.public(),
    }


def public_preview(outcome: "Preview | CheckError") -> Fields:
    """Return a preview's outcome under the field names of a history row."""
    if isinstance(outcome, CheckError):
        no_text: Fields = {
            "textContent": None,
            "textHash": None,
            "truncated": False,
            "engine": None,
            "furniture": [],
            "notes": [],
        }
        return {"status": "error", **no_text, "err": str(outcome), "errorKind": outcome.kind}
    return {
        "status": "success",
        "textContent": (kept := clip(outcome.text)),
        "textHash": outcome.text_hash,
        "truncated": len(kept) < len(outcome.text),
        "furniture": [
            {"kind": run.region, "firstLine": run.start + 1, "lastLine": run.end} for run in outcome.furniture
        ],
        "notes": list(outcome.notes),
        "engine": outcome.engine,
        "err": None,
        "errorKind": None,
    }


def public_check(check: "ReplayRow") -> Fields:
    """Return the history row that a replayed check would have left, with its original outcome."""
    row, after = check.row, check.after
    from pagebell_content.diff.compare import diff_lines  # `pagebell list` should not load RapidFuzz.

    diff = None if after.before is None else diff_lines(after.before, after.text or "")
    return {
        **public_row(_replayed_row(check)),
        "alerted": after.alert is not None,
        "diff": diff and {"added": diff.added, "removed": diff.removed},
        "incomplete": check.incomplete,
        "original": {
            "verdict": row.verdict,
            "minor": row.minor,
            "reason": row.reason,
            "textHash": row.text_hash,
            "alerted": check.before.alert is not None,
        },
    }


def _replayed_row(check: "ReplayRow") -> HistoryRow:
    after = check.after
    row = replace(check.row, verdict=after.verdict, reason=after.reason, minor=after.minor, model=after.model)
    if after.failure and check.row.verdict != "failed":
        failed = replace(row, status="error", err=after.failure.message, error_kind=after.failure.kind)
        return replace(
            failed, text_hash=None, text_content=None, truncated=False, outer_html=None, previous_hash=None
        )
    if after.text is None:
        return row
    text_hash, kept = sha256(after.text.encode()), clip(after.text)
    return replace(
        row,
        text_hash=text_hash,
        text_content=kept,
        truncated=len(kept) < len(after.text),
        outer_html=row.outer_html if text_hash == row.text_hash else None,
        previous_hash=None if after.before is None else sha256(after.before.encode()),
    )


def public_focus_edit(edit: "FocusEdit") -> Fields:
    """Return what a task now counts as content, with the backtest of that."""
    tried = edit.backtest
    return {
        "taskId": id_text(edit.document.key),
        "focus": edit.fields["focus"],
        "selectors": list(edit.selectors),
        "checks": tried.checks,
        "alertsBefore": tried.alerts_before,
        "alertsAfter": tried.alerts_after,
        "incomplete": tried.incomplete,
    }


def slowdown_reason(site: Site, now: int, format_time: Callable[[int], str] = to_iso) -> str:
    if site.held_until > now:
        return f"it asked for a pause, which ends {format_time(site.held_until)}"
    return f"it is oversubscribed: its last slot is {format_time(site.behind_until)}"


def public_status(status: "SystemStatus") -> Fields:
    return {
        "ok": status.ok,
        "figures": {f.name: {"value": f.value, "threshold": f.threshold, "ok": f.ok} for f in status.figures},
        "problems": list(status.problems),
        "failingTargets": [target.public() for target in status.targets],
        "queues": status.queues,
        "sites": [{"site": site.id, "reason": slowdown_reason(site, status.now)} for site in status.sites],
        "processes": [
            {
                name: getattr(process, name)
                for name in ("role", "name", "host", "pid", "browser", "slots", "busy")
            }
            | {"seenTime": to_iso(process.at)}
            for process in status.processes
        ],
    }
