"""A history as the suggester reads it: the same checks, under one set of filters after another."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from pagebell_content.errors import CheckError
from pagebell_content.extract import extract
from pagebell_content.filters import apply_filters
from pagebell_content.noise.patterns import tidy_for
from pagebell_content.options import ExtractOptions
from pagebell_content.page import Page

MIN_OTHER_TEXT = 40
"""With fewer characters left beside it, a block is what the page is about."""

Sample = Page | str
"""A check's page, or its text where the page was not kept."""


class Samples:
    """Parses each page once for each list of `remove` selectors."""

    def __init__(self, samples: Sequence[Sample], options: ExtractOptions) -> None:
        self._unfiltered: dict[tuple[Sample, tuple[str, ...]], str] = {}
        self._samples = [sample for sample in samples if self._is_readable(sample, options)]

    @property
    def pages(self) -> list[Page]:
        return [sample for sample in self._samples if isinstance(sample, Page)]

    def texts(self, options: ExtractOptions) -> list[str]:
        """Raises CheckError."""
        sources = [self._source(sample, options) for sample in self._samples]
        filtered = {text: apply_filters(text, options, tidy_for(text)) for text in set(sources)}
        return [filtered[text] for text in sources]

    def _is_readable(self, sample: Sample, options: ExtractOptions) -> bool:
        try:
            self._source(sample, options)
        except CheckError:
            return False
        return True

    def _source(self, sample: Sample, options: ExtractOptions) -> str:
        if isinstance(sample, str):
            return sample
        if (key := (sample, options.remove)) not in self._unfiltered:
            self._unfiltered[key] = extract(sample, _without_filters(options)).text
        return self._unfiltered[key]


def count_changes(values: Sequence[object]) -> int:
    return sum(old != new for old, new in pairwise(values))


def _without_filters(options: ExtractOptions) -> ExtractOptions:
    patternless = replace(options, ignore=(), replace=(), keep_lines=(), drop_lines=(), extract=())
    return replace(patternless, ignore_case=False, unique_lines=False, sort_lines=False, keep_html=False)
