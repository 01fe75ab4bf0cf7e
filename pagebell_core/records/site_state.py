"""What the state of a site and the states of its pages hold besides that of any task.

A round reads each page once. The site's state says which round is open, and each page's state says how far
its visit in that round has come. So a round can be carried on from the store, by any saver.
"""

from typing import Literal, Self, get_args

from msgspec.structs import replace

from pagebell_content.discovery.scope import MAX_LIMIT, SiteScope
from pagebell_content.hashing import fingerprint
from pagebell_content.record import Record
from pagebell_core.records.alert import Event
from pagebell_core.records.check import PendingCheck

Presence = Literal["new", "present", "removed", "missing", "duplicate", "excluded"]
"""Whether an address is a page of its site.

new: it was never read.
present: it is watched.
removed: it was watched, and is gone.
missing: it was gone when it was first asked for, like a broken link.
duplicate: it was never watched, because it redirects or names another page as canonical.
excluded: it was watched, and the site's fields or its robots.txt leave it out.
"""
PageStatus = Literal["ok", "failing", "new", "removed", "excluded", "missing", "duplicate"]
PAGE_STATUSES: tuple[PageStatus, ...] = get_args(PageStatus)
VisitOutcome = Literal["same", "minor", "changed", "added", "failed", "doubted", "removed", "absent"]
"""`doubted`: a watched page seems gone, which a second fetch must confirm. `absent`: it is no page."""

OPEN_ROUNDS = "rounds"
"""The facet of the sites whose round is open."""


def pages_facet(site_key: str, status: str | None = None) -> str:
    """Name the listing of a site's pages. The one without a status has no broken links or duplicates."""
    return f"pages {status or 'all'} {site_key}"


class ParkedResult(Record, frozen=True, kw_only=True):
    """A change of content that is judged at the end of the round, when the other pages' edits are known."""

    check: PendingCheck
    result_hash: str
    at: int

    def resumed(self, now: int) -> PendingCheck:
        """Return the check as if its result had just come, since the wait for the round is no lag."""
        return replace(self.check, ready_at=self.check.ready_at + now - self.at)


class PageVisit(Record, frozen=True, kw_only=True):
    """A page's part in one round."""

    round: int
    """The round's scheduled time."""
    scope: SiteScope
    """The worker picks the page's links by it. Its patterns are dropped with the outcome."""
    outcome: VisitOutcome | None = None
    manual: bool = False
    silent: bool = False
    """This is the site's first round."""
    confirming: bool = False
    retry_until: int = 0
    edits: str = ""
    """The hashes of the changed lines and words, with spaces between them."""
    parked: ParkedResult | None = None

    @property
    def has_read(self) -> bool:
        return self.outcome in ("same", "minor", "changed", "added")


class PageEvent(Record, frozen=True, kw_only=True):
    event: Event
    edit: str = ""
    """A fingerprint of the changed lines that count. Pages with the same one are reported together."""


class PageState(Record, frozen=True, kw_only=True):
    url: str
    visit: PageVisit
    presence: Presence = "new"
    since: int = 0
    """When it got its presence."""
    quiet: bool = False
    """The page was probably there before it was found, so its first text is no news."""
    links_hash: str | None = None
    """The blob with the addresses that the page links to."""
    links_scope: str = ""
    """The fingerprint of the scope that picked them."""
    events: tuple[PageEvent, ...] = ()
    """What people are told at the end of the round."""

    @property
    def is_open(self) -> bool:
        return self.visit.outcome is None

    @property
    def needs_links(self) -> bool:
        """Whether the page must be parsed even if its body is the same."""
        return self.is_open and self.links_scope != scope_fingerprint(self.visit.scope)

    @property
    def hashes(self) -> set[str]:
        parked = self.visit.parked.result_hash if self.visit.parked else None
        texts = (each.event.hashes for each in self.events)
        return set(filter(None, (self.links_hash, parked))).union(*texts)

    def status(self, failures: int) -> PageStatus:
        if self.presence in ("new", "present") and failures:
            return "failing"
        return "ok" if self.presence == "present" else self.presence

    def facets(self, site_key: str, failures: int) -> tuple[str, ...]:
        status = self.status(failures)
        own = pages_facet(site_key, status)
        return (own,) if status in ("missing", "duplicate") else (own, pages_facet(site_key))

    def become(self, presence: Presence, now: int) -> Self:
        return self if presence == self.presence else replace(self, presence=presence, since=now)

    def end_visit(self, outcome: VisitOutcome) -> Self:
        scope = replace(self.visit.scope, include=(), exclude=())
        return replace(self, visit=replace(self.visit, outcome=outcome, scope=scope, parked=None))


class Round(Record, frozen=True, kw_only=True):
    check: PendingCheck
    """The site's own check, which read the sitemaps. The round's row and alerts have its id."""
    started_at: int
    url: str
    moved: str = ""
    """Where the site's address led, as `SiteScope.moved`."""
    listed_hash: str | None = None
    """The blob with the addresses in the sitemaps."""
    partial: bool = False
    note: str = ""
    """Why the sitemaps could not all be read."""
    holder: str = ""
    lease_until: int = 0
    checked: int = 0
    found: int = 0
    progressed_at: int = 0

    @property
    def time(self) -> int:
        return self.check.scheduled_at


class SiteState(Record, frozen=True, kw_only=True):
    planned: str = ""
    """A fingerprint of the fields whose edit starts a round at once."""
    round: Round | None = None
    scope: SiteScope | None = None
    """The scope of the last round that read a page. While there is none, a round alerts nobody."""
    told: int = 0
    """The time of the last round whose events were reported."""
    pages: int = 0
    failing: int = 0
    limit_reached: bool = False
    incomplete: bool = False
    """No round so far could read all sitemaps."""
    note: str = ""
    shared_edits: str = ""
    """The hashes of the edits that many pages had in recent rounds, for pages that get them late."""

    def alerts_about(self, scope: SiteScope) -> bool:
        """Return false for the first round at this address. A new login in the address is no new address."""
        return self.scope is not None and self.scope.start == scope.start

    def may_have_missed(self, url: str) -> bool:
        """Tell whether the last round would have left this page out, had it been there."""
        is_listed_at_last = self.incomplete and not (self.round and self.round.partial)
        return self.scope is None or is_listed_at_last or self.limit_reached or not self.scope.admits(url)


def limit_notice(limit: int) -> str:
    fix = "narrow the site with include or exclude" + ", or raise its limit" * (limit < MAX_LIMIT)
    return (
        f"the limit of {limit:,} page{'s' * (limit != 1)} is reached, so further ones are not watched: {fix}"
    )


def scope_fingerprint(scope: SiteScope) -> str:
    """Fingerprint what decides which links a worker returns."""
    return fingerprint(scope.start, scope.moved, scope.include, scope.exclude)
