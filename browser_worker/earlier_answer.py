"""Keep news that a site hands out only once, if plain HTTP has received it before the browser could.

The page is then rendered a second time, with that answer in place of the site's. Many sites answer plain HTTP
otherwise than a browser, so this is done only if they now give both the same.
"""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable

from msgspec import Struct

from browser_worker.resources import MAX_BODY_BYTES, Resource
from browser_worker.text_inputs import unescaped, words_of
from pagebell_core.errors import CheckError

_WORD = re.compile(rb"(?:[\w+/.%\x80-\xff-]++|\\u|&#?\w++;|(?!))++")


class EarlierAnswer(Struct, frozen=True):
    """What plain HTTP got for one of the page's requests, before the check went on to render."""

    url: str
    """Where it came from, after any redirects."""
    content_type: str
    body: bytes
    ask_again: Callable[[], Awaitable[bytes]]
    """Returns the body that plain HTTP gets now. Raises CheckError or TimeoutError."""
    is_for: Callable[[str, str], bool] | None = None
    """Recognises the request by its address and its body. Without this, it is the one for the document."""

    __repr__ = object.__repr__  # The fields may hold secrets.

    async def lost_words(self, document: bytes, resources: Iterable[Resource]) -> set[str]:
        """Return the words of news that the rendering has not got, and that the site no longer gives."""
        rendered = self._counterpart(document, resources)
        if rendered is None or rendered == self.body or max(len(rendered), len(self.body)) > MAX_BODY_BYTES:
            return set()
        ours, theirs = _counted(self.body), _counted(rendered)
        # An answer that is much shorter, or a document that lacks most of the page, is a fault or a refusal.
        kept = ours if self.is_for else ours & theirs
        if not (more := ours - theirs) or 2 * kept.total() < theirs.total():
            return set()
        try:
            again = _counted(await self.ask_again())
        except (CheckError, TimeoutError):
            return set()
        # Tokens and times replace some words at every request, and news goes beyond those.
        if again.total() != theirs.total() or more.total() <= (again - theirs).total():
            return set()
        return words_of(unescaped(b" ".join(more)))

    def is_from_origin_of(self, url: str) -> bool:
        """One origin's answer must never run as another's, which has other cookies and credentials."""
        return self.url.split("/")[:3] == url.split("/")[:3]

    def _counterpart(self, document: bytes, resources: Iterable[Resource]) -> bytes | None:
        if self.is_for is None:
            return document
        for each in resources:
            if not each.problem and self.is_for(each.url, (each.sent_body or b"").decode(errors="replace")):
                return each.body or b""
        return None


def _counted(body: bytes) -> Counter[bytes]:
    return Counter(_WORD.findall(body))
