"""Choose the addresses that a round visits besides the pages that the site already has."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import islice

from pagebell_content.discovery.page_set import PageSet
from pagebell_content.discovery.scope import SiteScope

TRIES_A_PLACE = 5
SPARE = 5000
"""Broken links and duplicates free their places, so these two bound how many addresses a round tries."""


class Frontier:
    """The addresses that sitemaps and links have offered, and that wait for a place among the pages."""

    def __init__(self, scope: SiteScope, watched: Collection[str], tried: Iterable[str]) -> None:
        """`watched` hold a place already. `tried` are known to be no pages."""
        self._scope = scope
        self._pages = PageSet(scope, watched)
        self._watched = set(watched)
        self._seen = {*watched, *tried}
        self._tries_left = TRIES_A_PLACE * scope.limit + SPARE
        self._waiting: dict[bool, dict[str, None]] = {True: {}, False: {}}
        self._other_spellings: defaultdict[str, set[str]] = defaultdict(set)

    def offer(self, urls: Iterable[str], listed: bool = False) -> None:
        waiting = self._waiting[listed]
        new = (url for url in urls if url not in self._seen and url not in waiting)
        waiting.update(dict.fromkeys(list(islice(new, max(2 * self._scope.limit + SPARE - len(waiting), 0)))))

    def admit(self) -> list[str]:
        """Give the free places to the waiting addresses, the sitemaps' first, and return those."""
        admitted: list[str] = []
        for listed, waiting in self._waiting.items():
            while waiting and (room := min(self._scope.limit - len(self._pages), self._tries_left)) > 0:
                urls = list(islice(waiting, room))
                new = self._pages.admit(urls, listed)
                self._seen.update(new)
                self._tries_left -= len(new)
                admitted += new
                for url in urls:
                    del waiting[url]
                    self._note_spelling(url)
        return admitted

    def release(self, url: str) -> None:
        """Free the place of an address that is no page. Another spelling of it may still be one."""
        self._pages.discard(url)
        self.offer(sorted(self._other_spellings.pop(url, ())))

    def is_cut_short(self) -> bool:
        """Tell whether an address has been left out for lack of a place. Call it once, at the end."""
        refused = [self._pages.admit(waiting, listed) for listed, waiting in self._waiting.items()]
        return self._pages.over_limit or any(refused)

    def _note_spelling(self, url: str) -> None:
        held = None if url in self._seen else self._pages.find(url)
        if held and held not in self._watched:
            self._other_spellings[held].add(url)
