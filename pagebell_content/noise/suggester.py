"""Learn from a task's past checks which filters would hide their noise."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.extract import extract
from pagebell_content.filters import apply_filters, without_filters
from pagebell_content.noise.order import propose_inline_order, propose_order
from pagebell_content.noise.proposal import (
    SEPARATOR_READINGS,
    FilterProposal,
    NoiseAnalysis,
    ProtectedValue,
    count_changes,
    item_fields,
    normaliser_for,
    shortened,
    with_proposals,
)
from pagebell_content.noise.series import propose_patterns
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page
from pagebell_content.protected import erases_protected, protected_kind

MIN_CHECKS = 3
MAX_PROPOSALS = 20

Sample = Page | str
"""A check's page, or its text where the page was not kept."""


def suggest(
    history: Sequence[Sample], options: ExtractOptions, min_length: int = 0, words: Sequence[str] = ()
) -> NoiseAnalysis:
    """Propose filters from a history that has one entry for each successful check, oldest first."""
    trial = _FilterTrial(history, options, min_length, words)
    if len(trial.texts) < MIN_CHECKS or not count_changes(trial.texts):
        return NoiseAnalysis([], [])
    # Each step reads what the ones before have left: a shuffle shows only once the clocks are gone.
    if options.kind == "items":
        for separator in SEPARATOR_READINGS:
            # The empty line keeps one field from being read as the label of the next.
            trial.consider(propose_patterns(["\n\n".join(item_fields(t, separator)) for t in trial.texts]))
    else:
        for propose in (propose_patterns, propose_inline_order, propose_order):
            trial.consider(propose(trial.texts))
    trial.drop_needless()
    return NoiseAnalysis(trial.proposals, _changing_protected_values(trial.texts))


class _FilterTrial:
    """Collects proposals, and accepts each only after trying it on every check."""

    def __init__(
        self, history: Sequence[Sample], options: ExtractOptions, min_length: int, words: Sequence[str]
    ) -> None:
        self._options = options
        self._min_length = max(min_length, 1)
        self._words = [word.casefold() for word in words]
        self._unfiltered: dict[Page, str] = {}
        texts = {sample: self._text(sample, options) for sample in set(history)}
        self.samples = [sample for sample in history if texts[sample] is not None]
        self.texts = [texts[sample] or "" for sample in self.samples]
        self.proposals: list[FilterProposal] = []

    def consider(self, proposals: Iterable[FilterProposal]) -> None:
        for proposal in proposals:
            if len(self.proposals) == MAX_PROPOSALS:
                return
            texts = self._texts_with([*self.proposals, proposal])
            if texts and self._is_better(texts, proposal):
                self.proposals.append(proposal)
                self.texts = texts

    def drop_needless(self) -> None:
        """Drop each proposal without which no more checks would change."""
        for proposal in self.proposals[::-1]:
            others = [each for each in self.proposals if each is not proposal]
            texts = self._texts_with(others)
            if texts and count_changes(texts) <= count_changes(self.texts):
                self.proposals, self.texts = others, texts

    def _texts_with(self, proposals: list[FilterProposal]) -> list[str] | None:
        options = with_proposals(self._options, proposals)
        texts = {sample: self._text(sample, options) for sample in set(self.samples)}
        return None if None in texts.values() else [texts[sample] or "" for sample in self.samples]

    def _text(self, sample: Sample, options: ExtractOptions) -> str | None:
        """Return what a check would read, or None. A text task's page is parsed only once."""
        try:
            if options.kind != "text":  # Filters run before a list or a price is written as text.
                return extract(sample, options).text if isinstance(sample, Page) else None
            if isinstance(sample, Page):
                if sample not in self._unfiltered:
                    unfiltered = replace(without_filters(options), keep_html=False)
                    self._unfiltered[sample] = extract(sample, unfiltered).text
                sample = self._unfiltered[sample]
            return apply_filters(sample, options, normaliser_for(sample))
        except (CheckError, InvalidInputError):
            return None

    def _is_better(self, texts: list[str], proposal: FilterProposal) -> bool:
        pairs = set(zip(self.texts, texts, strict=True))
        return (
            texts != self.texts
            and count_changes(texts) <= count_changes(self.texts)
            and all(len(after) >= min(self._min_length, len(before)) for before, after in pairs)
            and not any(
                w in old.casefold() and w not in new.casefold() for old, new in pairs for w in self._words
            )
            # Sorting joins lines, but erases nothing.
            and (proposal.sort_lines or not any(erases_protected(*pair) for pair in pairs))
        )


def _changing_protected_values(texts: list[str]) -> list[ProtectedValue]:
    found: dict[str, str] = {}
    for old, new in pairwise(texts):
        known = set(old.split("\n"))
        for line in new.split("\n"):
            if line not in known and (what := protected_kind(line)):
                found[what] = shortened(line.strip())
    return [ProtectedValue(*each) for each in found.items()]
