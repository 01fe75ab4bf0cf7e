"""Spend a fixed share of a core on rendering the pages that `engine: auto` reads by plain HTTP."""

from pagebell_core.clock import MINUTE
from pagebell_core.records.check import PendingCheck
from pagebell_core.records.engine_choice import EngineChoice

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

    def allows(self, choice: EngineChoice, check: PendingCheck, now: int) -> bool:
        waited = max(check.ready_at, now) - choice.compared_at + (REQUEST_CREDIT if check.manual else 0)
        return self._paid_off_after(choice, check, now) - now <= waited

    def spend(self, choice: EngineChoice, check: PendingCheck, now: int) -> None:
        self._paid_off_at[check.manual] = self._paid_off_after(choice, check, now)

    def _paid_off_after(self, choice: EngineChoice, check: PendingCheck, now: int) -> int:
        return max(self._paid_off_at[check.manual], now) + round(choice.render_cost / CORE_SHARE)
