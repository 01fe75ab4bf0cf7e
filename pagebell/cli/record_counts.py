"""How many records of each kind an export or an archive holds."""

from collections.abc import Mapping

from pagebell.formatting import counted

_NOUNS = {
    "task": ("tasks", "task"),
    "row": ("checks", "check"),
    "blob": ("blobs", "blob"),
    "alert": ("alerts", "alert"),
    "user": ("users", "user"),
    "filterSet": ("filterSets", "filter set"),
    "deadLetter": ("deadLetters", "dead letter"),
}
"""Each kind of record, with its key in JSON and its noun in a sentence."""


def counts_as_json(counts: Mapping[str, int], every_kind: bool) -> dict[str, int]:
    """Name the counts as JSON does. `every_kind` adds a zero for each kind that is missing."""
    return {name: counts.get(kind, 0) for kind, (name, _) in _NOUNS.items() if every_kind or kind in counts}


def counts_in_words(counts: Mapping[str, int]) -> str:
    parts = [counted(counts[kind], noun) for kind, (_, noun) in _NOUNS.items() if kind in counts]
    return ", ".join(parts) or "no tasks"
