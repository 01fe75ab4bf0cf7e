"""Decode a page's bytes as browsers do."""

from w3lib.encoding import html_to_unicode


def decode(body: bytes, content_type: str) -> str:
    # JSON is UTF-8 unless its header names a charset, even where one of its strings holds a meta tag.
    return html_to_unicode(content_type + "; charset=utf-8" * ("json" in content_type.lower()), body)[1]
