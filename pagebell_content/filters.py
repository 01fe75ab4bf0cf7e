"""The filters of a task, in their fixed order."""

from collections.abc import Callable, Iterator

from pagebell_content.limits import SizeBudget
from pagebell_content.options import ExtractOptions
from pagebell_content.patterns import PatternMatcher


def apply_filters(text: str, rules: ExtractOptions, tidy: Callable[[str], str]) -> str:
    """`tidy` runs after each rewrite, so every pattern sees the text as a preview would show it."""
    rewrites = [(pattern, "") for pattern in rules.ignore]
    rewrites += [(each.pattern, each.replacement) for each in rules.replace]
    for pattern, template in rewrites:
        text = tidy(PatternMatcher(pattern, rules.ignore_case).replace(text, template))
    if rules.keep_lines:
        text = _lines(text, rules.keep_lines, rules.ignore_case, matching=True)
    if rules.drop_lines:
        text = _lines(text, rules.drop_lines, rules.ignore_case, matching=False)
    if rules.extract:
        text = tidy("\n".join(map(SizeBudget().take, _extracts(text, rules))))
    if rules.ignore_case:
        text = tidy(text.casefold())
    if rules.unique_lines:
        text = "\n".join(dict.fromkeys(text.split("\n")))
    if rules.sort_lines:
        text = "\n".join(sorted(text.split("\n")))
    return text


def _lines(text: str, patterns: tuple[str, ...], ignore_case: bool, matching: bool) -> str:
    lines = text.split("\n")
    unmatched = set(lines)
    for pattern in patterns:
        matcher = PatternMatcher(pattern, ignore_case)
        unmatched = {line for line in unmatched if not matcher.finds(line)}
    return "\n".join(line for line in lines if (line not in unmatched) == matching)


def _extracts(text: str, rules: ExtractOptions) -> Iterator[str]:
    for pattern in rules.extract:
        for match in PatternMatcher(pattern, rules.ignore_case).matches(text):
            groups = match.groups()
            yield " ".join(filter(None, groups)) if groups else match.group()
