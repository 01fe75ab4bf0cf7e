"""Sets of names, written as running text."""


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())
