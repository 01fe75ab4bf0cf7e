"""`suggest`: from a task's past checks to the filters that would hide their noise."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.noise.blocks import propose_blocks, propose_fields
from pagebell_content.noise.motion import propose_motion
from pagebell_content.noise.order import propose_inline_order, propose_order
from pagebell_content.noise.outline import outlines
from pagebell_content.noise.patterns import loses_facts
from pagebell_content.noise.pools import propose_pools
from pagebell_content.noise.proposal import NoiseAnalysis, Proposal, ProtectedValue, shortened, with_proposals
from pagebell_content.noise.protected import fact_in
from pagebell_content.noise.samples import Sample, Samples, count_changes
from pagebell_content.noise.values import propose_patterns
from pagebell_content.options import ExtractOptions

MIN_CHECKS = 3
MAX_PROPOSALS = 20
OFTEN = 0.3
"""What changes in a smaller share of the checks gets a filter only if that saves an alert."""


def suggest(
    history: Sequence[Sample], options: ExtractOptions, min_length: int = 0, words: Sequence[str] = ()
) -> NoiseAnalysis:
    """`history` has one entry for each successful check, oldest first."""
    draft = _Draft(Samples(history, options), options, min_length, words)
    if len(draft.texts) < MIN_CHECKS or not count_changes(draft.texts):
        return NoiseAnalysis([], [])
    parts = outlines(draft.samples.pages)
    # Each step reads what the ones before have left: a shuffle shows only once the clocks are gone.
    draft.consider(propose_blocks(parts, draft.texts))
    draft.consider(propose_patterns(draft.texts))
    draft.consider(propose_fields(parts))
    draft.consider(propose_motion(draft.texts))
    draft.consider(propose_inline_order(draft.texts))
    draft.consider(propose_pools(draft.texts))
    draft.consider(propose_order(draft.texts))
    draft.prune()
    return NoiseAnalysis(draft.proposals, _spared(draft.texts))


class _Draft:
    """The filters so far. Whatever proposed one, it gets in only after a trial on every check."""

    def __init__(
        self, samples: Samples, options: ExtractOptions, min_length: int, words: Sequence[str]
    ) -> None:
        self.samples = samples
        self.proposals: list[Proposal] = []
        self.texts = samples.texts(options)
        self._options = options
        self._min_length = min_length
        self._words = words

    def consider(self, proposals: Iterable[Proposal]) -> None:
        for proposal in proposals:
            if len(self.proposals) == MAX_PROPOSALS:
                return
            texts = self._under([*self.proposals, proposal])
            if texts and self._is_better(texts, proposal):
                self.proposals.append(proposal)
                self.texts = texts

    def prune(self) -> None:
        """A stamp that moves only when the content does raises no alert of its own."""
        for proposal in [each for each in self.proposals if each.changes < OFTEN * (len(self.texts) - 1)]:
            others = [each for each in self.proposals if each is not proposal]
            texts = self._under(others)
            if texts and count_changes(texts) == count_changes(self.texts):
                self.proposals, self.texts = others, texts

    def _under(self, proposals: list[Proposal]) -> list[str] | None:
        try:
            return self.samples.texts(with_proposals(self._options, proposals))
        except (CheckError, InvalidInputError):
            return None

    def _is_better(self, texts: list[str], proposal: Proposal) -> bool:
        if texts == self.texts or min(map(len, texts)) < max(self._min_length, 1):
            return False
        if count_changes(texts) > count_changes(self.texts):
            return False
        if proposal.remove and _churn(texts) >= _churn(self.texts):
            return False  # Other filters hide it already, or the task does not watch it.
        pairs = set(zip(self.texts, texts, strict=True))
        if any(self._loses_a_word(before, after) for before, after in pairs):
            return False
        # Sorting erases nothing, and an advert's prices were shown not to be the page's own.
        return (
            proposal.sort_lines
            or proposal.kind == "advert"
            or not any(loses_facts(before, after) for before, after in pairs)
        )

    def _loses_a_word(self, before: str, after: str) -> bool:
        watched = (word.casefold() for word in self._words)
        return any(word in before.casefold() and word not in after.casefold() for word in watched)


def _churn(texts: list[str]) -> int:
    """The size of the lines that come or go."""
    return sum(len(line) for old, new in pairwise(texts) for line in {*old.split("\n")} ^ {*new.split("\n")})


def _spared(texts: list[str]) -> list[ProtectedValue]:
    found: dict[str, str] = {}
    for old, new in pairwise(texts):
        known = set(old.split("\n"))
        for line in new.split("\n"):
            if line not in known and (what := fact_in(line)):
                found[what] = shortened(line.strip())
    return [ProtectedValue(*each) for each in found.items()]
