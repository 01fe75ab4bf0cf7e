"""The filters that clean a text, and the order in which they run.

A filter is a function here and a field of `FilterOptions`. Its task field, its schema, its part in lists,
replay and suggestions, and its flag if it takes patterns, are all derived from `FILTERS`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Annotated, Any, Literal, TypeVar, get_type_hints

from msgspec import Struct
from msgspec.structs import replace

from pagebell_content.limits import SizeBudget
from pagebell_content.patterns import PatternMatcher
from pagebell_content.record import Record
from pagebell_content.selectors.options import SelectorOptions

Step = Callable[[str], str]
"""One pass over a text. It has one time budget for all the texts that it is given."""
Patterns = tuple[str, ...]
Options = TypeVar("Options", bound="FilterOptions")


class Replacement(Record, frozen=True, kw_only=True):
    pattern: str
    replacement: str = ""


class Filter(Struct, frozen=True):
    steps: Callable[[Any, bool], Iterable[Step]]
    """Make the steps from the field's value and from whether patterns ignore case."""
    value: Literal["patterns", "replacements", "switch"]
    scope: Literal["strings", "text", "lines"]
    """What the filter works on.

    strings: it rewrites the text, and also the links and keys of a list and the name of a product.
    text: it rewrites the text only, which in a list is each item's own text.
    lines: it drops or moves whole lines, which in a list are whole items.
    """
    description: str
    only_hides: bool = True
    """False where one more pattern lets more of the page through."""
    field: str = ""
    """The name of its field, which `FILTERS` fills in."""

    def patterns(self, options: "FilterOptions") -> Patterns:
        """Return the regular expressions that the options give this filter."""
        entries = () if self.value == "switch" else getattr(options, self.field)
        return tuple(each.pattern if isinstance(each, Replacement) else each for each in entries)


def _ignore(patterns: Patterns, ignore_case: bool) -> Iterator[Step]:
    return _replace((Replacement(pattern=pattern) for pattern in patterns), ignore_case)


def _replace(replacements: Iterable[Replacement], ignore_case: bool) -> Iterator[Step]:
    for each in replacements:
        yield partial(PatternMatcher(each.pattern, ignore_case).replace, template=each.replacement)


def _select_lines(patterns: Patterns, ignore_case: bool, matching: bool) -> Iterator[Step]:
    def select(text: str) -> str:
        lines = text.split("\n")
        unmatched = set(lines)
        for pattern in patterns:
            matcher = PatternMatcher(pattern, ignore_case)
            unmatched = {line for line in unmatched if not matcher.finds(line)}
        return "\n".join(line for line in lines if (line not in unmatched) == matching)

    yield select


def _extract(patterns: Patterns, ignore_case: bool) -> Iterator[Step]:
    matchers, budget = [PatternMatcher(pattern, ignore_case) for pattern in patterns], SizeBudget()

    def extract(text: str) -> str:
        matches = (match for matcher in matchers for match in matcher.matches(matcher.fitted(text)))
        found = (" ".join(filter(None, match.groups() or [match.group()])) for match in matches)
        return "\n".join(map(budget.take, found))

    yield extract


def _fold_case(*_: bool) -> Iterator[Step]:
    yield str.casefold


def _unique_lines(*_: bool) -> Iterator[Step]:
    yield lambda text: "\n".join(dict.fromkeys(text.split("\n")))


def _sort_lines(*_: bool) -> Iterator[Step]:
    yield lambda text: "\n".join(sorted(text.split("\n")))


class FilterOptions(SelectorOptions, frozen=True, kw_only=True):
    """The table of filters. They run in the order of these fields, on the text that the selectors leave."""

    ignore: Annotated[
        Patterns, Filter(_ignore, "patterns", "strings", "Erase the matches of these regular expressions.")
    ] = ()
    replace: Annotated[
        tuple[Replacement, ...],
        Filter(_replace, "replacements", "strings", "Rewrite the matches of each pattern; \\1 is a group."),
    ] = ()
    keep_lines: Annotated[
        Patterns,
        Filter(
            partial(_select_lines, matching=True),
            "patterns",
            "lines",
            "Keep only the lines that match one of these regular expressions.",
            only_hides=False,
        ),
    ] = ()
    drop_lines: Annotated[
        Patterns,
        Filter(
            partial(_select_lines, matching=False),
            "patterns",
            "lines",
            "Drop the lines that match one of these regular expressions.",
        ),
    ] = ()
    extract: Annotated[
        Patterns,
        Filter(
            _extract,
            "patterns",
            "text",
            "Keep only the matches of these regular expressions, or their groups, one a line.",
            only_hides=False,
        ),
    ] = ()
    ignore_case: Annotated[
        bool,
        Filter(_fold_case, "switch", "text", "Fold the text to lower case, and let patterns ignore case."),
    ] = False
    unique_lines: Annotated[
        bool, Filter(_unique_lines, "switch", "lines", "Keep the first of equal lines.")
    ] = False
    sort_lines: Annotated[
        bool, Filter(_sort_lines, "switch", "lines", "Sort the lines, so that a new order is no change.")
    ] = False


FILTERS: tuple[Filter, ...] = tuple(
    replace(hint.__metadata__[0], field=name)
    for name, hint in get_type_hints(FilterOptions, include_extras=True).items()
    if name in FilterOptions.__annotations__
)
_OFF = {each.field: getattr(FilterOptions(), each.field) for each in FILTERS}


def filter_steps(
    options: FilterOptions, filters: Iterable[Filter] = FILTERS
) -> Iterator[tuple[Filter, Step]]:
    """Yield the steps of those filters that the options use, in order."""
    for each in filters:
        if value := getattr(options, each.field):
            yield from ((each, step) for step in each.steps(value, options.ignore_case))


def apply_filters(text: str, options: FilterOptions, tidy: Step, filters: Iterable[Filter] = FILTERS) -> str:
    """Filter a text. `tidy` runs after each rewrite, so every pattern sees the text as a preview shows it."""
    for each, step in filter_steps(options, filters):
        text = step(text) if each.scope == "lines" else tidy(step(text))
    return text


def without_filters(options: Options) -> Options:
    return replace(options, **_OFF)


def added_filters(new: FilterOptions, old: FilterOptions) -> dict[str, Any] | None:
    """Return what `new` adds to each filter of `old`, by field, or None if it may show more than `old`."""
    added = {}
    for each in FILTERS:
        now, before = getattr(new, each.field), getattr(old, each.field)
        if each.value == "switch":
            kept, more = now >= before, now > before
        else:
            kept, more = set(now) >= set(before), tuple(entry for entry in now if entry not in before)
        # A filter that picks from the page picks more with another pattern, or without regard to case.
        if not kept or (before and not each.only_hides and (more or new.ignore_case != old.ignore_case)):
            return None
        if more:
            added[each.field] = more
    return added
