"""Shorten a line between words. Listings use this too, so it imports nothing."""


def short_words(line: str, limit: int) -> str:
    """Shorten a line to at most `limit` characters, at the end of a word if that keeps half of them."""
    if len(line) <= limit:
        return line
    words = first_words(line, limit - 1).rstrip(" ,;:|-–")
    return f"{words if 2 * len(words) >= limit else line[: limit - 1]}…"


def first_words(text: str, limit: int) -> str:
    """Return at most `limit` characters, in whole words if the text has spaces there."""
    return text if len(text) <= limit else text[: limit + 1].rpartition(" ")[0] or text[:limit]
