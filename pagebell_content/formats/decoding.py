"""Decode a page's bytes as browsers do."""

from w3lib.encoding import html_encoding, html_to_unicode


def decode(body: bytes, content_type: str) -> str:
    return html_to_unicode(_with_charset(content_type), body)[1]


def is_utf8(body: bytes, content_type: str) -> bool:
    """Return whether `decode` reads the body as UTF-8."""
    return html_encoding(_with_charset(content_type), body) == "utf-8"


def _with_charset(content_type: str) -> str:
    # JSON is UTF-8 unless its header names a charset, even where one of its strings holds a meta tag.
    return content_type + "; charset=utf-8" * ("json" in content_type.lower())
