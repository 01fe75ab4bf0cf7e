"""Do the part of saving a result that may take long, and do it once however often the write is lost."""

from collections.abc import Collection, Coroutine, Iterable
from functools import partial
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from pagebell_core.errors import CheckError
from pagebell_core.records.check import Failure, Result, Success
from pagebell_core.records.decision_state import Baseline, DecisionState
from pagebell_core.runtime.extraction_pool import ExtractionPool
from pagebell_core.store.ports import Store
from pagebell_core.store.versions import prices_from_history
from pagebell_core.task.definition import Definition
from pagebell_core.task.model import WatchTask
from result_saver.decide import Decision, Evidence, decide
from result_saver.evidence import gather_evidence
from result_saver.list_failures import list_failure
from result_saver.price_selectors import with_earlier_price
from result_saver.repairs import with_repair
from result_saver.rule_evidence import gather_rule_evidence
from result_saver.sites.shared_edits import without_furniture
from result_saver.substitutes import substitute_failure, with_doubts
from result_saver.versions import ComparedVersions

T = TypeVar("T")

REPAIR_SECONDS = 5
PRELOADED_BYTES = 32 * 1024
"""A batch loads blobs up to this size in one query. A larger one is loaded only if it is needed."""
HEAVY_TEXT = 1_000_000
"""Texts of this many characters are never compared in the event loop."""


class JudgedResult(Struct, frozen=True):
    result: Result
    """A failure here also has the repair that was found for its selector."""
    evidence: Evidence | None
    decision: Decision
    at: int
    """The time that the decision's events have, which the row must have too."""


class ResultJudge:
    """Judges results, and keeps each answer until it is told to forget the task.

    A scheduler writes a task's state once in every interval. That would undo each judging that takes longer,
    so an answer is used again for as long as the result, the definition and the decision state are the same.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = ExtractionPool(processes=1)
        self._repair_pool = ExtractionPool(processes=1, seconds=REPAIR_SECONDS)
        self._answers: dict[str, dict[object, tuple[object, object]]] = {}
        self._versions: dict[str, ComparedVersions] = {}

    async def aclose(self) -> None:
        await self._pool.close()
        await self._repair_pool.close()

    def forget(self, task_keys: Iterable[str]) -> None:
        for key in task_keys:
            self._answers.pop(key, None)
            self._versions.pop(key, None)

    async def preload(self, outcomes: Iterable[tuple[str, Baseline | None, Success | Failure]]) -> None:
        """Load the baselines of small pages together, since a query for each costs more than judging it."""
        wanted = {
            (key, name): self._versions_of(key, baseline, outcome)
            for key, baseline, outcome in outcomes
            if baseline and outcome.page and len(outcome.page) <= PRELOADED_BYTES
            for name in (baseline.text_hash, baseline.page_hash)
            if name
        }
        for blob in await self._store.blobs.load(wanted, PRELOADED_BYTES) if wanted else ():
            wanted[blob.name].loaded[blob.hash] = blob.data

    async def find_substitute(
        self, task: WatchTask, baseline: Baseline | None, outcome: Success | Failure
    ) -> Failure | None:
        """Return the failure that says why this is not the watched page or list, if it is not."""
        if outcome.page is None:
            return None
        versions = self._versions_of(task.key, baseline, outcome)
        found = await self._once(task.key, partial(self._find_substitute, versions, task.definition))
        if found or isinstance(outcome, Failure):
            versions.release_pages()
        return found

    async def judge(
        self,
        task: WatchTask,
        remembered: DecisionState,
        result: Result,
        shared_edits: Collection[str] | None,
        may_hold: bool,
        now: int,
    ) -> JudgedResult:
        """Decide what the result means. Raises InvalidInputError if it is unsound."""
        inputs = (task.key, task.definition, remembered, result, shared_edits, may_hold)
        return await self._once(task.key, partial(self._judge, *inputs, now=now))

    def _versions_of(
        self, task_key: str, baseline: Baseline | None, outcome: Success | Failure
    ) -> ComparedVersions:
        known = self._versions.get(task_key)
        if known is None or (known.baseline, known.outcome) != (baseline, outcome):
            known = self._versions[task_key] = ComparedVersions(
                self._store.blobs, task_key, baseline, outcome
            )
        return known

    async def _once(self, task_key: str, work: partial[Coroutine[Any, Any, T]]) -> T:
        """Run a partial method, unless its positional arguments are those of its last run for this task."""
        answers = self._answers.setdefault(task_key, {})
        if work.func not in answers or answers[work.func][0] != work.args:
            answers[work.func] = work.args, await work()
        return cast(T, answers[work.func][1])

    async def _find_substitute(self, versions: ComparedVersions, definition: Definition) -> Failure | None:
        return await substitute_failure(versions, self._pool, definition) or await list_failure(
            versions.blobs,
            self._repair_pool,
            versions.task_key,
            definition,
            versions.baseline,
            versions.outcome,
        )

    async def _judge(
        self,
        task_key: str,
        definition: Definition,
        remembered: DecisionState,
        result: Result,
        shared_edits: Collection[str] | None,
        may_hold: bool,
        now: int,
    ) -> JudgedResult:
        blobs, pool, outcome, baseline = self._store.blobs, self._pool, result.outcome, remembered.baseline
        if isinstance(outcome, Failure):
            failure = await with_repair(blobs, self._repair_pool, task_key, definition, remembered, outcome)
            result = replace(result, outcome=failure)
            return JudgedResult(result, None, decide(definition, remembered, result, None, now), now)
        if definition.price and remembered.prices is None:
            prices = await prices_from_history(self._store, task_key, baseline)
            remembered = replace(remembered, prices=prices)
        versions = self._versions_of(task_key, baseline, outcome)
        if (evidence := await gather_evidence(versions, pool, definition, may_hold)) is None:
            return JudgedResult(result, None, decide(definition, remembered, result, None, now), now)
        if shared_edits:
            evidence = await without_furniture(versions, pool, definition, evidence, shared_edits)
        if definition.rules or definition.price:
            rules = await gather_rule_evidence(blobs, task_key, definition, remembered, outcome)
            evidence = await with_earlier_price(versions, pool, definition, replace(evidence, rules=rules))
        decision = await decide_apart(pool, definition, remembered, result, evidence, now)
        decision = await with_doubts(versions, pool, definition, decision)
        versions.release_pages()
        return JudgedResult(result, evidence, decision, now)


async def decide_apart(
    pool: ExtractionPool,
    definition: Definition,
    remembered: DecisionState,
    result: Result,
    evidence: Evidence | None,
    now: int,
) -> Decision:
    """Call `decide`, in a child process if it is slow. A thread would hold the interpreter's lock."""
    arguments = (definition, remembered, result, evidence, now)
    is_heavy = evidence is not None and len(evidence.text) + len(evidence.before) > HEAVY_TEXT
    try:
        return await (pool.call if is_heavy else pool.run)(decide, *arguments)
    except CheckError as error:
        return decide(definition, remembered, replace(result, outcome=Failure.of(error)), None, now)
