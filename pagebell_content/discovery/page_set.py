"""Keep the set of a site's pages within its scope and its limit, and out of traps."""

from collections.abc import Iterable

from pagebell_content.discovery.addresses import identity_of
from pagebell_content.discovery.scope import SiteScope
from pagebell_content.discovery.traps import FacetCounter, repeats_itself


class PageSet:
    """The pages of one site. Every address given to it must come from `clean_url`."""

    def __init__(self, scope: SiteScope, known: Iterable[str] = ()) -> None:
        self.over_limit = False
        """Whether a page was refused because the limit is reached."""
        self._scope = scope
        self._urls: dict[str, str] = {}
        self._spellings: set[str] = set()
        self._trapped: set[int] = set()
        self._facets = FacetCounter()
        for url in known:
            self._add(url)

    def __len__(self) -> int:
        return len(self._urls)

    @property
    def trapped(self) -> int:
        """How many addresses were refused as part of a trap."""
        return len(self._trapped)

    def find(self, url: str) -> str | None:
        """Return the address under which the set holds this page, however it is spelled."""
        return self._urls.get(identity_of(url))

    def admit(self, candidates: Iterable[str], listed: bool = False) -> list[str]:
        """Add the new pages among the candidates, and return them. What a sitemap has `listed` is no trap."""
        admitted = []
        for url in candidates:
            if url in self._spellings or self.find(url) or not self._scope.admits(url):
                continue
            if not listed and (repeats_itself(url, self._scope.depth_of(url)) or self._facets.refuses(url)):
                self._trapped.add(hash(url))
            elif len(self) >= self._scope.limit:
                self.over_limit = True
            else:
                self._add(url)
                admitted.append(url)
        return admitted

    def discard(self, url: str) -> None:
        """Free the place of a page that is gone or is a duplicate. It can be admitted again."""
        self._spellings.discard(url)
        if self.find(url) == url:
            del self._urls[identity_of(url)]

    def _add(self, url: str) -> None:
        self._urls.setdefault(identity_of(url), url)
        self._spellings.add(url)
        self._facets.count(url)
