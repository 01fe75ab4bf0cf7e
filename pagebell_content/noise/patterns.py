"""Trying `ignore` patterns on texts, exactly as a check would apply them."""

from collections import Counter
from collections.abc import Callable, Sequence

from pagebell_content.errors import CheckError, InvalidInputError
from pagebell_content.noise.protected import fact_spans
from pagebell_content.normalise import normalise, normalise_indented
from pagebell_content.patterns import PatternMatcher


def tidy_for(text: str) -> Callable[[str], str]:
    """Only the text of JSON has indented lines."""
    return normalise_indented if "\n " in text else normalise


def rewritten(text: str, pattern: str, template: str = "") -> str:
    return tidy_for(text)(PatternMatcher(pattern).replace(text, template))


def safely_erased(texts: Sequence[str], pattern: str) -> list[str] | None:
    """None if the pattern cannot run, or takes a price, a version, a stock level or a whole text."""
    try:
        erased = [rewritten(text, pattern) for text in texts]
    except (CheckError, InvalidInputError):
        return None
    pairs = zip(texts, erased, strict=True)
    return erased if all(after and not loses_facts(before, after) for before, after in pairs) else None


def loses_facts(before: str, after: str) -> bool:
    old, new = Counter(before.split("\n")), Counter(after.split("\n"))
    return bool(_facts(old - new) - _facts(new - old))


def _facts(lines: Counter[str]) -> Counter[str]:
    return Counter(line[start:end] for line in lines.elements() for start, end in fact_spans(line))
