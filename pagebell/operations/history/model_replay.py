"""Apply `about` to replayed checks: from the answers that their rows hold, or else by asking the model."""

import asyncio

from msgspec.structs import replace

from notifier.model.client import ModelClient
from notifier.model.prompt import ModelPrompt, ShownDiff
from pagebell.operations.context import Context
from pagebell_core.records.history import HistoryRow
from pagebell_core.records.model import Consultation, ModelAnswer, ModelReport, is_met, wordings_of
from pagebell_core.store.questions import amend_row
from result_saver.replay.state import ReplayVerdict

MAX_TRIALS = 20
"""How many answers to other wordings a row keeps."""
NOT_ASKED = "it has not been asked this; `pagebell replay` with the rule asks it"


class ReplayJudge:
    """Judges the checks of one replay."""

    def __init__(self, context: Context, owner: str | None) -> None:
        self._context = context
        self._owner = owner
        self._client = ModelClient(context.store, context.settings, context.clock)

    async def judge(self, row: HistoryRow, verdict: ReplayVerdict, may_ask: bool = False) -> ReplayVerdict:
        """Return the verdict without its alert if the model keeps that quiet, and with the model's reason."""
        if verdict.alert is None or not verdict.alert.gates:
            return verdict
        needs = verdict.alert.gates[0].needs
        diff = await asyncio.to_thread(ShownDiff.of, verdict.before or "", verdict.text or "")
        known = self._stored(row, diff, may_ask)
        prompt = ModelPrompt(diff, [each for each in wordings_of(needs) if each not in known])
        report = await self._ask(row, prompt, may_ask) if prompt.about else ModelReport()
        answers = (*(known[each] for each in wordings_of(needs) if each in known), *report.answers)
        report = replace(report, answers=answers)
        is_quiet = not is_met(needs, report.denied)
        return replace(
            verdict,
            reason=f"{verdict.reason}; {'no alert, because ' * is_quiet}{report.sentence}",
            alert=None if is_quiet else replace(verdict.alert, gates=(), model=report),
            model=Consultation(needs=needs, report=report),
        )

    def _stored(self, row: HistoryRow, diff: ShownDiff, may_ask: bool) -> dict[str, ModelAnswer]:
        """Return the answers about this very diff. Where it can be asked, only today's model counts."""
        model, name = row.model or Consultation(), self._context.settings.model
        answers = (*model.trials, *(model.report.answers if model.report else ()))
        if model.report and not may_ask:  # What the model failed to answer at the time stays unanswered.
            answers = (
                *(each for each in model.trials if each.about not in model.about),
                *model.report.answers,
            )
        return {
            each.about: each
            for each in answers
            if each.diff == diff.fingerprint and not (may_ask and name and each.model != name)
        }

    async def _ask(self, row: HistoryRow, prompt: ModelPrompt, may_ask: bool) -> ModelReport:
        if not may_ask:
            live = row.model.report if row.model and set(prompt.about) <= set(row.model.about) else None
            return prompt.failed((live and live.error) or NOT_ASKED)
        if self._client.is_slow:
            return prompt.failed("it was too slow earlier in this replay")
        report = await self._client.ask(prompt, self._owner, replay=True)

        def remember(stored: HistoryRow) -> HistoryRow:
            model = stored.model or Consultation()
            return replace(
                stored, model=replace(model, trials=(*model.trials, *report.answers)[-MAX_TRIALS:])
            )

        if report.answers:
            await amend_row(self._context.store, row.task_key, row.begin_time, remember)
        return report
