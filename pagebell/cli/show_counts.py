"""How many records of each kind an export or an archive holds."""

from collections.abc import Mapping

from pagebell.cli.output import counted

_NOUNS = {
    "task": ("tasks", "task"),
    "row": ("checks", "check"),
    "blob": ("blobs", "blob"),
    "alert": ("alerts", "alert"),
    "user": ("users", "user"),
    "filterSet": ("filterSets", "filter set"),
    "deadLetter": ("deadLetters", "dead letter"),
}
"""By the kind of record: its name in JSON, and for people."""


def counts_as_json(counts: Mapping[str, int], whole_store: bool) -> dict[str, int]:
    """An archive names every kind, also one of which it holds nothing."""
    return {name: counts.get(kind, 0) for kind, (name, _) in _NOUNS.items() if whole_store or kind in counts}


def counts_in_words(counts: Mapping[str, int]) -> str:
    parts = [counted(counts[kind], noun) for kind, (_, noun) in _NOUNS.items() if kind in counts]
    return ", ".join(parts) or "no tasks"
