"""Turn the addresses of a page's files into `data:` addresses, so that showing it asks no server."""

import re
from base64 import b64encode
from collections.abc import Mapping
from typing import Literal
from urllib.parse import urldefrag, urljoin

from pagebell_content.page import Page
from pagebell_core.validation import MAX_URL_LENGTH

Kind = Literal["sheet", "image", "decoration"]
"""A decoration is what a style refers to: a background or a font."""

MAX_EMBEDDED_BYTES = 24 * 1024 * 1024
"""A file counts each time that it is used."""
MAX_IMPORT_DEPTH = 2

_STRING = r""""[^"\n]*+"|'[^'\n]*+'"""
_REFERENCE = re.compile(
    rf"""/\*.*?(?:\*/|\Z)|(@import\s*+)?url\(\s*+({_STRING}|[^\s"'()]*+)\s*+\)|(@import\s*+)({_STRING})""",
    re.IGNORECASE | re.DOTALL,
)
_MEDIA_TYPE = re.compile(r"(?:image|font)/[\w.+-]{1,40}", re.ASCII)
_OLD_FONT = re.compile(r"\.(?:eot|ttf|otf|woff)(?:$|\?)", re.IGNORECASE)


class ResourceEmbedder:
    def __init__(self, files: Mapping[str, Page | None]) -> None:
        """`files` has None for what could not be fetched."""
        self.missing: dict[str, Kind] = {}
        self._files = files
        self._bytes_left = MAX_EMBEDDED_BYTES

    def address(self, written: str, base: str, kind: Kind, depth: int = 0) -> str:
        if kind != "sheet" and written[:5].lower() == "data:":
            return written
        url = absolute(written, base)
        if url and url not in self._files and not _OLD_FONT.search(url):
            self.missing.setdefault(url, kind)
        file = self._files.get(url)
        if (
            file is None
            or len(file.body) > self._bytes_left
            or (kind == "sheet" and depth > MAX_IMPORT_DEPTH)
        ):
            return "data:text/css," if kind == "sheet" else "data:,"
        self._bytes_left -= len(file.body)
        if kind == "sheet":
            return self.sheet(file.body.decode("utf-8-sig", "replace"), file.url, depth)
        media_type = _MEDIA_TYPE.match(file.content_type)
        return _data(media_type[0] if media_type else "application/octet-stream", file.body)

    def sheet(self, css: str, base: str, depth: int = 0) -> str:
        return _data("text/css;charset=utf-8", self.style(css, base, depth).encode(errors="replace"))

    def style(self, css: str, base: str, depth: int = 0) -> str:
        """Embed the files that CSS refers to. The frame's security policy stops any that this misses."""

        def embedded(found: re.Match[str]) -> str:
            rule, written = found[1] or found[3] or "", (found[2] or found[4] or "").strip("\"'")
            if not written:
                return " "
            if written.startswith("#") or written[:5].lower() == "data:":
                return found[0]
            return f"{rule} url({self.address(written, base, 'sheet' if rule else 'decoration', depth + 1)})"

        return _REFERENCE.sub(embedded, css)


def absolute(written: str, base: str) -> str:
    """Resolve an address, and return an empty string for anything but a web address."""
    try:
        url = urldefrag(urljoin(base, written.strip())).url if written.strip() else ""
    except ValueError:
        return ""
    return url if url.startswith(("http://", "https://")) and len(url) <= MAX_URL_LENGTH else ""


def _data(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
