"""Keep news that a site hands out only once, if plain HTTP has received it before the browser could.

The page is then rendered a second time, with that answer in place of the site's. Many sites answer plain HTTP
otherwise than a browser, so this is done only if they now give both the same.
"""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable

from msgspec import Struct

from browser_worker.resources import MAX_BODY_BYTES, Resource
from pagebell_core.errors import CheckError

_WORD = re.compile(rb"[\w+/.%\x80-\xff-]++")


class EarlierAnswer(Struct, frozen=True):
    """What plain HTTP got for one of the page's requests, before the check went on to render."""

    content_type: str
    body: bytes
    ask_again: Callable[[], Awaitable[bytes]]
    """Returns the body that plain HTTP gets now. Raises CheckError or TimeoutError."""
    is_for: Callable[[str, str], bool] | None = None
    """Recognises the request by its address and its body. Without this, it is the one for the document."""

    __repr__ = object.__repr__  # The fields may hold secrets.

    async def came_once(self, document: bytes, resources: Iterable[Resource]) -> bool:
        """Tell whether this holds news that the rendering has not got, and that the site no longer gives."""
        rendered = self._counterpart(document, resources)
        if rendered is None or rendered == self.body or max(len(rendered), len(self.body)) > MAX_BODY_BYTES:
            return False
        ours, theirs = _words(self.body), _words(rendered)
        # A document that lacks most of the page is more likely a refusal than news.
        if not ours - theirs or (self.is_for is None and 2 * (theirs - ours).total() > theirs.total()):
            return False
        try:
            again = _words(await self.ask_again())
        except (CheckError, TimeoutError):
            return False
        # Tokens and times replace some words at every request, and news goes beyond those.
        return again.total() == theirs.total() and (ours - theirs).total() > (again - theirs).total()

    def _counterpart(self, document: bytes, resources: Iterable[Resource]) -> bytes | None:
        if self.is_for is None:
            return document
        for each in resources:
            if not each.problem and self.is_for(each.url, (each.sent_body or b"").decode(errors="replace")):
                return each.body or b""
        return None


def _words(body: bytes) -> Counter[bytes]:
    return Counter(_WORD.findall(body))
