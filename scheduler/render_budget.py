"""Spend a fixed share of a core on rendering the pages that plain HTTP cannot vouch for."""

from pagebell_core.clock import MINUTE
from pagebell_core.records.check import LastRendering, PendingCheck
from pagebell_core.records.decision_state import DecisionState

CORE_SHARE = 0.05
REQUEST_CREDIT = 10 * MINUTE
"""Checks on request may spend the share of this much time at once, since someone wants to know now."""


class RenderBudget:
    """Lets a task be rendered if the debt will be paid off in less time than the task has gone without.

    So the tasks that have waited longest come first, and a burst of hourly checks may spend an hour's share.
    Checks on request have an account of their own, which scheduled ones cannot drain.
    """

    def __init__(self) -> None:
        self._paid_off_at = {False: 0, True: 0}

    def allows(self, last: LastRendering, check: PendingCheck, now: int) -> bool:
        waited = max(check.ready_at, now) - last.at + (REQUEST_CREDIT if check.manual else 0)
        return self._paid_off_after(last, check, now) - now <= waited

    def spend(self, last: LastRendering, check: PendingCheck, now: int) -> None:
        self._paid_off_at[check.manual] = self._paid_off_after(last, check, now)

    def _paid_off_after(self, last: LastRendering, check: PendingCheck, now: int) -> int:
        return max(self._paid_off_at[check.manual], now) + round(last.cost / CORE_SHARE)


def last_rendering(past: DecisionState) -> LastRendering | None:
    """Return the rendering that a spare one would follow: that of the log of requests, or of a comparison."""
    if log := past.request_log:
        return log.doubted
    return LastRendering(at=past.engine.compared_at, cost=past.engine.render_cost) if past.engine else None
