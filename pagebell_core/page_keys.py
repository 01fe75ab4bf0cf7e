"""Name the pages of a site. A page's key holds its site's key, so neither needs a query to find the other."""

import re

from pagebell_content.hashing import fingerprint

_PAGE_KEY = re.compile(r"s:(.*)~([ois])[0-9a-f]{16}", re.DOTALL)


def page_key(site_key: str, url: str) -> str:
    return page_key_prefix(site_key) + fingerprint(url)


def page_key_prefix(site_key: str) -> str:
    """Return the start of the keys of a site's pages: the site's id, a tilde, and the type of that id."""
    return f"s:{site_key[2:]}~{site_key[0]}"


def site_key_of(key: str) -> str | None:
    """Return the key of the site that this key names a page of, or None if it names no page."""
    found = _PAGE_KEY.fullmatch(key) if key[-18:-17] == "~" else None
    return f"{found[2]}:{found[1]}" if found else None
