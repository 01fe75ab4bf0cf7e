"""Judge whether a single change is nothing but noise, cheaply enough to do so for every alert."""

from pagebell_content.errors import CheckError, InvalidInputError

MAX_CHARACTERS = 200_000
MAX_CHANGED_LINES = 40
MAX_CHANGED_CHARACTERS = 8000
MAX_PATTERNS = 5


def looks_like_noise(previous: str, current: str) -> list[str]:
    """Return the `ignore` patterns that make the whole change vanish, or none.

    One change is little evidence, so only values whose label leaves no doubt count.
    """
    if max(len(previous), len(current)) > MAX_CHARACTERS or not (parts := _changed(previous, current)):
        return []
    # These compile many expressions, which a process without such a change need not wait for.
    from pagebell_content.noise.proposal import rewritten
    from pagebell_content.noise.series import find_series
    from pagebell_content.protected import erases_protected

    patterns = list(dict.fromkeys(series.pattern for series in find_series(parts) if series.certain))
    if len(patterns) > MAX_PATTERNS:
        return []
    texts = [previous, current]
    try:
        for pattern in patterns:
            texts = [rewritten(text, pattern) for text in texts]
    except (CheckError, InvalidInputError):
        return []
    if not all(texts) or any(map(erases_protected, (previous, current), texts)):
        return []
    return patterns if texts[0] == texts[1] else []


def _changed(previous: str, current: str) -> list[str]:
    """Return each text's changed lines with those above them, if only a few changed, and in place."""
    old, new = previous.split("\n"), current.split("\n")
    if len(old) != len(new):
        return []
    changed = [index for index, line in enumerate(old) if line != new[index]]
    if not 0 < len(changed) <= MAX_CHANGED_LINES:
        return []
    # Lines that moved up or down are a log or a feed that gained an item.
    for upper, lower in ((old, new), (new, old)):
        if len(changed) > 1 and {upper[i] for i in changed[:-1]} == {lower[i] for i in changed[1:]}:
            return []
    shown = sorted({near for index in changed for near in (max(index - 1, 0), index)})
    parts = ["\n".join(lines[index] for index in shown) for lines in (old, new)]
    return parts if max(map(len, parts)) <= MAX_CHANGED_CHARACTERS else []
