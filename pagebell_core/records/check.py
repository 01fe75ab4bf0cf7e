"""What travels on the bus: a check on its way to a worker, and its result on the way back."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from msgspec import Meta, field

from pagebell_content.discovery.scope import SiteScope
from pagebell_content.fingerprint import PageFingerprint
from pagebell_content.formats.page_scripts import ScriptSummary
from pagebell_content.hashing import sha256
from pagebell_content.page import MainList
from pagebell_content.record import Record
from pagebell_core.clock import NEVER
from pagebell_core.errors import CheckError, Retry
from pagebell_core.masking import mask_urls
from pagebell_core.records.compression import compress, decompress
from pagebell_core.task.definition import Definition, Engine
from pagebell_core.task.model import WatchTask

EngineStrategy = Literal["compare", "browser", "http"]
"""How a worker runs a task whose engine is `auto`.

compare: fetch, and render too unless the page is static.
browser: only render.
http: only fetch; but where that fails, or finds a new text or new scripts, go on as for `compare`.
"""

EngineComparison = Literal["static", "same", "different", "fetches", "unverified"]
"""What comparing the engines showed.

static: nothing on the page needs a browser, and none was used.
same, different: whether both gave one text. A failed fetch is different.
fetches: the page loads data by script, whatever the texts.
unverified: it should have been rendered, but the worker has no browser.
"""

DEFERRED = "deferred"
"""The failure kind by which a worker hands a check back untried, to be run after `retry_after`."""

Millis = Annotated[int, Meta(ge=0, le=NEVER)]


def check_fingerprint(definition: Definition) -> str:
    """Return the fingerprint of the definition without its rules, which no worker reads."""
    return definition.fingerprint_without_rules


def is_same_check(definition: Definition, fingerprint: str) -> bool:
    """Return whether a worker does the same for the definition as for the one with this fingerprint.

    That is a `check_fingerprint`, or the whole fingerprint, which a stored record may hold instead.
    """
    return fingerprint == check_fingerprint(definition) or fingerprint == definition.fingerprint


class Ticket(Record, frozen=True, kw_only=True):
    """Identifies one try of one check."""

    task_key: str
    check_id: str
    sequence: int
    attempt: int = 1


class TicketEnvelope(Record, frozen=True, kw_only=True):
    """The part that checks and results share, which may be readable when the rest is not."""

    ticket: Ticket


class Validators(Record, frozen=True, kw_only=True):
    """What a worker needs to recognise the HTTP body that gave a text, without parsing it."""

    body_hash: str
    etag: str | None = None
    last_modified: str | None = None
    expires: int | None = None
    """From this time on, by a worker's clock, the ETag is not sent."""
    unreliable: bool = False
    """Whether the server has given one ETag to two bodies."""
    scripts: ScriptSummary | None = None
    """Set once the browser has given the same text for these scripts."""
    fingerprint: PageFingerprint | None = None
    """Recognises the text in a body that differs only where no text depends on it."""
    log: "RequestLog | None" = None
    """Set for a text that only the browser gives, in place of all the other fields."""


class LoggedRequest(Record, frozen=True, kw_only=True):
    """A request of a rendered page."""

    target: bytes
    """Its address and body. These and the headers are encrypted, with placeholders for times and tokens."""
    headers: bytes
    answer: Validators
    method: str = "GET"
    aside: int = 0
    """Its `TextInput.key`, if it is another site's script that may only track visits."""


class LastRendering(Record, frozen=True, kw_only=True):
    """What the scheduler needs to know to share out the spare renderings."""

    at: int
    cost: int
    """Its processor time, in milliseconds."""


class RequestLog(Record, frozen=True, kw_only=True):
    """What a rendering was made from, so that plain HTTP can tell that another would give the same text."""

    document: str = ""
    """The hash of the document without its tokens."""
    requests: tuple[LoggedRequest, ...] = ()
    token_gaps: tuple[int, ...] = ()
    token_marks: tuple[int, ...] = ()
    headers_read: tuple[str, ...] = ()
    user_agent: str = ""
    ignored: tuple[int, ...] = ()
    """The keys of other sites' scripts that differ at each request, and supply no words."""
    false_etags: bool = False
    """Whether a server has given one ETag to two answers."""
    since: int = 0
    """When a rendering first got these answers."""
    expires: int = 0
    """From this time on, by a worker's clock, the page is rendered."""
    doubted: LastRendering | None = None
    """Set if the text may depend on more than these answers, so that the page is rendered in spare time."""
    misses: int = 0
    """How many checks in a row have had to render, not counting those of a pause."""
    pause: int = 0
    """How many more checks render without trying plain HTTP, or noting anything for it."""

    def has_answers_of(self, other: Self) -> bool:
        ours, theirs = (
            {(each.target, each.answer.body_hash) for each in log.requests} for log in (self, other)
        )
        return self.document == other.document and ours == theirs


class PageEnding(Record, frozen=True, kw_only=True):
    """How an HTML document ends, against which the next one may look cut off."""

    kind: Literal["closed", "open", "broken"] = "open"
    """It ends with its closing tags, without them, or inside a tag, script or comment."""
    tags: int = 0
    """How many start tags it has."""
    size: int = 0
    """The bytes of the document whose tags were counted."""


class TextInput(Record, frozen=True, kw_only=True):
    """Something that a rendered text may depend on: a part of the document, or a request of the page."""

    key: int
    digest: int = 0
    """The hash of its content, or 0 if it did not load."""
    words: int = 0
    """The hash of the text's words that it supplied, or 0 for none."""
    failures: int = 0
    forms: tuple[str, ...] = ()
    """What its answers were, such as a web page or JSON data."""
    noisy: bool = False
    """Its content has changed while the text did not."""
    inert: bool = False
    """It can show nothing by itself, like a counting pixel or a script that never writes to the page."""
    lacked: bool = False
    """It failed in the task's first check, in a way that may pass."""
    written: bytes = b""
    """For the page's own text, a Bloom filter of the words that scripts have added to it."""
    depth: int = 0
    """For the page's own text, after how many moves the scrolling was cut short for time, if it was."""


class KnownText(Record, frozen=True, kw_only=True):
    """A text that the store already has, so that a worker need not send it again."""

    text_hash: str
    extractor: int
    length: int = 0
    validators: Validators | None = None
    screenshot_hash: str | None = None
    inputs: tuple[TextInput, ...] = ()
    seen_at: int = 0
    failures: int = 0
    """How many checks in a row have failed since `seen_at`."""
    open_ended: bool = False
    """The last of its pages linked on, to one that was empty or repeated another."""

    def shows(self, text: str, screenshot: bytes | None = None) -> bool:
        """Tell whether this is the known text and, if there are two to compare, the known picture."""
        same_picture = not screenshot or self.screenshot_hash in (None, sha256(screenshot))
        return same_picture and self.text_hash == sha256(text.encode())


class Check(Record, frozen=True, kw_only=True):
    ticket: Ticket
    definition: Definition
    ready_at: int
    """When the check became due in its queue, by the scheduler's clock."""
    known: KnownText | None = None
    strategy: EngineStrategy = field(default="compare", name="approach")
    ending: PageEnding | None = None
    """HTML without a length that ends worse than this is cut off."""
    spare_render: bool = False
    """The scheduler has time to spare for a rendering, where plain HTTP might do."""
    trusted: bool = True
    """Whether the task is the operator's. Others reach only public addresses, and no secrets."""
    owner: str | None = None
    """The key of the task's owner, or "" if it has none. Checks that name no owner never share a tab."""
    next_in: int | None = None
    """The milliseconds from `ready_at` to the next check. The browser keeps a tab only for a near one."""
    site_rate: float = 0
    """How many checks a second the page's site may get; 0 means no limit."""
    scope: SiteScope | None = None
    """Set for a site's own check and for the checks of its pages, whose results then say what they found."""
    discover: bool = False
    """This is the site's own check, which reads robots.txt and the sitemaps, and watches no text."""
    main_list: MainList | None = None
    """The list that `items: true` found for the baseline. It outlasts an edit of the filters."""


class SelectorRepair(Record, frozen=True, kw_only=True):
    """Selectors that find, in today's page, what the task's own found before."""

    selectors: tuple[str, ...]
    text: str
    list_selectors: dict[str, str] = field(default_factory=dict)
    """A list's new selectors by their dotted fields, such as `items` or `itemFields.salary`."""

    @property
    def values(self) -> dict[str, object]:
        """The edit that accepts the proposal, by dotted field names."""
        return {**({"cssSelector": list(self.selectors)} if self.selectors else {}), **self.list_selectors}

    @property
    def label(self) -> str:
        return ", ".join((*self.selectors, *self.list_selectors.values()))


class Failure(Record, frozen=True, kw_only=True, tag="failure"):
    kind: str
    message: str
    retry: Retry = Retry.INVALID
    retry_after: Millis | None = None
    screenshot: bytes | None = None
    """A JPEG of the page, where a browser step failed."""
    page: bytes | None = None
    """The compressed page, if a selector matched nothing."""
    repair: SelectorRepair | None = None
    """The saver adds this; a worker leaves it out."""
    status: int | None = None
    """The HTTP status, if that is why the page failed."""

    @classmethod
    def of(cls, error: CheckError) -> Self:
        message = mask_urls(str(error)[:1000]).encode(errors="replace").decode()
        return cls(
            kind=error.kind,
            message=message,
            retry=error.retry,
            retry_after=error.retry_after,
            screenshot=error.screenshot,
            page=error.page,
        )


class Success(Record, frozen=True, kw_only=True, tag="reading"):
    """A page that was read. The compressed parts are left out where the text was known."""

    text_hash: str
    length: int
    extractor: int
    text: bytes | None = None
    page: bytes | None = None
    outer_html: str | None = None
    screenshot: bytes | None = None
    """A PNG, for a `visual` task. It always comes with the text."""
    validators: Validators | None = None
    """Set only if plain HTTP gives this text."""
    ending: PageEnding | None = None
    """Set if an HTML document was read that may differ from the baseline's."""
    left_hash: str | None = None
    """The hash of the first body whose refresh was followed, which an older release may have watched."""
    comparison: EngineComparison | None = field(default=None, name="finding")
    """Set where the engines were compared. If the page was rendered, the text is the browser's."""
    http_hash: str | None = None
    """The hash of the text that plain HTTP gave in that comparison."""
    shallow_hash: str | None = None
    """After an upgrade, the hash of the text without the page's lazy sections and closed shadow roots."""
    inputs: tuple[TextInput, ...] = ()
    """Set if the page was rendered, like `render_cost`, which is processor time in milliseconds."""
    render_cost: int = 0
    completes_baseline: bool = False
    """The text differs only because a request has loaded that failed in the first check."""
    main_list: MainList | None = None
    open_ended: bool = False
    """The last of its pages linked on, to one that was empty or repeated another."""
    notes: tuple[str, ...] = ()
    """What the user should know about the text, such as that the limit of pages was reached."""


class Found(Record, frozen=True, kw_only=True):
    """The pages of a site that one check has come across: a page's links, or what the sitemaps list."""

    urls: bytes = b""
    """Clean addresses, one a line, compressed."""
    same_as: str | None = None
    """For a page, the other page that it redirects to or is a copy of. For a site, `SiteScope.moved`."""
    note: str = ""
    """What the user should know, such as a sitemap that could not be read."""
    partial: bool = False
    """Some of what the sitemaps list is missing."""

    @classmethod
    def of(
        cls, urls: Iterable[str], same_as: str | None = None, note: str = "", partial: bool = False
    ) -> Self:
        text = "\n".join(urls).encode()
        return cls(urls=text and compress(text), same_as=same_as, note=note, partial=partial)

    @property
    def addresses(self) -> list[str]:
        return decompress(self.urls).decode().split("\n") if self.urls else []


class SiteSurvey(Record, frozen=True, kw_only=True):
    """What a preview has found of a site."""

    count: int = 0
    sample: tuple[str, ...] = ()
    sections: tuple[tuple[str, int], ...] = ()
    """The largest folders, each as a pattern for `include` or `exclude`, with how many pages it has."""
    listed: int = 0
    """How many pages the sitemaps list."""
    complete: bool = False
    """The links of every page were followed. Otherwise the first round may find more."""
    over_limit: bool = False
    moved: str = ""
    note: str = ""
    failure: Failure | None = None


class Result(Record, frozen=True, kw_only=True):
    ticket: Ticket
    outcome: Success | Failure
    worker: str | None = None
    engine: Engine | None = None
    started_at: Millis = 0
    """When the try began by the worker's clock, which never decides the order of checks."""
    duration: Millis = 0
    found: Found | None = None
    """Set for a check with a scope that got a page, even if it then failed."""


class PendingCheck(Record, frozen=True, kw_only=True):
    """The task's one unfinished check."""

    id: str
    sequence: int
    scheduled_at: int
    ready_at: int
    """When this try may start."""
    definition: str
    """The `check_fingerprint`, so that the check outlasts an edit of the rules."""
    manual: bool = False
    attempt: int = 1
    system_faults: int = field(default=0, name="excused")
    """How many tries failed through a fault of Pagebell's own."""
    deferrals: int = field(default=0, name="putOff")
    """How many rounds were not tries: a worker handed the check back, or its text had to be confirmed."""
    confirming: bool = False
    spare_render: bool = False
    has_slot: bool = False
    """`ready_at` is a slot that its site has given out."""
    slot_wait: int = 0
    """How long the site's rate keeps the check waiting, if that is long enough to starve the task."""
    queue: str | None = field(default=None, name="lane")
    """The `PublishedQueue` that the check went to, as text; None until it is published."""
    confirm_by: int | None = None
    """Set until the bus confirms the publish. After this time the check is published again."""

    def is_ahead_of(self, now: int) -> bool:
        """Return whether this is a scheduled check whose time has not come."""
        return self.scheduled_at > now and not self.manual

    def why_outdated(self, task: WatchTask) -> str | None:
        """Return why the task as it is now has no use for this check, or None if it has."""
        if not is_same_check(task.definition, self.definition):
            return "the task was edited before this check finished"
        return "the task is paused" if task.paused and not self.manual else None
