"""Making Chromium decode a document as the HTTP engine does."""

import re

import webencodings

from pagebell_content.formats.decoding import decode

_LABEL = re.compile(rb"""charset\s{0,9}=[\s"']{0,9}([\w-]{1,30})""", re.IGNORECASE)
_UNLABELLED = ("utf-8", "windows-1252", "gb18030", "shift_jis", "euc-kr", "big5", "windows-1251")


def labelled(body: bytes, content_type: str, text: str) -> tuple[bytes, str]:
    """Bytes, and a charset under which they give `text`.

    The page's own where that can be told, because its scripts are decoded and its forms are sent in it.
    """
    declared = _LABEL.findall(content_type.encode(errors="replace") + b" " + body[:4096])[:2]
    for label in (*map(bytes.decode, declared), *_UNLABELLED):
        encoding = webencodings.lookup(label)
        if encoding and encoding.name != "replacement" and decode(body, f"; charset={label}") == text:
            return body, encoding.name
    return text.encode(errors="replace"), "utf-8"
