"""Text that the command line, the API and the dashboard write alike."""

import json

from pagebell_core.task.documents import plain


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def dump_json(value: object, indent: int | None = None, ensure_ascii: bool = False) -> str:
    """Write valid JSON for anything that a store can hold. What JSON has no type for becomes text."""
    try:
        return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, default=plain, allow_nan=False)
    except ValueError:  # MongoDB can hold NaN and infinity, and JSON cannot.
        finite = json.loads(json.dumps(value, default=plain), parse_constant=str)
        return dump_json(finite, indent, ensure_ascii)
